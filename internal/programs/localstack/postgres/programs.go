package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

const oldestMajor = 15

// ErrNotInstalled is in the chain of Start's error when no suitable PostgreSQL
// is installed and none could be downloaded.
var ErrNotInstalled = errors.New("PostgreSQL is not installed")

// programs is a folder with a server's programs in it.
type programs struct {
	dir   string
	major int
}

func (p programs) postgres() string { return filepath.Join(p.dir, "postgres") }
func (p programs) initdb() string   { return filepath.Join(p.dir, "initdb") }

// canServe tells whether the programs can serve data of a major version.
func (p programs) canServe(major int) bool {
	return p.major == major || major == noData && p.major >= oldestMajor
}

// findPrograms prefers what is installed to what has to be downloaded.
func (s *Server) findPrograms(ctx context.Context, major int) (programs, error) {
	search := s.cfg.searchPath
	if search == nil {
		search = searchPath
	}
	var rejected []string
	for _, dir := range serverFolders(search(ctx)) {
		found, err := s.account.inspect(ctx, dir)
		switch {
		case err != nil:
			rejected = append(rejected, err.Error())
		case found.canServe(major):
			return found, nil
		default:
			rejected = append(rejected, fmt.Sprintf("%s has version %d", dir, found.major))
		}
	}
	found, err := s.cachedPrograms(ctx, major)
	if ctx.Err() != nil {
		return programs{}, context.Cause(ctx)
	}
	if err != nil {
		return programs{}, s.notInstalled(major, append(rejected, err.Error()))
	}
	return found, nil
}

func (s *Server) notInstalled(major int, reasons []string) error {
	need := fmt.Sprintf("Heddle needs version %d or newer", oldestMajor)
	apt, brew := "postgresql", fmt.Sprintf("postgresql@%d", newestMajor)
	if major != noData {
		need = fmt.Sprintf("the data in %s needs version %d", s.folder.data(), major)
		apt, brew = fmt.Sprintf("postgresql-%d", major), fmt.Sprintf("postgresql@%d", major)
	}
	return fmt.Errorf("%w: %s\n  %s\nInstall it with `sudo apt install %s` (Debian, Ubuntu) or `brew install %s` (macOS)",
		ErrNotInstalled, need, strings.Join(reasons, "\n  "), apt, brew)
}

// searchPath lists the folders where a server may be installed, best first.
func searchPath(ctx context.Context) []string {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if out, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(out)))
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin",
		"/usr/pgsql-*/bin",
		"/usr/libexec/postgresql*",
		"/opt/homebrew/opt/postgresql*/bin",
		"/usr/local/opt/postgresql*/bin",
		"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
		"/Applications/Postgres.app/Contents/Versions/*/bin",
		"/usr/local/pgsql/bin",
	} {
		matches, _ := filepath.Glob(pattern)
		slices.Reverse(matches) // newest first
		dirs = append(dirs, matches...)
	}
	return dirs
}

// serverFolders keeps the folders that have a server and not only its clients,
// each once. Links are followed, since initdb may not be linked alongside.
func serverFolders(dirs []string) []string {
	var kept []string
	for _, dir := range dirs {
		server, err := filepath.EvalSymlinks(programs{dir: dir}.postgres())
		if err != nil || !filepath.IsAbs(server) {
			continue
		}
		found := programs{dir: filepath.Dir(server)}
		if _, err := exec.LookPath(found.initdb()); err == nil && !slices.Contains(kept, found.dir) {
			kept = append(kept, found.dir)
		}
	}
	return kept
}

var versionLine = lazyregexp.New(`\(PostgreSQL\) (\d+)`)

// inspect asks the server in dir for its version, which also shows that the
// account can run it.
func (a account) inspect(ctx context.Context, dir string) (programs, error) {
	found := programs{dir: dir}
	out, err := a.command(ctx, found.postgres(), "--version").CombinedOutput()
	version := versionLine().FindSubmatch(out)
	if err != nil || version == nil {
		who := ""
		if a.credential != nil {
			who = fmt.Sprintf(" as user %d", a.credential.Uid)
		}
		said := strings.TrimSpace(string(out))
		if said == "" && err != nil {
			said = err.Error()
		}
		return programs{}, fmt.Errorf("%s does not run%s: %s", found.postgres(), who, said)
	}
	found.major, err = strconv.Atoi(string(version[1]))
	return found, err
}

package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/testkit"
)

// installed gives this machine's programs, without which no test here can run.
func installed(t *testing.T) programs {
	t.Helper()
	testkit.SkipIfShort(t, "it starts a PostgreSQL of its own")
	for _, dir := range serverFolders(searchPath(t.Context())) {
		if found, err := testkit.Must(accountFor("")).inspect(t.Context(), dir); err == nil && found.canServe(noData) {
			return found
		}
	}
	testkit.Lacks(t, "PostgreSQL", ErrNotInstalled)
	return programs{}
}

// newConfig names a folder below one that only this user can enter, as a home
// folder is, and with a path too long for a socket.
func newConfig(t *testing.T) Config {
	t.Helper()
	installed(t)
	home := t.TempDir()
	must(t, os.Chmod(home, 0o700))
	return Config{
		Dir:         filepath.Join(home, "it's é "+strings.Repeat("long", 30)),
		CacheDir:    filepath.Join(home, "cache"),
		Offline:     true,
		Settings:    map[string]string{"fsync": "off"},
		systemCache: publicDir(t),
	}
}

// withData is newConfig for a test that is not about setting data up, which is the slowest step.
func withData(t *testing.T) Config {
	t.Helper()
	cfg := newConfig(t)
	blank := testkit.Must(testkit.Common("postgres-for-itself", t.TempDir(), func(dir string) error {
		first := cfg
		first.Dir = dir
		return start(t, first).Stop()
	}))
	data := filepath.Join(cfg.Dir, "data")
	must(t, errors.Join(os.CopyFS(data, os.DirFS(filepath.Join(blank, "data"))), os.Chmod(data, 0o700)))
	return cfg
}

// publicDir is a temporary folder that an unprivileged account can reach.
func publicDir(t *testing.T) string {
	t.Helper()
	dir := testkit.Must(os.MkdirTemp("", "heddle-postgres-test-"))
	t.Cleanup(func() { os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, cfg Config) *Server {
	t.Helper()
	s, err := Start(t.Context(), cfg)
	must(t, err)
	t.Cleanup(s.Crash)
	return s
}

// refusal gives the error of a Start that must fail, and say all of parts.
func refusal(t *testing.T, cfg Config, parts ...string) error {
	t.Helper()
	s, err := Start(t.Context(), cfg)
	if err == nil {
		s.Crash()
		t.Fatal("it started")
	}
	says(t, err, parts...)
	return err
}

func says(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("the error lacks %q:\n%v", part, err)
		}
	}
}

// query runs statements, and gives the first value of the last one's result.
func query(t *testing.T, url, sql string) string {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	must(t, err)
	return string(results[len(results)-1].Rows[0][0])
}

func store(t *testing.T, url string) {
	t.Helper()
	query(t, url, "CREATE TABLE kept AS SELECT 'é' AS note; SELECT 1")
}

func wantStored(t *testing.T, url string) {
	t.Helper()
	if got := query(t, url, "SELECT note FROM kept"); got != "é" {
		t.Errorf("read back %q", got)
	}
}

func recovered(s *Server) bool {
	return strings.Contains(string(testkit.Must(os.ReadFile(s.folder.log()))), "automatic recovery")
}

func TestDataSurvivesACleanStopAndAMove(t *testing.T) {
	t.Parallel()
	cfg := newConfig(t)
	first := start(t, cfg)
	store(t, first.URL("postgres"))
	idle := testkit.Must(pgx.Connect(t.Context(), first.URL("postgres")))
	defer idle.Close(t.Context())
	must(t, first.Stop())
	must(t, first.Stop())

	moved := filepath.Join(t.TempDir(), "moved")
	must(t, os.Rename(cfg.Dir, moved))
	cfg.Dir = moved
	second := start(t, cfg)
	wantStored(t, second.URL("postgres"))
	if recovered(second) {
		t.Error("the stop was not clean")
	}
}

func TestTheServerIsPrivate(t *testing.T) {
	t.Parallel()
	cfg := newConfig(t)
	cfg.Settings["listen_addresses"] = "127.0.0.2"
	s := start(t, cfg)

	_, err := pgconn.Connect(t.Context(), databaseURL(s.port, "guess", "postgres"))
	if refused, ok := errors.AsType[*pgconn.PgError](err); !ok || refused.Code != pgerrcode.InvalidPassword {
		t.Errorf("a wrong password gave %v", err)
	}
	const doors = "SELECT current_setting('listen_addresses') || current_setting('unix_socket_directories')"
	if got := query(t, s.URL("postgres"), doors); got != loopback {
		t.Errorf("it listens on %q", got)
	}
	for _, dir := range []string{filepath.Dir(cfg.Dir), cfg.Dir, s.folder.data()} {
		if mode := testkit.Must(os.Stat(dir)).Mode().Perm(); mode != 0o700 {
			t.Errorf("%s has mode %o", dir, mode)
		}
	}
	if pid := s.folder.pidFile().pid; testkit.Must(syscall.Getpgid(pid)) != pid {
		t.Error("it shares our process group, so Ctrl-C would reach it")
	}
}

func TestTheCallersEnvironmentChangesNothing(t *testing.T) {
	cfg := newConfig(t)
	for name, value := range map[string]string{
		"LANG": "xx_XX.ISO-8859-1", "LC_ALL": "xx_XX", "TZ": "Asia/Tokyo",
		"PGDATA": "/nonexistent", "PGPORT": "1", "PGUSER": "other", "PGPASSWORD": "other", "PGDATABASE": "other",
		"PGSSLMODE": "verify-full", "PGSSLROOTCERT": "/nonexistent", "PGDATESTYLE": "German", "PGTZ": "Asia/Tokyo",
		"PGOPTIONS": "-c search_path=other", "PGTARGETSESSIONATTRS": "standby", "PGCHANNELBINDING": "require",
		"PGSSLNEGOTIATION": "direct", "PGREQUIREAUTH": "md5",
	} {
		t.Setenv(name, value)
	}
	got := query(t, start(t, cfg).URL("postgres"), `
		SELECT concat_ws(' ', pg_encoding_to_char(encoding), datcollate, datctype, current_schema,
			current_setting('TimeZone'), current_setting('DateStyle'))
		FROM pg_database WHERE datname = current_database()`)
	if want := "UTF8 C C public UTC ISO, MDY"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASecondStartOnOneFolderIsRefused(t *testing.T) {
	t.Parallel()
	cfg := withData(t)
	first := start(t, cfg)
	if err := refusal(t, cfg, "already running", cfg.Dir); problem.Code(err) != CodeInUse {
		t.Errorf("the code is %q", problem.Code(err))
	}
	if err := Remove(cfg.Dir); problem.Code(err) != CodeInUse {
		t.Errorf("Remove gave %v", err)
	}
	store(t, first.URL("postgres"))
}

func TestItComesBackAtTheSameAddress(t *testing.T) {
	t.Parallel()
	s := start(t, withData(t))
	url := s.URL("postgres")
	store(t, url)

	s.Crash()
	must(t, s.Err())
	squatter := testkit.Must(net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(s.port))))
	says(t, s.Restart(t.Context()), "Address already in use")
	squatter.Close()

	must(t, s.Restart(t.Context()))
	wantStored(t, url)
	if !recovered(s) {
		t.Error("the crash needed no recovery")
	}
}

func TestItsDeathIsReported(t *testing.T) {
	t.Parallel()
	s := start(t, withData(t))
	store(t, s.URL("postgres"))
	must(t, syscall.Kill(s.folder.pidFile().pid, syscall.SIGKILL))
	<-s.Done()
	says(t, s.Err(), "stopped unexpectedly", "killed")

	must(t, s.Restart(t.Context()))
	must(t, s.Err())
	wantStored(t, s.URL("postgres"))
}

func TestAFailureToStartShowsTheLog(t *testing.T) {
	t.Parallel()
	cfg := withData(t)
	cfg.Settings["max_connections"] = "many"
	_ = refusal(t, cfg, "did not start", `invalid value for parameter "max_connections"`)
	delete(cfg.Settings, "max_connections")
	start(t, cfg)
}

func TestDataThatCannotBeUsedIsLeftAlone(t *testing.T) {
	t.Parallel()
	for file, want := range map[string][]string{
		"PG_VERSION": {"needs version 99", "apt install postgresql-99"},
		"notes.txt":  {"not data that Heddle can use"},
	} {
		cfg := newConfig(t)
		path := filepath.Join(cfg.Dir, "data", file)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte("99\n"), 0o600))
		_ = refusal(t, cfg, want...)
		if _, err := os.Stat(path); err != nil {
			t.Error(err)
		}
	}
}

// fakePrograms makes a folder of programs that can only tell their version.
func fakePrograms(t *testing.T, version string, names ...string) string {
	t.Helper()
	dir := publicDir(t)
	for _, name := range names {
		// A child writes it: a file that we hold open while another test forks
		// cannot be run.
		script := "#!/bin/sh\necho 'postgres (PostgreSQL) " + version + "'"
		must(t, exec.Command("sh", "-c", `echo "$1" >"$0" && chmod 755 "$0"`, filepath.Join(dir, name), script).Run())
	}
	return dir
}

func TestProgramsAreChosenToSuitTheData(t *testing.T) {
	t.Parallel()
	cfg, good := newConfig(t), installed(t)
	dirs := []string{fakePrograms(t, "17.1", "psql", "initdb"), fakePrograms(t, "14.9", "postgres", "initdb")}
	cfg.searchPath = func(context.Context) []string { return dirs }
	err := refusal(t, cfg, "needs version 15 or newer", "has version 14", "apt install", "brew install")
	if !errors.Is(err, ErrNotInstalled) {
		t.Errorf("%v is not ErrNotInstalled", err)
	}

	links := publicDir(t)
	must(t, os.Symlink(good.postgres(), filepath.Join(links, "postgres")))
	dirs = append(dirs, links)
	must(t, start(t, cfg).Stop())

	dirs = []string{fakePrograms(t, "99beta1", "postgres", "initdb"), good.dir}
	store(t, start(t, cfg).URL("postgres"))
}

func TestRootCanUseDataThatItCopied(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root switches to another account")
	}
	cfg := withData(t)
	first := start(t, cfg)
	store(t, first.URL("postgres"))
	must(t, first.Stop())
	must(t, exec.Command("chown", "-R", "0:0", cfg.Dir).Run())
	wantStored(t, start(t, cfg).URL("postgres"))
}

func TestItWorksForAnOrdinaryUserToo(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("the other tests already run as an ordinary user")
	}
	installed(t)
	home, user := publicDir(t), unprivileged()
	tests := filepath.Join(home, "tests")
	must(t, exec.Command("cp", testkit.Must(os.Executable()), tests).Run())
	must(t, user.chown(home))
	cmd := user.command(t.Context(), tests, "-test.v", "-test.run", "TestDataSurvives|TestAKilledOwner")
	cmd.Env = append(cmd.Env, "TMPDIR="+home)
	if out, err := cmd.CombinedOutput(); err != nil || strings.Count(string(out), "--- PASS") != 2 {
		t.Errorf("%v:\n%s", err, out)
	}
}

// Package bdbinary finds a build of heddle that can be bd in any container: one for Linux that needs no library.
// It knows nothing of engines or peers.
package bdbinary

import (
	"cmp"
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

const program = "github.com/heddle-run/heddle/cmd/heddle"

// Find returns the path of a build for an engine with this host's architecture. Its error says how to get one.
func Find() (string, error) { return FindFor(runtime.GOARCH, "") }

// FindFor returns the path of a build for an architecture, as Go names it. It tries the given heddle, if that is not
// empty, and then this program, and then the heddle on PATH. A heddle-linux-ARCH or a heddle beside each will also do.
func FindFor(arch, heddle string) (string, error) {
	self, _ := os.Executable()
	onPath, _ := exec.LookPath("heddle")
	return findNear(arch, heddle, self, onPath)
}

func findNear(arch string, programs ...string) (string, error) {
	crossBuild := "heddle-linux-" + arch
	var unusable error
	for _, path := range programs {
		path, err := filepath.EvalSymlinks(path)
		if err != nil || path == "." {
			continue
		}
		dir := filepath.Dir(path)
		for _, candidate := range []string{path, filepath.Join(dir, crossBuild), filepath.Join(dir, "heddle")} {
			err := check(candidate, arch)
			if err == nil {
				return candidate, nil
			}
			if !errors.Is(err, errNotHeddle) {
				unusable = cmp.Or(unusable, fmt.Errorf("%s %w", candidate, err))
			}
		}
	}
	return "", fmt.Errorf("%w: install a release, or put %s beside this program, from CGO_ENABLED=0 GOOS=linux GOARCH=%s go build -o %[2]s ./cmd/heddle",
		cmp.Or(unusable, errors.New("no heddle is beside this program or on PATH")), crossBuild, arch)
}

var errNotHeddle = errors.New("is not heddle")

// check returns nil if the file will do. Its error completes a sentence that begins with the path.
func check(path, arch string) error {
	info, err := buildinfo.ReadFile(path)
	if errors.Is(err, fs.ErrPermission) {
		return errors.New("cannot be read")
	}
	if err != nil || info.Path != program {
		return errNotHeddle
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["GOOS"] != "linux" || settings["GOARCH"] != arch {
		return fmt.Errorf("is built for %s/%s, and containers need linux/%s", settings["GOOS"], settings["GOARCH"], arch)
	}
	file, err := elf.Open(path)
	if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return errors.New("needs a C library, which an image may lack")
	}
	return nil
}

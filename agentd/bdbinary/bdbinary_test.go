package bdbinary

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
)

// build makes an empty program that has heddle's import path.
func build(t *testing.T, path, directives string) {
	t.Helper()
	source := t.TempDir()
	for name, text := range map[string]string{"go.mod": "module " + program + "\n", "main.go": "package main\n" + directives + "\nfunc main() {}\n"} {
		if err := os.WriteFile(filepath.Join(source, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	command := exec.Command("go", "build", "-o", path)
	command.Dir, command.Env = source, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64")
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestOnlyAStaticHeddleForTheEngineIsFound(t *testing.T) {
	testkit.SkipIfShort(t, "it builds programs")
	dir := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	heddle, beside, link := filepath.Join(dir, "heddle"), filepath.Join(dir, "heddle-linux-amd64"), filepath.Join(t.TempDir(), "bd")
	wantError := func(arch, path, cause string) {
		t.Helper()
		if found, err := findNear(arch, "", path); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "heddle-linux-"+arch) {
			t.Errorf("found %q, %v; want an error with %q", found, err, cause)
		}
	}
	wantError("amd64", testkit.Must(os.Executable()), "no heddle")

	build(t, heddle, `//go:cgo_import_dynamic _ _ "libc.so.6"`) // this links it as cgo would
	wantError("amd64", heddle, "needs a C library")

	build(t, beside, "")
	if err := os.Symlink(heddle, link); err != nil {
		t.Fatal(err)
	}
	if found, err := findNear("amd64", link); found != beside {
		t.Errorf("found %q, %v; want %s", found, err, beside)
	}
	wantError("arm64", beside, "is built for linux/amd64")
}

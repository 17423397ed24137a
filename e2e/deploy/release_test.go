package deploy

import (
	"bytes"
	"debug/buildinfo"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/agentd/bdbinary"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

const released = "v0.0.3"

// runTheExample does what a new user does with the programs in a folder.
func runTheExample(t *testing.T, bin string) {
	t.Helper()
	sh := shell{t: t, dir: rig.Dir(t)}.with(rig.EmptyHome(t).Env...).with("HEDDLE_URL=", "HEDDLE_PROJECT=")
	for _, program := range []string{"heddle", "agentd"} {
		if said := sh.run(filepath.Join(bin, program), "--version"); !strings.Contains(said, released) {
			t.Errorf("%s gives its version as %q", program, said)
		}
	}
	sh.run(filepath.Join(bin, "heddle"), "init", "--example")
	if said := sh.run(filepath.Join(bin, "heddle"), "run"); !strings.Contains(said, "14 of 14") {
		t.Errorf("heddle run printed:\n%s", said)
	}
}

func TestEachArchiveIsForItsPlatformAndThisOnesRunsTheExample(t *testing.T) {
	sh := shell{t: t, dir: rig.Dir(t)}
	shell{t: t}.run("deploy/release.sh", released, sh.dir)
	sums := sh.run("sha256sum", "--check", "SHA256SUMS")
	folder := func(goos, goarch string) string { return "heddle_" + released + "_" + goos + "_" + goarch }

	for _, goos := range []string{"linux", "darwin"} {
		for _, goarch := range []string{"amd64", "arm64"} {
			archive := folder(goos, goarch) + ".tar.gz"
			if !strings.Contains(sums, archive+": OK") {
				t.Errorf("SHA256SUMS lacks %s", archive)
			}
			t.Logf("%s: %.1f MB", archive, float64(testkit.Must(os.Stat(filepath.Join(sh.dir, archive))).Size())/1e6)
			sh.run("tar", "-xzf", archive)
			dir := testkit.Must(filepath.EvalSymlinks(filepath.Join(sh.dir, folder(goos, goarch))))
			if bd, err := bdbinary.FindFor(goarch, filepath.Join(dir, "heddle")); filepath.Dir(bd) != dir {
				t.Errorf("%s has no bd for containers: found %q, %v", archive, bd, err)
			}
			for _, program := range []string{"heddle", "agentd"} {
				binary := testkit.Must(os.ReadFile(filepath.Join(sh.dir, folder(goos, goarch), program)))
				settings := testkit.Must(buildinfo.Read(bytes.NewReader(binary))).Settings
				for key, value := range map[string]string{"GOOS": goos, "GOARCH": goarch, "CGO_ENABLED": "0"} {
					if !slices.Contains(settings, debug.BuildSetting{Key: key, Value: value}) {
						t.Errorf("%s in %s was built with %v, want %s=%s", program, archive, settings, key, value)
					}
				}
			}
		}
	}
	runTheExample(t, filepath.Join(sh.dir, folder(runtime.GOOS, runtime.GOARCH)))
}

func TestAReleaseNeedsAVersion(t *testing.T) {
	if _, err := (shell{t: t}).try("deploy/release.sh", "latest", rig.Dir(t)); err == nil || !strings.Contains(err.Error(), "such as v1.2.3") {
		t.Errorf("got %v, want the usage", err)
	}
}

// It installs the last commit, not the working tree.
func TestGoInstallFromAGitURLRunsTheExample(t *testing.T) {
	sh, origin, bin := shell{t: t}, rig.Dir(t), rig.Dir(t)
	sh.run("git", "clone", "--quiet", "--bare", "--no-tags", "--single-branch", ".", origin)
	sh.run("git", "-C", origin, "tag", released)
	sh.run("go", "mod", "download")

	// The modules go in a cache of their own, so that the made-up version does not stay in the user's.
	shell{t: t, dir: rig.Dir(t)}.with(
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+origin+".insteadOf", "GIT_CONFIG_VALUE_0=https://github.com/heddle-run/heddle",
		"GIT_ALLOW_PROTOCOL=file", "GOPRIVATE=github.com/heddle-run", "GOSUMDB=off",
		"GOPROXY=file://"+sh.run("go", "env", "GOMODCACHE")+"/cache/download", "GOMODCACHE="+rig.Dir(t), "GOBIN="+bin,
		"GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0", // as a release is built, to share its build cache
	).run("go", "install", "github.com/heddle-run/heddle/cmd/...@"+released)
	runTheExample(t, bin)
}

package testkit

import (
	"fmt"
	"os"
	"os/exec"
)

// Build runs `go build` as a release does, without cgo, so that the programs can be put in containers.
// All tests build in this one way, so that they share the build cache.
func Build(goos, output string, args ...string) error {
	build := exec.Command("go", append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", output}, args...)...)
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos)
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go build %v: %w\n%s", args, err, out)
	}
	return nil
}

// Programs returns a folder that has heddle and agentd for a system. It takes alone as Common does.
func Programs(goos, alone string) (string, error) {
	return Common("programs-"+goos, alone, func(dir string) error {
		return Build(goos, dir, "github.com/heddle-run/heddle/cmd/heddle", "github.com/heddle-run/heddle/cmd/agentd")
	})
}

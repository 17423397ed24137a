// Package deploy tests what deploy/ and the Dockerfile ship, by the commands
// that docs/operating.md gives. Its tests take minutes, and run only with -deploy.
package deploy

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

var wanted = flag.Bool("deploy", false, "build images and archives, and deploy on this host's Docker engine")

const repository = "../.."

func TestMain(m *testing.M) {
	flag.Parse()
	if *wanted {
		os.Exit(rig.Main(m))
	}
	fmt.Println("the tests of deployment run only with -deploy")
}

// shell runs third-party programs, in a folder and with variables added to the caller's.
type shell struct {
	t     *testing.T
	dir   string
	env   []string
	stdin string
}

// try returns what the command printed on stdout. Its error quotes both streams.
func (s shell) try(command ...string) (string, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stdin = cmp.Or(s.dir, repository), strings.NewReader(s.stdin)
	cmd.Env = append(cmd.Environ(), s.env...)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, out, exit.Stderr)
	}
	return string(out), err
}

// run is try for a command that must succeed, without the space around its output.
func (s shell) run(command ...string) string {
	s.t.Helper()
	out, err := s.try(command...)
	if err != nil {
		s.t.Fatal(err)
	}
	return strings.TrimSpace(out)
}

// insist repeats a command until it succeeds.
func (s shell) insist(command ...string) {
	s.t.Helper()
	testkit.Eventually(s.t, func() error {
		_, err := s.try(command...)
		return err
	})
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s shell) reading(stdin string) shell {
	s.stdin = stdin
	return s
}

// logOnFailure runs a script at the end of a failed test, and logs its output.
func (s shell) logOnFailure(script string) {
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Log(s.try("sh", "-c", "exec 2>&1; "+script))
		}
	})
}

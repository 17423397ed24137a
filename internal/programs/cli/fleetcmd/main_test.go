package fleetcmd_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/heddle-run/heddle/internal/programs/cli"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) {
	os.Setenv("HEDDLE_TOKEN", controllertest.AdminToken)
	os.Setenv("HEDDLE_PROJECT", "")
	os.Setenv("BEADS_ACTOR", "tester")
	os.Exit(pgtest.Main(m))
}

// shell runs heddle against a cluster.
type shell struct {
	*controllertest.Cluster
	t *testing.T
}

func newShell(t *testing.T) shell {
	t.Helper()
	t.Parallel()
	return shell{controllertest.Start(t, controllertest.Options{}), t}
}

// output may be read while it is written.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

type command struct {
	t              *testing.T
	line           string
	stdout, stderr output
	interrupt      context.CancelFunc
	exit           func() int
}

// begin starts a command line, whose words have spaces between them.
func (s shell) begin(line string) *command {
	c := &command{t: s.t, line: line}
	c.start(s, console.New(strings.NewReader(""), &c.stdout, &c.stderr))
	return c
}

func (c *command) start(s shell, con *console.Console) {
	ctx, interrupt := context.WithCancel(s.t.Context())
	code := make(chan int, 1)
	go func() { code <- cli.Run(ctx, strings.Fields("heddle "+c.line+" --url "+s.URL()), con) }()
	c.interrupt, c.exit = interrupt, sync.OnceValue(func() int { return <-code })
	s.t.Cleanup(func() { c.exit() })
}

// ok runs a command that must succeed and print each of the patterns, and returns its output.
func (s shell) ok(line string, patterns ...string) string {
	s.t.Helper()
	return s.begin(line).ends(0, patterns...).stdout.String()
}

func (s shell) fails(line string, patterns ...string) {
	s.t.Helper()
	s.begin(line).ends(1, patterns...)
}

func (c *command) ends(code int, patterns ...string) *command {
	c.t.Helper()
	if got := c.exit(); got != code {
		c.t.Fatalf("heddle %s exited %d, want %d:\n%s%s", c.line, got, code, &c.stdout, &c.stderr)
	}
	if err := c.lacks(patterns); err != nil {
		c.t.Fatal(err)
	}
	return c
}

func (c *command) prints(patterns ...string) {
	c.t.Helper()
	testkit.Eventually(c.t, func() error { return c.lacks(patterns) })
}

// lacks reads each pattern as a regular expression in which a space stands for any number of them.
func (c *command) lacks(patterns []string) error {
	text := c.stdout.String() + c.stderr.String()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + strings.ReplaceAll(pattern, " ", " +")).MatchString(text) {
			return fmt.Errorf("heddle %s did not print %q:\n%s", c.line, pattern, text)
		}
	}
	return nil
}

func (s shell) file(text string) string {
	path := filepath.Join(s.t.TempDir(), "scenario.yaml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		s.t.Fatal(err)
	}
	return path
}

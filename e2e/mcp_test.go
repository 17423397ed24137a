package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// assistant is the SDK's client of a `heddle mcp`. Any output that is not protocol would end its session.
type assistant struct {
	t       *testing.T
	server  *exec.Cmd
	session *mcp.ClientSession
}

func startMCP(t *testing.T, dir string, env []string, flags ...string) assistant {
	t.Helper()
	a := assistant{t: t, server: rig.Command(t, "heddle", env, append([]string{"mcp"}, flags...)...)}
	a.server.Dir, a.server.Stderr = dir, t.Output()
	a.session = testkit.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: a.server}, nil))
	t.Cleanup(func() { a.session.Close() })
	return a
}

func (a assistant) send(tool, args string) (text string, ok bool) {
	result, err := a.session.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
	if err != nil {
		return "protocol error: " + err.Error(), false
	}
	return result.Content[0].(*mcp.TextContent).Text, !result.IsError
}

// call wants a tool to succeed, with a value at a path of its reply.
func (a assistant) call(tool, args, path, want string) {
	a.t.Helper()
	if text, ok := a.send(tool, args); !ok || gjson.Get(text, path).String() != want {
		a.t.Errorf("%s %s gave %s, want %s at %s", tool, args, text, want, path)
	}
}

func (a assistant) refused(tool, args, cause string) {
	a.t.Helper()
	if text, ok := a.send(tool, args); ok || !strings.Contains(text, cause) {
		a.t.Errorf("%s %s gave %s, want an error with %q", tool, args, text, cause)
	}
}

// exits closes the server's input, and wants exit code 0.
func (a assistant) exits() {
	a.t.Helper()
	a.session.Close()
	if state := a.server.ProcessState; state == nil || !state.Success() {
		a.t.Errorf("the server ended with %v", state)
	}
}

func databaseRuns(home *rig.Home) bool {
	_, err := os.Stat(filepath.Join(home.Dir, "postgres", "data", "postmaster.pid"))
	return err == nil
}

func TestAnMCPServerSharesTheLocalStackWithOtherCommands(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	dir := rig.Dir(t)
	a := startMCP(t, dir, home.Env, "--verbose")
	testkit.Must(a.session.ListTools(t.Context(), nil))
	a.refused("ready", `{}`, "heddle init")

	p := scripted{t, dir}
	p.write("work.sh", scriptedWorker)
	p.write("heddle.yaml", "name: house\nworkers: {default: {command: [sh, work.sh], workdir: .}}\n"+chain)
	home.Heddle("apply", "-C", dir).Exits(0)
	var calls sync.WaitGroup
	for i := range 4 {
		calls.Go(func() {
			a.call("create", fmt.Sprintf(`{"title": "Room %d", "dependsOn": ["third"]}`, i), "status", "open")
		})
	}
	calls.Wait()
	if databaseRuns(home) {
		t.Error("an idle server keeps PostgreSQL running")
	}

	// Calls that never pause go on from before the run starts until after it has ended.
	var stop atomic.Bool
	for range 3 {
		calls.Go(func() {
			for !stop.Load() && !t.Failed() {
				a.call("list", `{"status": "all"}`, "total", "7")
			}
		})
	}
	defer calls.Wait()
	defer stop.Store(true)
	home.Heddle("run", dir).Exits(0, "7 of 7 beads done")
	stop.Store(true)
	calls.Wait()
	a.call("show", `{"id": "third"}`, "status", "closed")

	up := home.Heddle("up")
	up.Await("local-1")
	a.call("agents", `{}`, "items.0.state", "online")
	up.Signal(syscall.SIGINT)
	up.Exits(0)
	a.call("ready", `{}`, "total", "0")
	a.exits()
}

func TestAnMCPServerThatIsStoppedInACallLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	p := newScripted(t, "house", chain)
	home.Heddle("apply", "-C", p.dir).Exits(0)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, 0} {
		// A stack's owner waits for its guests, so this one keeps the call from ending.
		guest := flock.New(filepath.Join(home.Dir, "commands.lock"))
		testkit.Must(guest.TryRLock())
		server := rig.Command(t, "heddle", home.Env, "mcp", "-C", p.dir)
		server.Stderr = t.Output()
		input, output := testkit.Must(server.StdinPipe()), testkit.Must(server.StdoutPipe())
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Process.Kill() })
		session := testkit.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: output, Writer: input}, nil))
		go assistant{t: t, session: session}.send("ready", `{}`)
		testkit.Eventually(t, func() error {
			if !databaseRuns(home) {
				return os.ErrNotExist
			}
			return nil
		})

		if signal == 0 {
			input.Close()
			guest.Close()
		} else {
			_ = server.Process.Signal(signal)
		}

		if err := server.Wait(); err != nil || databaseRuns(home) {
			t.Errorf("after signal %d the server ended with %v, and that PostgreSQL runs is %t", signal, err, databaseRuns(home))
		}
		guest.Close()
	}
}

func TestAnMCPServerOutlastsItsControllerAndHonoursTheGlobalFlags(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put("/projects/shop", `{}`).OK()
	dir := rig.Folder(t, map[string]string{"heddle.yaml": "name: shop\n"})
	env := []string{"HEDDLE_URL=" + c.URL(), "HEDDLE_TOKEN=" + c.Token}
	a := startMCP(t, dir, env, "--actor", "ann")

	a.call("ready", `{}`, "total", "0")
	if folder := c.Get("/projects/shop").Get("folder.path"); folder.Exists() {
		t.Errorf("a read-only tool bound the project to %s", folder)
	}
	a.call("create", `{"id": "a", "title": "A"}`, "id", "a")
	c.Get("/projects/shop/beads/a").Has("createdBy", "ann")
	reader := startMCP(t, dir, env, "--readonly")
	reader.refused("close", `{"id": "a"}`, "unknown tool")
	reader.call("show", `{"id": "a"}`, "status", "open")
	for _, tool := range testkit.Must(reader.session.ListTools(t.Context(), nil)).Tools {
		if !tool.Annotations.ReadOnlyHint {
			t.Errorf("--readonly offers %s", tool.Name)
		}
	}
	outside := startMCP(t, rig.Dir(t), env)
	outside.call("agents", `{}`, "total", "0")
	outside.call("inbox", `{}`, "total", "0")
	outside.refused("ready", `{}`, "no heddle.yaml")
	startMCP(t, dir, env, "--project", "absent").refused("inbox", `{}`, "`heddle init` creates it")

	c.Replicas[0].Stop()
	a.refused("ready", `{}`, "check HEDDLE_URL")
	c.Replicas[0].Start()
	a.call("ready", `{}`, "total", "1")
	a.exits()
}

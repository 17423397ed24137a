package hosttest

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/internal/testkit"
)

// Contract tests a runtime. Each call of open stands for a new agentd on the same host.
func Contract(t *testing.T, image string, open func(*testing.T) host.Runtime) {
	t.Helper()
	c := contract{image, open}
	for name, test := range map[string]func(*testing.T){
		"a worker gets its bead, and leaves its exit code, output and result, masked": c.evidence,
		"a start that cannot be journalled is not made":                               c.commit,
		"a later agentd adopts a peer, signals it and repeats none of its output":     c.adoption,
		"removal ends a running peer, and can be repeated":                            c.removal,
		"a missing command is the worker's fault":                                     c.missingCommand,
		"a result file is not trusted":                                                c.results,
		"of a flood of output, the end is kept":                                       c.flood,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}
}

type contract struct {
	image string
	open  func(*testing.T) host.Runtime
}

func (c contract) peer(t *testing.T, script string) *Peer {
	t.Helper()
	return NewPeer(t, c.open(t), c.image, script)
}

func (c contract) evidence(t *testing.T) { //nolint:thelper // it is a test
	p := c.peer(t, `cat "$HEDDLE_BEAD_FILE"; echo " $HEDDLE_URL $SECRET"; printf '\0\377\n'; printf '%040000d\n%016384d\n' 7 8
		echo "is $SECRET" >"$HEDDLE_RESULT_FILE"; printf 'no newline hunt'; exit 3`).Start()
	status, result := p.Finish()
	want := `{"id":"b-1"} http://controller.invalid:7420 ***` + "\n\x00\xff\n" + fmt.Sprintf("%040000d\n%016384d\n", 7, 8) + "no newline hunt"
	if got := p.Output(); got != want {
		t.Errorf("it printed %d bytes, want %d: %q", len(got), len(want), strings.ReplaceAll(got, "0000", ""))
	}
	if status.ExitCode != 3 || string(result.Content) != "is ***\n" {
		t.Errorf("exit code %d, result %q", status.ExitCode, result.Content)
	}
}

func (c contract) commit(t *testing.T) { //nolint:thelper // it is a test
	p, full := c.peer(t, "echo ran"), errors.New("the disk is full")
	if err := p.Runtime.Create(t.Context(), p.Spec); err != nil {
		t.Fatal(err)
	}
	if err := p.Runtime.Start(t.Context(), p.Spec, func() error { return full }); !errors.Is(err, full) {
		t.Fatalf("got %v", err)
	}
	// A later agentd must be able to tell this from a peer that ran and is lost, which spends an attempt.
	p.Runtime = c.open(t)
	if p.Status().Phase != host.Created {
		t.Fatalf("it is %+v", p.Status())
	}
	status, result := p.Start().Finish()
	exited := host.Status{Phase: host.Exited, ImageID: status.ImageID, Ran: status.Ran}
	if status != exited || status.Ran <= 0 || result.Content != nil || result.Refusal != "" || p.Output() != "ran\n" {
		t.Errorf("replayed, it gave %+v, %+v and %q", status, result, p.Output())
	}
}

func (c contract) adoption(t *testing.T) { //nolint:thelper // it is a test
	p := c.peer(t, `trap 'echo ignored >&2' TERM; echo ready; while :; do sleep 600 & wait; done`).Start()
	p.AwaitOutput("ready\n")
	p.Runtime = c.open(t)
	p.Signal(syscall.SIGTERM)
	p.AwaitOutput("ignored\n")
	if status := p.Status(); status.Phase != host.Running {
		t.Fatalf("after SIGTERM: %+v", status)
	}
	p.Signal(syscall.SIGKILL)
	p.Runtime.Watch(t.Context(), p.Peer)
	status, _ := p.Finish()
	if status.ExitCode != 137 || status.OutOfMemory || p.Output() != "ready\nignored\n" {
		t.Errorf("after SIGKILL: %+v, and %q", status, p.Output())
	}
	p.Signal(syscall.SIGTERM) // no error, though it has ended
}

func (c contract) removal(t *testing.T) { //nolint:thelper // it is a test
	p := c.peer(t, "sleep 600").Start()
	p.Await(host.Running)
	for range 2 {
		if err := p.Runtime.Remove(t.Context(), p.Peer); err != nil {
			t.Fatal(err)
		}
		if left := testkit.Must(p.Runtime.List(t.Context(), p.Owner)); p.Status().Phase == host.Running || len(left) > 0 {
			t.Fatalf("it is %+v, and listed as %v", p.Status(), left)
		}
	}
}

func (c contract) missingCommand(t *testing.T) { //nolint:thelper // it is a test
	for _, command := range []string{"no-such-command", "./no-such-command"} {
		p := c.peer(t, "")
		p.Worker.Command = []string{command}
		WantWorkerError(t, p.Launch(), command)
	}
}

func (c contract) results(t *testing.T) { //nolint:thelper // it is a test
	const usage = `{"usage":{"costUsd":1}}`
	for _, r := range []struct {
		name, script, refusal string
		size                  int
	}{
		{"a link", `ln -s "$HEDDLE_BEAD_FILE" "$HEDDLE_RESULT_FILE"`, "not a regular file", 0},
		{"a pipe", `mkfifo "$HEDDLE_RESULT_FILE"`, "not a regular file", 0},
		{"a folder", `mkdir "$HEDDLE_RESULT_FILE"`, "not a regular file", 0},
		{"an empty file", `: >"$HEDDLE_RESULT_FILE"`, "it is empty", 0},
		{"100 GiB", `truncate -s 107374182400 "$HEDDLE_RESULT_FILE"`, "larger than 1 MiB", 0},
		{"too large, but for its usage", `printf '{"output": "%02000000d", "usage": {"costUsd": 1}}' 7 >"$HEDDLE_RESULT_FILE"`, "larger than 1 MiB", len(usage)},
		{"secret, but for its usage", `echo '{"output": "hunter2\"&more", "usage": {"costUsd": 1}}' >"$HEDDLE_RESULT_FILE"`, "secrets", len(usage)},
		{"exactly 1 MiB", `truncate -s 1048576 "$HEDDLE_RESULT_FILE"`, "", host.MaxResult},
	} {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			status, result := c.peer(t, r.script).Start().Finish()
			if status.ExitCode != 0 || len(result.Content) != r.size || !strings.Contains(result.Refusal, r.refusal) {
				t.Errorf("exit code %d, %d bytes taken, refusal %q", status.ExitCode, len(result.Content), result.Refusal)
			}
		})
	}
}

func (c contract) flood(t *testing.T) { //nolint:thelper // it is a test
	// The worker prints many segments of a spool, and the test reads the output once part-way.
	const lines = 3000
	p := c.peer(t, `flood() { awk "BEGIN { for (i = $1; i <= $2; i++) { printf \"%03999d\n\", i } }"; }
		trap 'flood 101 3000; exit' TERM; flood 1 100; sleep 600 & wait`).Start()
	p.AwaitOutput("0100\n")
	p.Signal(syscall.SIGTERM)
	p.Finish()
	var want strings.Builder
	for i := 1; i <= lines; i++ {
		fmt.Fprintf(&want, "%03999d\n", i)
	}
	if got := p.Output(); got != want.String() {
		t.Errorf("it kept %d bytes, which end in %q", len(got), got[max(0, len(got)-20):])
	}
}

// Package hosttest holds the contract tests that every host.Runtime must pass, and the helpers that a runtime's own
// tests share with them. It knows no runtime.
package hosttest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/output"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
)

// Secret is the value of every Peer's masked variable, SECRET.
const Secret = `hunter2"&more`

// Peer is one peer in a runtime. Its methods fail the test on an error.
type Peer struct {
	host.Spec
	Runtime host.Runtime
	t       *testing.T
}

// NewPeer describes a bead's peer that runs a shell script. It creates nothing, but removes the peer when the test
// ends.
func NewPeer(t *testing.T, runtime host.Runtime, image, script string) *Peer {
	t.Helper()
	p := &Peer{Runtime: runtime, t: t, Spec: host.Spec{
		Peer:   host.Peer{Owner: host.Owner{Installation: rand.Text(), Agent: "test"}, ID: "1", Dir: t.TempDir()},
		Worker: client.Worker{Image: image, Command: []string{"sh", "-c", script}},
		Env:    map[string]string{"SECRET": Secret}, Masked: []string{"SECRET"},
		URL: "http://controller.invalid:7420", BeadFile: []byte(`{"id":"b-1"}`), Grace: time.Minute,
	}}
	if image != "" {
		p.Worker.Network = "host" // a network of its own takes long to make
	}
	t.Cleanup(p.Remove)
	return p
}

// Launch creates and starts it.
func (p *Peer) Launch() error {
	if err := p.Runtime.Create(p.t.Context(), p.Spec); err != nil {
		return err
	}
	return p.Runtime.Start(p.t.Context(), p.Spec, func() error { return nil })
}

// Start is a Launch that must work.
func (p *Peer) Start() *Peer {
	p.t.Helper()
	if err := p.Launch(); err != nil {
		p.t.Fatal(err)
	}
	return p
}

// Status inspects it.
func (p *Peer) Status() host.Status { return testkit.Must(p.Runtime.Inspect(p.t.Context(), p.Peer)) }

// Await returns its status once it is in a phase.
func (p *Peer) Await(phase host.Phase) (status host.Status) {
	p.t.Helper()
	testkit.Eventually(p.t, func() error {
		status = p.Status()
		if status.Phase != phase {
			return fmt.Errorf("it is %+v, and printed %q", status, p.Output())
		}
		return nil
	})
	return status
}

// Finish waits for its exit, and collects its output and result.
func (p *Peer) Finish() (host.Status, host.Result) {
	p.t.Helper()
	return p.Await(host.Exited), testkit.Must(p.Runtime.Collect(p.t.Context(), p.Peer))
}

// Output returns what its spool keeps.
func (p *Peer) Output() string {
	spool := output.Spool(p.Dir)
	start, end, _ := spool.Bounds() // a spool that is being written may have moved on
	text, _ := spool.Read(start, end-start)
	return string(text)
}

// AwaitOutput watches it until it has printed something.
func (p *Peer) AwaitOutput(text string) {
	p.t.Helper()
	ctx, cancel := context.WithCancel(p.t.Context())
	watched := make(chan struct{})
	defer func() { cancel(); <-watched }()
	go func() { p.Runtime.Watch(ctx, p.Peer); close(watched) }()
	testkit.Eventually(p.t, func() error {
		if got := p.Output(); !strings.Contains(got, text) {
			return fmt.Errorf("no %q in %.200q", text, got)
		}
		return nil
	})
}

// Signal sends it a signal.
func (p *Peer) Signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.Runtime.Signal(p.t.Context(), p.Peer, signal); err != nil {
		p.t.Fatal(err)
	}
}

// Remove removes it.
func (p *Peer) Remove() {
	p.t.Helper()
	testkit.Eventually(p.t, func() error { return p.Runtime.Remove(context.Background(), p.Peer) })
}

// WantWorkerError fails the test unless err blames the worker, and names the cause.
func WantWorkerError(t *testing.T, err error, names string) {
	t.Helper()
	if _, ofWorker := errors.AsType[*host.WorkerError](err); !ofWorker || !strings.Contains(err.Error(), names) {
		t.Errorf("got %T %v, want a worker's error that names %q", err, err, names)
	}
}

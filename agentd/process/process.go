// Package process runs peers as processes of the host. Each runs under a shim: a detached copy of this program that
// outlives the agent, keeps the worker's output and records its exit. The agent and the shim communicate only through
// the peer's folder, and never by process id. The package knows nothing of the controller, nor of when a peer should
// end.
package process

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/agentd/output"
)

// The runtime's files in a peer's folder.
const (
	// controlFile is a named pipe that the shim reads signals from. It has a
	// reader exactly as long as the shim lives, whatever becomes of its pid.
	controlFile = "control"
	// leaderFile is created, empty, before the worker starts. If it is missing, the worker never started.
	leaderFile = "leader.json"
	exitFile   = "exit.json"
	// spareFile is made before the worker starts, and becomes exitFile if the disk has no room for a new file.
	spareFile = "exit.spare"
	// workerDir holds every path that the worker is given.
	workerDir      = "worker"
	defaultWorkdir = workerDir + "/work"
	beadFile       = workerDir + "/bead.json"
	resultFile     = workerDir + "/result.json"
	inputDir       = workerDir + "/" + host.InputFolder
	outputDir      = workerDir + "/" + host.OutputFolder
	// taskFile is a coder's standard input.
	taskFile = workerDir + "/task"
)

// pollEvery is how often Watch polls a shim that an earlier agentd started.
const pollEvery = 250 * time.Millisecond

// Runtime is the host.Runtime of host processes.
type Runtime struct {
	binDir string
	shims  sync.Map // by peer folder, a channel that closes when a shim that is our child exits
}

// New returns a runtime whose workers find binDir first on their PATH.
func New(binDir string) *Runtime { return &Runtime{binDir: binDir} }

// Check implements host.Runtime.
func (*Runtime) Check(context.Context) error {
	if !canBeShim.Load() {
		return errors.New("this program cannot act as a shim: its main must call agentd.RunShimIfAsked")
	}
	self, err := ownProgram()
	if err == nil {
		_, err = os.Stat(self)
	}
	return err
}

// List implements host.Runtime. It returns nothing, because no process exists without its peer's folder.
func (*Runtime) List(context.Context, host.Owner) ([]string, error) { return nil, nil }

// HasBd implements host.Runtime.
func (r *Runtime) HasBd(context.Context) (bool, error) {
	_, err := os.Stat(filepath.Join(r.binDir, "bd"))
	return err == nil, nil
}

// FilesDir implements host.Runtime.
func (*Runtime) FilesDir(peer host.Peer) string { return filepath.Join(peer.Dir, workerDir) }

// Create implements host.Runtime.
func (*Runtime) Create(_ context.Context, spec host.Spec) error {
	if len(spec.Worker.Command) == 0 {
		return host.WorkerErrorf("the worker has neither an image nor a command")
	}
	if _, err := os.Stat(filepath.Join(spec.Dir, leaderFile)); err == nil {
		return errors.New("a worker has run in its folder, though the agent has no record of starting one")
	}
	if err := makeFolders(spec); err != nil {
		return err
	}
	if err := unix.Mkfifo(filepath.Join(spec.Dir, controlFile), 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("making a pipe in %s: %w", spec.Dir, err)
	}
	if spec.Tool() != nil {
		if err := os.WriteFile(filepath.Join(spec.Dir, taskFile), spec.Task, 0o600); err != nil {
			return err
		}
	}
	if spec.BeadFile == nil {
		return nil
	}
	return os.WriteFile(filepath.Join(spec.Dir, beadFile), spec.BeadFile, 0o600)
}

func makeFolders(spec host.Spec) error {
	folders := []string{defaultWorkdir, outputDir}
	if spec.BeadFile != nil {
		folders = append(folders, inputDir)
	}
	for _, name := range spec.Inputs {
		folders = append(folders, filepath.Join(inputDir, name))
	}
	for _, name := range folders {
		if err := os.MkdirAll(filepath.Join(spec.Dir, name), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// PutIn implements host.Runtime. The worker uses its folders in place.
func (*Runtime) PutIn(context.Context, host.Spec) error { return nil }

// Start implements host.Runtime.
func (r *Runtime) Start(ctx context.Context, spec host.Spec, commit func() error) error {
	self, err := ownProgram()
	if err != nil {
		return err
	}
	input, err := json.Marshal(r.launchSpecFor(spec))
	if err != nil {
		return err
	}
	// commit must run before the pipe is opened. Any child that is forked while the pipe is open holds it until its
	// exec, and would be mistaken for the shim.
	if err := commit(); err != nil {
		return err
	}
	// The shim inherits the pipe open, so it counts as alive from its first instant.
	control, err := os.OpenFile(filepath.Join(spec.Dir, controlFile), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer control.Close()
	replies, replyTo, err := os.Pipe()
	if err != nil {
		return err
	}
	defer replies.Close()
	shim := &exec.Cmd{
		Path: self, Args: []string{shimName, spec.Dir}, Dir: "/", Env: []string{"GOMAXPROCS=2"},
		Stdin: bytes.NewReader(input), ExtraFiles: []*os.File{control, replyTo},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err = shim.Start()
	replyTo.Close()
	if err != nil {
		return err
	}
	exited := make(chan struct{})
	r.shims.Store(spec.Dir, exited)
	go func() {
		_ = shim.Wait() // the shim records the worker's exit in the peer's folder
		r.shims.Delete(spec.Dir)
		close(exited)
	}()
	return awaitReply(ctx, replies)
}

func awaitReply(ctx context.Context, replies *os.File) error {
	defer context.AfterFunc(ctx, func() { replies.Close() })()
	var answer reply
	switch err := json.NewDecoder(replies).Decode(&answer); {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, io.EOF):
		return host.ErrInDoubt
	case err != nil:
		return err
	case answer.Exit != nil:
		return answer.Exit
	case answer.WorkerError != "":
		return host.WorkerErrorf("%s", answer.WorkerError)
	case answer.HostError != "":
		return errors.New(answer.HostError)
	}
	return nil
}

// signalShim sends signals to the shim, one byte each, and reports whether the shim is alive. With no signals it only
// checks that.
func signalShim(peer host.Peer, signals ...byte) (alive bool, err error) {
	control, err := os.OpenFile(filepath.Join(peer.Dir, controlFile), os.O_WRONLY|unix.O_NONBLOCK, 0)
	if err == nil {
		defer control.Close()
		_, err = control.Write(signals)
	}
	if errors.Is(err, unix.ENXIO) || errors.Is(err, unix.EPIPE) || errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Inspect implements host.Runtime.
func (*Runtime) Inspect(_ context.Context, peer host.Peer) (host.Status, error) {
	// Liveness is checked before exitFile is read, because a shim records the exit before it dies.
	alive, err := signalShim(peer)
	if err != nil {
		return host.Status{}, err
	}
	var ended exitRecord
	switch err := journal.Read(filepath.Join(peer.Dir, exitFile), &ended); {
	case err == nil:
		status := host.Status{Phase: host.Exited, ExitCode: ended.Code, Ran: ended.Ran}
		if ended.Interrupted {
			status.Suspect = "its shim was told to end, as happens when the host shuts down"
		}
		if ended.DiskError != "" {
			// The worker's result file and working folder are on the same disk.
			status.Suspect = "the agent's state folder could not be written, so what it wrote there may be cut short: " + ended.DiskError
			status.StorageError = "its output or result could not be kept in the agent's state folder: " + ended.DiskError
		}
		return status, nil
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, journal.ErrDamaged):
		return host.Status{}, err
	case alive:
		return host.Status{Phase: host.Running}, nil
	case !isMissing(peer, defaultWorkdir) && isMissing(peer, leaderFile):
		return host.Status{Phase: host.Created}, nil
	default:
		return host.Status{Phase: host.Missing}, nil
	}
}

func isMissing(peer host.Peer, name string) bool {
	_, err := os.Stat(filepath.Join(peer.Dir, name))
	return errors.Is(err, fs.ErrNotExist)
}

// Watch implements host.Runtime.
func (r *Runtime) Watch(ctx context.Context, peer host.Peer) {
	if exited, ours := r.shims.Load(peer.Dir); ours {
		select {
		case <-exited.(chan struct{}):
		case <-ctx.Done():
		}
		return
	}
	for ticks := time.Tick(pollEvery); ctx.Err() == nil; {
		if alive, _ := signalShim(peer); !alive {
			return
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

// OutputMark implements host.Runtime.
func (*Runtime) OutputMark(_ context.Context, peer host.Peer) (string, error) {
	return output.Activity(peer.Dir).Mark(), nil
}

// Signal implements host.Runtime.
func (*Runtime) Signal(_ context.Context, peer host.Peer, signal syscall.Signal) error {
	_, err := signalShim(peer, byte(signal))
	return err
}

// Collect implements host.Runtime.
func (*Runtime) Collect(_ context.Context, peer host.Peer) (host.Result, error) {
	var ended exitRecord
	err := journal.Read(filepath.Join(peer.Dir, exitFile), &ended)
	ended.Result.NoFiles = !ended.LeftFiles
	return ended.Result, err
}

// TakeOut implements host.Runtime. The worker used the folder in place, so there is nothing to copy.
func (r *Runtime) TakeOut(ctx context.Context, peer host.Peer, _ host.Folder, _ host.Selection) error {
	return r.kill(ctx, peer)
}

// kill ends whatever processes the peer still has.
func (r *Runtime) kill(ctx context.Context, peer host.Peer) error {
	alive, err := signalShim(peer, byte(syscall.SIGKILL))
	if err != nil {
		return err
	}
	if alive {
		r.Watch(ctx, peer)
		if ctx.Err() != nil {
			return fmt.Errorf("its processes have not ended: %w", ctx.Err())
		}
	}
	if isMissing(peer, exitFile) {
		return killAbandoned(peer.Dir)
	}
	return nil
}

// Remove implements host.Runtime.
func (r *Runtime) Remove(ctx context.Context, peer host.Peer) error {
	if err := r.kill(ctx, peer); err != nil {
		return err
	}
	err := journal.RemoveTree(filepath.Join(peer.Dir, workerDir))
	if errors.Is(err, unix.EROFS) {
		return nil // none of the peer's processes is left, and its files are deleted with its record
	}
	return err
}

// Package host owns the contract between the agent and its runtimes: what a
// runtime is asked to do to one peer, and how it says what it saw. It knows
// nothing of any one runtime, nor of syncing.
package host

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/coder"
)

// Runtime runs peers. It decides nothing, and every call but Start may be repeated.
// An error is the host's fault unless it is a *WorkerError.
type Runtime interface {
	// Check returns nil if the runtime can be used now.
	Check(ctx context.Context) error
	// List returns the ids of the owner's peers that exist outside the state folder.
	List(ctx context.Context, owner Owner) ([]string, error)
	// HasBd reports whether a coder can be given bd.
	HasBd(ctx context.Context) (bool, error)
	// FilesDir returns the folder of a peer's bead file, result file, InputFolder and OutputFolder, as the worker sees it.
	FilesDir(peer Peer) string
	// Create makes the peer, and runs nothing. It may return a *NotYetError.
	Create(ctx context.Context, spec Spec) error
	// PutIn gives a peer that has been created its Folders, which may take long. It may return syscall.ENOSPC.
	PutIn(ctx context.Context, spec Spec) error
	// Start puts the peer's other files in place, calls commit, and only if that succeeds starts it, once.
	// After ErrInDoubt, only Inspect can tell whether it did. It may return an *ExitError.
	Start(ctx context.Context, spec Spec, commit func() error) error
	// Inspect returns the peer's current status. It fails rather than guess.
	Inspect(ctx context.Context, peer Peer) (Status, error)
	// Watch returns when a running peer may have ended. Meanwhile its output reaches its spool.
	Watch(ctx context.Context, peer Peer)
	// OutputMark returns a value that changes whenever a running peer prints, if its Spec has TracksActivity and it is watched.
	OutputMark(ctx context.Context, peer Peer) (string, error)
	// Signal sends its stop signal or SIGKILL to each of the peer's processes. After the first, the peer is running until
	// the last of them has ended, except for those that ignore a SIGINT. A peer that has ended is no error.
	Signal(ctx context.Context, peer Peer, signal syscall.Signal) error
	// Collect completes the spool of a peer that has exited, and reads its result file and its coder's report. It may return ErrGone.
	// With ErrOutputLost the result is still valid.
	Collect(ctx context.Context, peer Peer) (Result, error)
	// TakeOut kills any process that is left of a peer, and then makes the folder's Dir hold what the peer left in it,
	// or at least the selected part. That content is untrusted. It may return ErrGone, ErrNotFolder or ErrTooLarge.
	TakeOut(ctx context.Context, peer Peer, folder Folder, selection Selection) error
	// Remove returns nil only when nothing is left of the peer, whatever state it was in. A folder's Dir is the caller's.
	Remove(ctx context.Context, peer Peer) error
}

// Owner is one agent of one installation. Peers' ids mean nothing without it.
type Owner struct {
	Installation string
	Agent        string
}

// Peer names a peer.
type Peer struct {
	Owner
	ID string
	// Nonce distinguishes it from an earlier peer with the same id, whose leftovers Create must not adopt.
	Nonce string
	// Dir is its folder in the journal. It holds the spool, and whatever the runtime must remember.
	Dir string
}

// The variables that a runtime adds to a worker's environment. A worker's own value of the last two is left as it is,
// since those names were once free.
const (
	EnvURL        = "HEDDLE_URL"
	EnvBeadFile   = "HEDDLE_BEAD_FILE"
	EnvResultFile = "HEDDLE_RESULT_FILE"
	EnvInputDir   = "HEDDLE_INPUT_DIR"
	EnvOutputDir  = "HEDDLE_OUTPUT_DIR"
)

// Spec is all that a runtime needs to make a peer.
type Spec struct {
	Peer
	Worker client.Worker
	// Env holds the worker's variables, its secrets, its token and the variables that identify the peer.
	Env map[string]string
	// Masked names the variables whose values must not leave the host.
	Masked []string
	// URL is the controller's address, as seen from this process.
	URL string
	// BeadFile is nil for a peer that gets none, and can then write no result.
	BeadFile []byte
	// Inputs names the folders in the InputFolder of a peer that has a BeadFile. They are empty unless one of Folders fills them.
	Inputs []string
	// Folders are put in before its start.
	Folders []Folder
	// GPUs are the host's devices that it has to itself. Env already names them.
	GPUs []string
	// Grace is the time from the stop signal to SIGKILL.
	Grace time.Duration
	// TracksActivity is set for a peer whose OutputMark will be asked for.
	TracksActivity bool

	// The rest is for a coder, whose Worker.Command has its program and all of its flags.

	// Task goes on its standard input.
	Task []byte
	// DefaultEnv holds the variables that it gets unless Env or its image sets them.
	DefaultEnv map[string]string
	// WithBd puts bd on its PATH.
	WithBd bool
}

// Tool returns nil unless the worker is a coder.
func (s Spec) Tool() *coder.Tool { return coder.Name(s.Worker.Coder).Tool() }

// StopSignal returns the signal that asks the worker to end.
func (s Spec) StopSignal() syscall.Signal { return StopSignal(coder.Name(s.Worker.Coder)) }

// StopSignal returns the signal that asks the named coder to end, or any other worker if the name is empty.
func StopSignal(name coder.Name) syscall.Signal {
	if tool := name.Tool(); tool != nil {
		return tool.StopSignal
	}
	return syscall.SIGTERM
}

// Secrets returns the values to mask.
func (s Spec) Secrets() []string {
	values := make([]string, len(s.Masked))
	for i, name := range s.Masked {
		values[i] = s.Env[name]
	}
	return values
}

// Phase is how far a peer has come in its runtime.
type Phase int

// The phases.
const (
	Missing Phase = iota
	Created
	Running
	Exited
)

// Status is what a runtime sees of a peer.
type Status struct {
	Phase   Phase
	Address string
	ImageID string // of a container, as the engine resolved it
	Health  string // empty without a health check
	// TaskCutShort means that a coder's standard input may have ended before its task did.
	TaskCutShort bool

	ExitCode    int
	OutOfMemory bool
	// Ran is the time from its start to its exit, or 0 if that is unknown.
	Ran time.Duration
	// Suspect is why an exit 0 may not be a success, as when the host's shutdown caused it.
	Suspect string
	// StorageError says which of the peer's output or result the host failed to keep, and why.
	StorageError string
}

var (
	// ErrGone means that someone else removed the peer.
	ErrGone = errors.New("it was removed from the host")
	// ErrOutputLost means that the spool is incomplete, and that trying again would not help.
	ErrOutputLost = errors.New("some of its output could not be kept")
	// ErrInDoubt means that no reply came, so the call may yet have its effect.
	ErrInDoubt = errors.New("no reply came")
)

// WorkerError means that this worker cannot start here, though others may.
type WorkerError struct{ Cause error }

// WorkerErrorf makes a *WorkerError as fmt.Errorf would.
func WorkerErrorf(format string, args ...any) error {
	return &WorkerError{Cause: fmt.Errorf(format, args...)}
}

func (e *WorkerError) Error() string { return e.Cause.Error() }
func (e *WorkerError) Unwrap() error { return e.Cause }

// NotYetError means that a peer can be created once Await has returned nil.
// The caller lets other peers go first.
type NotYetError struct {
	For   string
	Await func(context.Context) error
}

func (e *NotYetError) Error() string { return "waiting for " + e.For }

// Duration parses one of a worker's duration fields. It returns otherwise if the field is empty.
func Duration(field string, text client.Duration, otherwise time.Duration) (time.Duration, error) {
	if text == "" {
		return otherwise, nil
	}
	length, err := time.ParseDuration(text)
	if err != nil {
		return 0, WorkerErrorf("%s: %w", field, err)
	}
	return length, nil
}

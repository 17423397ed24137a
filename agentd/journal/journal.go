package journal

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/heddle-run/heddle/agentd/gitmirror"
	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/coder"
)

// Record is the durable state of a peer. Each field is written before the action that it describes is taken.
type Record struct {
	// Nonce distinguishes the peer from an earlier one with the same id. It is empty until a controller has sent one.
	Nonce string `json:"nonce,omitempty"`
	// Runtime is set before the peer is created in that runtime.
	Runtime string        `json:"runtime,omitempty"`
	Timeout time.Duration `json:"timeoutNs,omitempty"`
	Grace   time.Duration `json:"graceNs,omitempty"`
	// Coder and IdleTimeout are set with Runtime.
	Coder       coder.Name    `json:"coder,omitempty"`
	IdleTimeout time.Duration `json:"idleTimeoutNs,omitempty"`
	// GPUs is set with Runtime too. The peer holds them until it is removed.
	GPUs []string `json:"gpus,omitempty"`
	// Silence is written now and then while the peer prints nothing.
	Silence Silence `json:"silence,omitzero"`
	// StartedAt is set before the peer is started. Once it is set, the peer is never started again.
	StartedAt time.Time `json:"startedAt,omitzero"`
	// StoppedAt is set before the peer is sent its stop signal.
	StoppedAt time.Time `json:"stoppedAt,omitzero"`
	TimedOut  bool      `json:"timedOut,omitempty"`
	// Idle means that the time-out was IdleTimeout.
	Idle bool `json:"idle,omitempty"`
	// Signalled is set after a coder was sent its stop signal. A second one could make it exit without its report.
	Signalled bool `json:"signalled,omitempty"`
	// End is set before the peer is removed, which destroys the evidence of how it ended.
	End *End `json:"end,omitempty"`
	// Checkout is set before the peer is created with it, and cleared once what the worker left in it is saved.
	Checkout *Checkout `json:"checkout,omitempty"`
	// Output is set before the peer is created, and cleared once what its output folder holds is stored.
	Output *Output `json:"output,omitempty"`
	// Work is set before it is pushed, and cleared once the controller has been told of it.
	Work *client.SavedWork `json:"work,omitempty"`
}

// consistent reports whether a record has all that its next steps depend on, as each that an agent writes has.
func (r Record) consistent() bool {
	switch {
	case !r.StartedAt.IsZero() && (r.Runtime == "" || r.Runtime == AnyRuntime):
		return false
	case r.End == nil:
		return r.Work == nil
	default:
		return r.End.Checkout != nil || r.Checkout == nil && r.Work == nil
	}
}

// Silence is for how long a peer has been seen to print nothing.
type Silence struct {
	// Mark is the runtime's OutputMark during that time.
	Mark   string        `json:"mark,omitempty"`
	Length time.Duration `json:"lengthNs,omitempty"`
}

// Checkout is all that a later agentd needs in order to save what a worker leaves in its checkout.
type Checkout struct {
	Tree gitmirror.Tree `json:"tree"`
	// Path is where a container has it.
	Path string `json:"path,omitempty"`
	// Size is that of the files that a container was given.
	Size host.Size `json:"size,omitzero"`
	// Secrets names the worker's secrets.
	Secrets []string `json:"secrets,omitempty"`
	// Fingerprints are those of its secrets and its token, which can be recognised by them but not read from them.
	Fingerprints string `json:"fingerprints,omitempty"`
}

// Output is all that a later agentd needs in order to store what a worker leaves in its output folder.
type Output struct {
	// Fingerprints are as in Checkout.
	Fingerprints string `json:"fingerprints"`
	// Boot names the boot of the host in which the peer was created, if that is known.
	Boot string `json:"boot,omitempty"`
}

// End is how a peer ended. It is empty for one that was stopped before it started.
type End struct {
	ExitCode *int         `json:"exitCode,omitempty"`
	Fault    client.Fault `json:"fault,omitempty"`
	Error    string       `json:"error,omitempty"`
	Result   host.Result  `json:"result,omitzero"`
	// Ran is as in host.Status.
	Ran time.Duration `json:"ranNs,omitempty"`
	// LackedInputs means that it could not start because of its bead's input files.
	LackedInputs bool `json:"lackedInputs,omitempty"`
	// BeforeStop means that no stop from the controller caused this end.
	BeforeStop bool `json:"beforeStop,omitempty"`
	// Checkout is nil unless the peer got a checkout, or its remote failed to give one.
	Checkout *client.CheckoutReport `json:"checkout,omitempty"`
	// Files is nil unless the peer left something in its output folder.
	Files *client.FilesReport `json:"files,omitempty"`
}

// AnyRuntime is the Runtime of a peer whose record is lost.
const AnyRuntime = "any"

// Lost stands in for a record that should exist and cannot be read.
func Lost(why string) Record {
	return Record{Runtime: AnyRuntime, End: &End{Fault: client.FaultLost, Error: why}}
}

const (
	peerPrefix = "peer-"
	recordFile = "record.json"
)

// Journal is the records of one owner's peers.
type Journal struct {
	folder *Folder
	owner  host.Owner
	dir    string
}

// Journal returns an owner's part of the folder.
func (f *Folder) Journal(owner host.Owner) Journal {
	return Journal{f, owner, filepath.Join(f.dir, "peers", url.QueryEscape(owner.Installation)+"@"+url.QueryEscape(owner.Agent))}
}

// Others returns the folders of peers that belong to another installation or agent id.
func (j Journal) Others() []string {
	var others []string
	owners, _ := os.ReadDir(filepath.Dir(j.dir))
	for _, owner := range owners {
		dir := filepath.Join(filepath.Dir(j.dir), owner.Name())
		if peers, _ := os.ReadDir(dir); dir != j.dir && len(peers) > 0 {
			others = append(others, dir)
		}
	}
	return others
}

// Peer returns the identity by which a runtime knows the peer with this id.
func (j Journal) Peer(id string) host.Peer {
	return host.Peer{Owner: j.owner, ID: id, Dir: filepath.Join(j.dir, peerPrefix+url.QueryEscape(id))}
}

// Load reads every record, by peer id.
func (j Journal) Load() (map[string]Record, error) {
	if err := makeDir(j.dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(j.dir)
	if err != nil {
		return nil, err
	}
	records := map[string]Record{}
	for _, entry := range entries {
		escaped, isPeer := strings.CutPrefix(entry.Name(), peerPrefix)
		id, err := url.QueryUnescape(escaped)
		if !isPeer || err != nil {
			continue
		}
		var record Record
		switch err := Read(filepath.Join(j.Peer(id).Dir, recordFile), &record); {
		case errors.Is(err, fs.ErrNotExist):
			record.Runtime = AnyRuntime // most likely it was being made or forgotten, but nothing proves that
		case err != nil:
			record = Lost("the agent's record of it cannot be read: " + err.Error())
		case !record.consistent():
			record = Lost("the agent's record of it contradicts itself")
		}
		records[id] = record
	}
	return records, nil
}

// Save replaces a peer's record.
func (j Journal) Save(id string, record Record) error {
	leftFiles := record.End != nil && record.Output != nil
	if record.Checkout != nil || record.Coder != "" || leftFiles {
		if err := j.folder.upgrade(); err != nil {
			return err
		}
	}
	dir := j.Peer(id).Dir
	if err := makeDir(dir); err != nil {
		return err
	}
	return Write(filepath.Join(dir, recordFile), record)
}

// Forget deletes a peer's folder.
func (j Journal) Forget(id string) error { return RemoveTree(j.Peer(id).Dir) }

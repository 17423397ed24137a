package placement

import "github.com/heddle-run/heddle/internal/rules/coder"

// Feature is something that an agent says it can do. A worker is placed only on agents that have
// each feature that it uses, so an older agentd never runs a worker with a field ignored.
type Feature string

// The features.
const (
	// BindMounts is for a worker with mounts. A host's operator turns it on.
	BindMounts Feature = "bind-mounts"
	// NoHostNetwork is the one feature that keeps workers away: those that would share the network of the host, or of another container.
	// An agent has it unless its operator allows them. An older agentd has no such setting, and runs them as it always did.
	NoHostNetwork Feature = "no-host-network"
	// ShmSize is for a worker that sets the size of /dev/shm.
	ShmSize Feature = "shm-size"
	// ImmediateStop is for a worker whose stopGrace is 0, which an agent without it takes for the default.
	ImmediateStop Feature = "immediate-stop"
	// Kill is for a peer that a leave may kill, which an agent without it would stop gracefully.
	Kill Feature = "kill"
	// Checkouts is for a worker that starts in a checkout. An agent has it if its host has a git that is new enough.
	Checkouts Feature = "checkouts"
	// IdleTimeout is for a worker that is to be stopped once it has long been silent.
	IdleTimeout Feature = "idle-timeout"
	// Files is for a worker with an upload. An agent that has it also gives a peer its inputs, and keeps what it leaves.
	Files Feature = "files"
)

// Coder is the feature of running the named coder.
func Coder(name string) Feature { return Feature("coder:" + name) }

// BuiltIn lists the features that every agentd of this version has.
func BuiltIn() []string {
	features := []string{string(ImmediateStop), string(Kill), string(IdleTimeout), string(ShmSize), string(Files)}
	for _, name := range coder.Names() {
		features = append(features, string(Coder(string(name))))
	}
	return features
}

// describe names the feature as something that an agent lacks.
func (f Feature) describe() string {
	switch f {
	case BindMounts:
		return "bind mounts turned on"
	case Checkouts:
		return "git 2.38 or later, with an agentd that makes checkouts"
	default:
		return "the feature " + string(f) + ", which a newer agentd has"
	}
}

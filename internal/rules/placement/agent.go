// Package placement owns the choice of an agent for a peer, for beads and runs
// alike, and the reasons when there is none. Values go in and decisions come
// out; it knows no SQL, HTTP or clock.
package placement

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/gpu"
	"github.com/heddle-run/heddle/internal/support/duration"
)

// Agent is a host as placement sees it.
type Agent struct {
	ID      string
	Online  bool
	Enabled bool
	Limit   int
	// Occupied counts its peers that are not removed. The count is stored with the agent, so a pass reads no peers
	// for it, and one guarded update checks the limit.
	Occupied int
	Runtimes []string
	Labels   []string
	Secrets  []string
	Features []string
	// Repositories are those that its git may be used for: see AllowsRepository.
	Repositories []string
	// Capabilities are those that it allows containers: see AllowsCapability.
	Capabilities []string
	// CPUs and Memory are what its container engine has in all, or 0 if it has not said.
	CPUs   int
	Memory int64
	// GPUs are the devices that it gives out. GPUHolders are those of the snapshot, and taking slots does not add to them.
	GPUs       []string
	GPUHolders gpu.Holders
	Health     Health

	devices    devices
	keepsFiles bool // This spares each comparison of two agents a search of their features.
}

// Needs says which agents a worker can run on.
type Needs struct {
	Spec     string // identifies the worker, whose start may have failed on some
	Runtime  string
	AgentID  string
	Labels   []string
	Secrets  []string
	Features []Feature
	// Capabilities and HostNetwork need the consent of the host's owner.
	Capabilities []string
	HostNetwork  bool
	// CPUs and Memory must fit in the host. Unlike GPUs, they are not counted against what other peers have.
	CPUs   float64
	Memory int64
	GPUs   int
	// Project tells one project's claim on GPUs from another's for the same spec. It is "" for a run.
	Project string
	// Repository is the URL that it has a checkout of, or "". Unreachable lists the agents whose git cannot use that now.
	Repository  string
	Unreachable []string
	// Avoid lists agents that it is kept off for as long as another could run it.
	Avoid []string
}

// lacks names the first need that the agent does not meet, or "". Its size is left to fits.
func (a *Agent) lacks(n *Needs) string {
	if n.AgentID != "" && n.AgentID != a.ID {
		return "the id " + n.AgentID
	}
	if !slices.Contains(a.Runtimes, n.Runtime) {
		return "the " + n.Runtime + " runtime"
	}
	for _, label := range n.Labels {
		if !slices.Contains(a.Labels, label) {
			return "the label " + label
		}
	}
	for _, secret := range n.Secrets {
		if !slices.Contains(a.Secrets, secret) {
			return "the secret " + secret
		}
	}
	for _, feature := range n.Features {
		if !slices.Contains(a.Features, string(feature)) {
			return feature.describe()
		}
	}
	if n.Repository != "" && !AllowsRepository(a.Repositories, n.Repository) {
		return n.Repository + " in HEDDLE_AGENT_REPOSITORIES"
	}
	return a.hostLacks(n)
}

// Health is what has gone wrong on an agent lately. It is stored in this form.
type Health struct {
	// Unfit holds the runtimes that the agent says it cannot use, with its reasons.
	Unfit      map[string]string `json:"unfit,omitempty"`
	UnfitSince time.Time         `json:"unfitSince,omitzero"`
	// Faults backs the whole agent off.
	Faults Backoff `json:"faults,omitzero"`
	// Refusals backs off only the workers that could not start here, by spec.
	Refusals map[string]Backoff `json:"refusals,omitempty"`
	// Logins backs off the coders whose login was refused here, by spec.
	Logins map[string]Login `json:"logins,omitempty"`
}

// Login is the refusals of a coder's login, and the project's worker that met the last.
type Login struct {
	Backoff
	ProjectID int64  `json:"projectId"`
	Worker    string `json:"worker"`
}

// Backoff is a streak of failures, and how long to stay away.
type Backoff struct {
	Count int       `json:"count"`
	Until time.Time `json:"until"`
	Cause string    `json:"cause"`
	Since time.Time `json:"since,omitzero"` // the first of the streak
}

// maxRefusals bounds the memory of one agent's refusals; the oldest is forgotten.
const maxRefusals = 64

// failed extends the streak. Peers that were placed together and fail together count once.
func (b Backoff) failed(cause string, first, limit time.Duration, now time.Time) Backoff {
	if b.Until.After(now) {
		return b
	}
	return Backoff{Count: b.Count + 1, Until: now.Add(duration.Backoff(first, limit, b.Count+1)), Cause: cause, Since: cmp.Or(b.Since, now)}
}

// HostFault notes that the agent could start nothing.
func (h *Health) HostFault(cause string, now time.Time) {
	h.Faults = h.Faults.failed(cause, 2*time.Second, time.Minute, now)
}

// Refused notes that a worker could not start on the agent.
func (h *Health) Refused(spec, cause string, now time.Time) {
	h.Refusals = remember(h.Refusals, spec, h.Refusals[spec].failed(cause, 10*time.Second, 10*time.Minute, now))
}

// LoginRefused notes that a coder could not log in on the agent.
// Unlike a rate limit, that concerns only this agent, because each host has its own secrets.
func (h *Health) LoginRefused(spec string, projectID int64, worker, cause string, now time.Time) {
	h.Logins = remember(h.Logins, spec, Login{h.Logins[spec].failed(cause, 30*time.Second, 15*time.Minute, now), projectID, worker})
}

func (b Backoff) end() time.Time { return b.Until }

func remember[B interface{ end() time.Time }](bySpec map[string]B, spec string, b B) map[string]B {
	if bySpec == nil {
		bySpec = map[string]B{}
	}
	bySpec[spec] = b
	if len(bySpec) > maxRefusals {
		delete(bySpec, slices.MinFunc(slices.Collect(maps.Keys(bySpec)), func(a, b string) int { return bySpec[a].end().Compare(bySpec[b].end()) }))
	}
	return bySpec
}

// Started notes that a worker did start on the agent.
func (h *Health) Started(spec string) {
	h.Faults = Backoff{}
	delete(h.Refusals, spec)
}

// Unfitness says which runtimes the agent cannot use, and why; or "".
func (h *Health) Unfitness() string {
	var reasons []string
	for _, runtime := range slices.Sorted(maps.Keys(h.Unfit)) {
		reasons = append(reasons, runtime+" is unusable: "+h.Unfit[runtime])
	}
	return strings.Join(reasons, "; ")
}

// Trouble says why the agent is unfit or backed off as a whole, or "".
func (h *Health) Trouble(now time.Time) string {
	var reasons []string
	if len(h.Unfit) > 0 {
		reasons = append(reasons, h.Unfitness())
	}
	if h.Faults.Until.After(now) {
		reasons = append(reasons, "backed off after a fault: "+h.Faults.Cause)
	}
	return strings.Join(reasons, "; ")
}

func (h *Health) fit(runtime string, now time.Time) bool {
	_, unfit := h.Unfit[runtime]
	return !unfit && !h.Faults.Until.After(now)
}

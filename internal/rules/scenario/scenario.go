// Package scenario owns what a scenario means: how it is written, its limits,
// its seeded draws, and how a run of it moves from phase to phase. It knows no
// SQL, HTTP or clock.
package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/support/duration"
)

// Scenario is a list of phases. It is written and stored in this form.
type Scenario struct {
	Name   string  `json:"name,omitempty"`
	Seed   *int64  `json:"seed,omitempty"`
	Phases []Phase `json:"phases"`
}

// Action is what a phase does.
type Action string

// The actions.
const (
	Join      Action = "join"
	WaitReady Action = "wait-ready"
	WaitExit  Action = "wait-exit"
	Leave     Action = "leave"
	Wait      Action = "wait"
	WaitJobs  Action = "wait-jobs"
	StopAll   Action = "stop-all"
)

// OnError says what a peer that cannot start, fails or is lost does to its run. The empty one is Fail.
type OnError string

// The choices.
const (
	Fail     OnError = "fail"
	Continue OnError = "continue"
)

// Phase is one step of a scenario. Fields are pointers where an omitted value differs from zero.
type Phase struct {
	Action Action `json:"action"`
	Name   string `json:"name,omitempty"`
	Group  string `json:"group,omitempty"`
	Count  *int   `json:"count,omitempty"`

	Repeat      *int               `json:"repeat,omitempty"`
	Parallel    *bool              `json:"parallel,omitempty"`
	Parallelism *int               `json:"parallelism,omitempty"`
	Interval    *Span              `json:"interval,omitempty"`
	Lifetime    *Span              `json:"lifetime,omitempty"`
	Await       *bool              `json:"await,omitempty"`
	Job         string             `json:"job,omitempty"`
	OnError     OnError            `json:"onError,omitempty"`
	Placement   placement.Strategy `json:"placement,omitempty"`
	AgentID     string             `json:"agentId,omitempty"`
	AgentLabels []string           `json:"agentLabels,omitempty"`
	Peer        *peer.Worker       `json:"peer,omitempty"`

	Kill     *bool              `json:"kill,omitempty"`
	Ratio    *float64           `json:"ratio,omitempty"`
	Timeout  *duration.Duration `json:"timeout,omitempty"`
	Duration *Span              `json:"duration,omitempty"`
	Jobs     []string           `json:"jobs,omitempty"`
}

const (
	defaultGroup = "default"
	// defaultTimeout is only for wait-ready. A time-out stops the run's peers, so any default for wait-exit would cut
	// some experiment short.
	defaultTimeout = duration.Duration(5 * time.Minute)
)

func orElse[T any](given *T, fallback T) T {
	if given == nil {
		return fallback
	}
	return *given
}

func (p *Phase) group() string    { return cmp.Or(p.Group, defaultGroup) }
func (p *Phase) count() int       { return orElse(p.Count, 1) }
func (p *Phase) parallel() bool   { return orElse(p.Parallel, false) }
func (p *Phase) kills() bool      { return orElse(p.Kill, false) }
func (p *Phase) background() bool { return !orElse(p.Await, true) }

// awaitsJoin reports whether the phase is not done until an earlier background join is.
func (p *Phase) awaitsJoin(join *Phase) bool {
	switch {
	case join.Job == "":
		return false
	case p.Action == WaitExit:
		return p.group() == join.group()
	default:
		return p.Action == WaitJobs && (len(p.Jobs) == 0 || slices.Contains(p.Jobs, join.Job))
	}
}

// planned is how many peers the phase starts.
func (p *Phase) planned() int {
	if p.Action != Join {
		return 0
	}
	return p.count() * orElse(p.Repeat, 1)
}

// maxStarting is how many of a join's peers may be starting at once. 0 means no limit.
func (p *Phase) maxStarting() int {
	if !p.parallel() {
		return 1
	}
	return orElse(p.Parallelism, 0)
}

// Worker is what a join's peers run, with the join's own placement folded in.
func (p *Phase) Worker() peer.Worker {
	w := *p.Peer
	w.Placement, w.AgentID = cmp.Or(p.Placement, w.Placement), cmp.Or(p.AgentID, w.AgentID)
	w.AgentLabels = slices.Concat(p.AgentLabels, w.AgentLabels)
	return w
}

// needs says which agents can run a join's peers. If a later leave may kill them, the agent must be able to.
// By the time of the leave, it is too late to choose another agent.
func (s *Scenario) needs(join int) placement.Needs {
	worker := s.Phases[join].Worker()
	needs := worker.Needs()
	for i := join + 1; i < len(s.Phases) && s.Phases[i].Action != StopAll; i++ {
		if later := &s.Phases[i]; later.kills() && later.group() == s.Phases[join].group() {
			needs.Features = append(needs.Features, placement.Kill)
			break
		}
	}
	return needs
}

// ActsOn names the group that the phase acts on, or is "" if its action takes none.
func (p *Phase) ActsOn() string {
	if slices.Contains(actionFields[p.Action], "group") {
		return p.group()
	}
	return ""
}

// PhaseTitle names a phase in a message: by its position, its name if it has one, and what it does.
func (s *Scenario) PhaseTitle(i int) string {
	p := &s.Phases[i]
	if p.Name == "" {
		return fmt.Sprintf("phase %d (%s)", i+1, p.Summary())
	}
	return fmt.Sprintf("phase %d %q (%s)", i+1, p.Name, p.Summary())
}

// Redacted returns the scenario without the values of its peers that may be confidential.
func (s *Scenario) Redacted() Scenario {
	shown := *s
	shown.Phases = slices.Clone(s.Phases)
	for i, p := range shown.Phases {
		if p.Peer != nil {
			shown.Phases[i].Peer = new(p.Peer.Redacted())
		}
	}
	return shown
}

// Summary says in a few words what the phase does.
func (p *Phase) Summary() string {
	switch p.Action {
	case Join:
		text := fmt.Sprintf("join %d to %s", p.count(), p.group())
		if repeat := orElse(p.Repeat, 1); repeat > 1 {
			text += fmt.Sprintf(", %d times", repeat)
		}
		if p.background() {
			text += ", as job " + p.Job
		}
		return text
	case WaitReady:
		return fmt.Sprintf("wait until %.4g%% of %s is ready", 100*orElse(p.Ratio, 1), p.group())
	case WaitExit:
		return "wait until all of " + p.group() + " have ended"
	case Leave:
		verb := "remove"
		if p.kills() {
			verb = "kill"
		}
		if p.Count == nil {
			return verb + " all of " + p.group()
		}
		return fmt.Sprintf("%s %d of %s", verb, *p.Count, p.group())
	case Wait:
		return "wait " + p.Duration.String()
	case WaitJobs:
		return "wait for " + cmp.Or(strings.Join(p.Jobs, ", "), "every job")
	default:
		return "stop all peers"
	}
}

// Group is the peers that a scenario's joins start under one name.
type Group struct {
	Name    string
	Planned int
}

// Groups lists the groups in the order of their first joins.
func (s *Scenario) Groups() (groups []Group) {
	for i := range s.Phases {
		p := &s.Phases[i]
		if p.Action == Join && plannedFor(s.Phases[:i], p.group()) == 0 {
			groups = append(groups, Group{p.group(), plannedFor(s.Phases, p.group())})
		}
	}
	return groups
}

// Peers is how many peers the scenario starts in all.
func (s *Scenario) Peers() (total int) {
	for i := range s.Phases {
		total += s.Phases[i].planned()
	}
	return total
}

func plannedFor(phases []Phase, group string) (total int) {
	for i := range phases {
		if phases[i].group() == group {
			total += phases[i].planned()
		}
	}
	return total
}

// generationBefore returns the phases between the last stop-all and phase i.
func (s *Scenario) generationBefore(i int) []Phase {
	start := i
	for start > 0 && s.Phases[start-1].Action != StopAll {
		start--
	}
	return s.Phases[start:i]
}

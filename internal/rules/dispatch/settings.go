// Package dispatch owns a project's settings and the rules that turn ready
// beads into attempts: which may run together, and what an attempt's end does
// to its bead. Values go in and decisions come out; it knows no SQL, HTTP or clock.
package dispatch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/task"
	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/support/duration"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Settings say what runs a project's beads, and how. They are stored in this form.
type Settings struct {
	Prefix         string                 `json:"prefix,omitempty"`
	Workers        map[string]peer.Worker `json:"workers,omitempty"`
	Dispatch       Policy                 `json:"dispatch"`
	EpicValidation epic.Settings          `json:"epicValidation"`
	Planning       Planning               `json:"planning,omitzero"`
	Repository     *landing.Settings      `json:"repository,omitempty"`
	Budget         usage.Budget           `json:"budget,omitzero"`
	Prices         usage.Prices           `json:"prices,omitempty"`
	Templates      task.Templates         `json:"templates,omitzero"`
}

// Mode says when a free slot is refilled.
type Mode string

// The modes.
const (
	Rolling Mode = "rolling" // at once
	Wave    Mode = "wave"    // when all of the batch has ended
)

// OnLost says what becomes of an attempt on an agent that stays silent.
type OnLost string

// The choices.
const (
	RetryElsewhere OnLost = "retry"
	WaitForAgent   OnLost = "wait"
)

// Policy is the dispatch section of the settings.
type Policy struct {
	Enabled                bool                `json:"enabled"`
	Mode                   Mode                `json:"mode,omitempty"`
	Width                  int                 `json:"width,omitempty"` // 0: the fleet is the bound
	MaxAttempts            int                 `json:"maxAttempts,omitempty"`
	RetryDelay             *duration.Duration  `json:"retryDelay,omitempty"`
	OnLost                 OnLost              `json:"onLost,omitempty"`
	PauseAfterFailures     *int                `json:"pauseAfterFailures,omitempty"`
	FollowUps              FollowUpLimits      `json:"followUps,omitzero"`
	Types                  []bead.Type         `json:"types,omitempty"`
	SerialWithoutFootprint bool                `json:"serialWithoutFootprint,omitempty"`
	Areas                  map[string][]string `json:"areas,omitempty"`
	Resources              map[string]int      `json:"resources,omitempty"`
}

// FollowUpLimits bound what workers may file from one bead that a person filed.
type FollowUpLimits struct {
	Depth *int `json:"depth,omitempty"` // generations
	Total *int `json:"total,omitempty"`
}

// WithDefaults fills in what was left out. Settings are stored that way, so
// that a project keeps its behaviour if a default ever changes.
func (s Settings) WithDefaults() Settings {
	p := &s.Dispatch
	p.Mode = cmp.Or(p.Mode, Rolling)
	p.MaxAttempts = cmp.Or(p.MaxAttempts, 3)
	p.RetryDelay = cmp.Or(p.RetryDelay, new(duration.Duration(5*time.Second)))
	p.OnLost = cmp.Or(p.OnLost, RetryElsewhere)
	p.PauseAfterFailures = cmp.Or(p.PauseAfterFailures, new(5))
	p.FollowUps = p.FollowUps.withDefaults()
	s.EpicValidation = s.EpicValidation.WithDefaults()
	s.Repository = s.Repository.WithDefaults()
	return s
}

// Check refuses what the schema in openapi.yaml cannot.
func (s *Settings) Check() error {
	if s.Prefix != "" {
		if err := problem.CheckName("prefix", s.Prefix); err != nil {
			return problem.Under(err, "prefix")
		}
	}
	for _, name := range s.WorkerNames() {
		worker := s.Workers[name]
		if err := cmp.Or(problem.CheckName("worker", name), worker.Check(s.Repository != nil)); err != nil {
			return problem.Under(err, "workers", name)
		}
		if worker.IsRedacted() {
			return problem.Invalidf("it has the value %s, which stands in for one that only an admin is shown", peer.Hidden).At("workers", name)
		}
		if worker.Placement == placement.SingleAgent {
			return problem.Invalidf("single-agent is for a scenario's joins; pin a worker with agentId").At("workers", name, "placement")
		}
	}
	if err := s.checkRouting(); err != nil {
		return err
	}
	if err := s.Templates.Check(); err != nil {
		return problem.Under(err, "templates")
	}
	if err := s.checkMoney(); err != nil {
		return err
	}
	if err := s.checkRepository(); err != nil {
		return problem.Under(err, "repository")
	}
	if err := s.checkPlanning(); err != nil {
		return err
	}
	if name := s.EpicValidation.Worker; name != "" {
		return problem.Under(s.CheckWorker(name), "epicValidation", "worker")
	}
	return nil
}

// WorkerNames lists the workers in order.
func (s *Settings) WorkerNames() []string { return slices.Sorted(maps.Keys(s.Workers)) }

// UsesGPUs reports whether any of the workers needs one.
func (s *Settings) UsesGPUs() bool {
	return slices.ContainsFunc(s.WorkerNames(), func(name string) bool { return s.Workers[name].GPUs > 0 })
}

// Coders lists, in order, the workers that are coders.
func (s *Settings) Coders() []string {
	return slices.DeleteFunc(s.WorkerNames(), func(name string) bool { return s.Workers[name].Coder == "" })
}

// CheckWorker refuses the name of a worker that the project does not have.
func (s *Settings) CheckWorker(name string) error {
	if _, known := s.Workers[name]; known {
		return nil
	}
	return problem.New(problem.Invalid, "unknown_worker", "there is no worker %q (the project has %s)", name, cmp.Or(problem.Few(s.WorkerNames()), "none"))
}

// NeverDispatched says, as the rest of a sentence about a bead that has no
// children, why no worker would ever get it as it is; or "".
func (s *Settings) NeverDispatched(b *bead.Bead) string {
	external := slices.IndexFunc(b.Edges, func(e bead.Edge) bool { return e.Type.Waits() && bead.External(e.Target) })
	routed := &bead.Tracked{Bead: *b, Routing: s.Routing()}
	switch {
	case b.Type == bead.Epic:
		return "is an epic with no open children, so nothing is dispatched for it"
	case !routed.Workable():
		return routed.Unworkable()
	case b.Status == bead.Open && b.Assignee != "":
		return "is assigned to " + b.Assignee + ", so it is not dispatched"
	case external >= 0:
		return "depends on " + b.Edges[external].Target + ", which is outside this project, so it is not dispatched"
	case len(s.Workers) > 0 && s.CheckWorker(b.Worker()) != nil:
		return "is not dispatched: " + s.CheckWorker(b.Worker()).Error()
	}
	return ""
}

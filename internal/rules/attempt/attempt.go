// Package attempt owns the kinds of attempt: when a bead wants one, how it is limited, how its
// result is read and what its end does. Each kind is one file. The package knows nothing of placement, SQL, HTTP or the clock.
package attempt

import (
	"slices"
	"strconv"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/landing"
)

// Kind names what an attempt is for. It is stored with the queue's entry, and then with the peer.
type Kind string

// Rules are what the queue, the pass, settling and the explanations know of a kind.
type Rules struct {
	// Noun names an attempt in its bead's history.
	Noun string
	// IsWork is true of the bead's own work. Such an attempt puts its bead in progress, and counts
	// towards its project's width, its project's run of failures and its host's.
	IsWork bool
	// IfBusy, when it is set, limits a project to one such attempt at a time. It is the obstacle for
	// the others, and its detail is a format for the id of the bead that has the turn.
	IfBusy *Obstacle
	// Judges is true of an attempt that judges the bead's change. It has the number of the attempt that made that change.
	// HEDDLE_ATTEMPT therefore counts a worker's tries, with or without a repository.
	Judges bool
	// Exempt is true of an attempt that no budget or rate limit holds, so that work which is paid for can land.
	Exempt bool
	// OnRequest is true of an attempt that a person has just asked for. It starts although its project's dispatch is off, paused or narrowed.
	OnRequest bool
	// ReadOnly, when it is set, is why the attempt's token may not change beads.
	ReadOnly string

	// Request fills in the rank and the rest of what is particular to the kind, and reports whether the bead wants such an attempt.
	// No two kinds may want the same bead. It cannot read texts, metadata or edges, which the query BeadGetOutlines leaves out.
	Request func(t *bead.Tracked, r *Request) bool
	// Worker names the worker that runs a request for the given one, or "" if the project leaves such attempts to people.
	Worker func(s *dispatch.Settings, requested string) string
	// Read reads the result file of an exit 0 into the ending. It returns what the file adds to the graph, or nil for nothing.
	// A kind that has no Read ignores the file.
	Read func(file []byte, ending *dispatch.Ending) (*Filing, error)
	// Refusal begins the cause of an attempt whose result was refused.
	Refusal string
	// End applies an ending to the bead, whose current attempt it is. It must clear the bead's Peer.
	End func(t *bead.Tracked, ending *dispatch.Ending, policy *dispatch.Policy, now time.Time) Outcome
}

// Obstacle is the code and the wording of a reason not to start.
type Obstacle struct{ Code, Detail string }

// Filing is the part of a result that adds beads to the graph, or a question. If the graph refuses any of it, the attempt has failed.
type Filing struct {
	// Beads is about how many it adds, which bounds the work of one transaction.
	Beads int
	Apply func(g Graph, t *bead.Tracked) error
	// Plan takes the place of Apply for a planner's answer, which needs more than the graph to be filed.
	Plan *dispatch.PlanAnswer
}

// Graph is what a result may do to the graph, in the name of the given bead's current attempt.
type Graph interface {
	FileFollowUps(t *bead.Tracked, drafts []bead.Draft) error
	Ask(t *bead.Tracked, question string) error
	ApplyVerdict(t *bead.Tracked, verdict *epic.Verdict) error
}

// Outcome is what an ending did to its bead, for its history.
type Outcome struct {
	Fate    dispatch.Fate
	Comment string // to be added to the bead, or ""
	Events  []Event
	// Verdict is for the merge queue, from an attempt that Judges.
	Verdict *landing.Verdict
}

// Event is a line of a bead's history.
type Event struct {
	Kind, Detail string
	BySystem     bool // Heddle did it, and not the peer
}

// Facts returns what an event says of an attempt of this kind.
func (k Kind) Facts(number int) *event.Facts {
	facts := &event.Facts{Attempt: number}
	if k != Work {
		facts.AttemptKind = string(k)
	}
	return facts
}

var (
	kinds []Kind
	rules = map[Kind]*Rules{}
)

func define(name Kind, r Rules) Kind {
	kinds, rules[name] = append(kinds, name), &r
	return name
}

// Kinds lists every kind.
func Kinds() []Kind { return slices.Clone(kinds) }

// Names lists the kinds whose rules match. A query takes such a list, so that no rule is repeated in SQL.
func Names(match func(*Rules) bool) (names []string) {
	for _, kind := range kinds {
		if match(kind.Rules()) {
			names = append(names, string(kind))
		}
	}
	return names
}

// OnRequestKinds lists the kinds that are OnRequest.
func OnRequestKinds() []string { return Names(func(r *Rules) bool { return r.OnRequest }) }

// Rules gives the kind's rules. A run's peer has no kind, and gets zero rules.
func (k Kind) Rules() *Rules {
	if r := rules[k]; r != nil {
		return r
	}
	return &Rules{}
}

// Name names the attempt with that number in its bead's history. A merge of HEAD is judged before any attempt, under the number 0.
func (k Kind) Name(number int) string {
	if number == 0 {
		return string(k) + " of the merge"
	}
	return k.Rules().Noun + " " + strconv.Itoa(number)
}

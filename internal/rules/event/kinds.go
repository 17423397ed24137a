// Package event owns what can be said of a change: the kinds of event, and the facts that one
// carries beside its words. Values go in and decisions come out; it knows no SQL, HTTP or clock.
package event

import (
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// Kind names what happened, as noun.verb.
type Kind string

// The kinds that code in several packages looks for.
const (
	InboxAdded      Kind = "inbox.added"
	ProjectFinished Kind = "project.finished"
)

// WebhookTest is the kind of the event that tests a webhook. It is never in the feed, so nobody can subscribe to it.
const WebhookTest Kind = "webhook.test"

// kinds holds every kind. A test keeps it equal to the list in openapi.yaml, and to what the code writes.
var kinds = [...]Kind{
	"agent.backed-off", "agent.fit", "agent.forgotten", "agent.offline", "agent.online", "agent.registered", "agent.unfit", "agent.updated",
	"attempt.ended", "attempt.started",
	"bead.answered", "bead.approved", "bead.asked", "bead.canceled", "bead.claimed", "bead.closed", "bead.commented", "bead.conflict",
	"bead.created", "bead.deleted", "bead.failed", "bead.held", "bead.imported", "bead.nudged", "bead.refunded", "bead.released",
	"bead.renamed", "bead.reopened", "bead.unplaceable", "bead.updated", "bead.withdrawn",
	"branch.green", "branch.moved", "branch.red",
	"change.approved", "change.held", "change.landed", "change.queued", "change.rejected", "change.reviewed", "change.submitted",
	"change.tested", "change.withdrawn",
	"dependency.added", "dependency.removed",
	"epic.awaiting", "epic.degraded", "epic.parked", "epic.stale", "epic.verdict",
	InboxAdded,
	"peer.files-noted", "peer.stopped", "peer.unremovable",
	"phase.ended", "phase.started",
	"plan.approved", "plan.failed", "plan.proposed", "plan.rejected", "plan.requested",
	"project.deleted", ProjectFinished, "project.paused", "project.resumed", "project.updated",
	"repository.reachable", "repository.unreachable",
	"run.ended", "run.started", "run.stopped",
	"webhook.added", "webhook.dropped", "webhook.failing", "webhook.recovered", "webhook.removed",
	"worker.held",
}

// Kinds lists every kind, in alphabetical order.
func Kinds() []Kind { return slices.Clone(kinds[:]) }

// ParseKinds returns the named kinds, sorted and each once. A name may be several, with commas between.
// It refuses a kind that does not exist, since a filter with a misspelt one would match nothing and say nothing.
func ParseKinds(names []string) (parsed []Kind, err error) {
	for _, list := range names {
		for name := range strings.SplitSeq(list, ",") {
			kind := Kind(strings.TrimSpace(name))
			if err := kind.Check(); err != nil {
				return nil, err
			}
			if !slices.Contains(parsed, kind) {
				parsed = append(parsed, kind)
			}
		}
	}
	slices.Sort(parsed)
	return parsed, nil
}

// Check refuses a kind that does not exist, and says which was probably meant.
func (k Kind) Check() error {
	if slices.Contains(kinds[:], k) {
		return nil
	}
	const longerThanAnyKind = 60
	typed := Kind(problem.Clean(string(k), longerThanAnyKind))
	distance := func(known Kind) int { return problem.Distance(string(typed), string(known)) }
	nearest := slices.MinFunc(kinds[:], func(a, b Kind) int { return distance(a) - distance(b) })
	if problem.Resembles(string(typed), string(nearest)) {
		return problem.Invalidf("there is no kind of event %q: did you mean %s?", typed, nearest)
	}
	var related []string
	for _, known := range kinds {
		if known.Noun() == typed.Noun() || known.Verb() == string(typed) {
			related = append(related, string(known))
		}
	}
	const mostSuggested = 3
	if len(related) > mostSuggested {
		slices.SortStableFunc(related, func(a, b string) int { return distance(Kind(a)) - distance(Kind(b)) })
		return problem.Invalidf("there is no kind of event %q: the nearest are %s, and openapi.yaml lists them all", typed, strings.Join(related[:mostSuggested], ", "))
	}
	if len(related) > 0 {
		return problem.Invalidf("there is no kind of event %q: did you mean %s?", typed, strings.Join(related, " or "))
	}
	return problem.Invalidf("there is no kind of event %q: a kind is a noun and a verb, such as %s or change.landed, and openapi.yaml lists them all", typed, InboxAdded)
}

// Noun is what the kind is about, such as bead.
func (k Kind) Noun() string {
	noun, _, _ := strings.Cut(string(k), ".")
	return noun
}

// Verb is what happened to it, such as closed.
func (k Kind) Verb() string {
	_, verb, _ := strings.Cut(string(k), ".")
	return verb
}

// OfFleet reports whether events of this kind are about runs or agents.
func (k Kind) OfFleet() bool { return k.Noun() == "run" || k.Noun() == "phase" || k.Noun() == "agent" }

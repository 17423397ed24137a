package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/inbox"
)

// Kind names what a finding is about. A report has at most one finding of each.
type Kind string

// The kinds of finding that keep beads from dispatch for ever.
const (
	Cycle             Kind = "cycle"
	MissingDependency Kind = "missing_dependency"
	Unreadable        Kind = "unreadable"
	UnknownStatus     Kind = "unknown_status"
	Unattended        Kind = "unattended"
	UnknownWorker     Kind = "unknown_worker"
	UndispatchedType  Kind = "undispatched_type"
	NeverCloses       Kind = "never_closes"
	EmptyEpic         Kind = "empty_epic"
)

// The kinds of finding that are advice.
const (
	NoDefaultWorker Kind = "no_default_worker"
	WaitsOutside    Kind = "waits_outside"
	WaitsForPerson  Kind = "waits_for_person"
	NeedsVerdict    Kind = "needs_verdict"
	StaleClaim      Kind = "stale_claim"
	Finished        Kind = "finished"
	Overlap         Kind = "overlap"
	Conflict        Kind = "conflict"
	UnknownArea     Kind = "unknown_area"
	NoAcceptance    Kind = "no_acceptance"
	NoFootprint     Kind = "no_footprint"
)

// Replannable reports whether a replan can fix such a finding, since it is about types, footprints or edges.
func (k Kind) Replannable() bool {
	return slices.Contains([]Kind{UndispatchedType, NeverCloses, EmptyEpic, Conflict, UnknownArea, NoFootprint}, k)
}

// Shown is how many of a finding's beads a summary lists.
const Shown = 5

// Finding is one thing that is wrong, with all the beads that it is wrong with.
type Finding struct {
	Kind Kind `json:"kind"`
	// Never is true if these beads, or work that waits for them, will not be dispatched until the graph is changed, and nobody meant that.
	Never  bool            `json:"never"`
	Detail string          `json:"detail"`
	Beads  []dispatch.Note `json:"beads"` // the most pressing first
	// Waiting counts the other beads in scope that workers would get, and that wait for these.
	Waiting int    `json:"waiting"`
	Advice  string `json:"advice"`
	// Commands are one way to follow the advice, so none undoes another. A word in capitals is for the reader to fill in.
	Commands []string `json:"commands,omitempty"`
}

// BeadIDs lists the ids of the finding's beads.
func (f Finding) BeadIDs() []string {
	ids := make([]string, len(f.Beads))
	for i, n := range f.Beads {
		ids[i] = n.ID
	}
	return ids
}

// String gives the finding as a paragraph, with its first beads and no commands.
func (f Finding) String() string {
	const listed = 20
	var beads []string
	for _, n := range f.Beads[:min(len(f.Beads), listed)] {
		beads = append(beads, strings.TrimSpace(n.ID+" "+n.Reason))
	}
	if len(f.Beads) > listed {
		beads = append(beads, fmt.Sprintf("and %d more", len(f.Beads)-listed))
	}
	return f.Detail + ": " + strings.Join(beads, "; ") + ". " + f.Advice
}

// gather starts a finding from the verdicts on its beads. Those that work waits for come first.
func (a *auditor) gather(kind Kind, beads []*bead.Tracked) Finding {
	f := Finding{Kind: kind}
	for _, awaited := range []bool{true, false} {
		for _, t := range beads {
			if a.awaited[t.ID] == awaited {
				f.Beads = append(f.Beads, note(t, a.verdictOf(t, kind).reason))
			}
		}
	}
	return f
}

// countWork counts the work in scope that is in the set.
func (a *auditor) countWork(set map[string]bool) (n int) {
	for _, t := range a.work {
		if set[t.ID] {
			n++
		}
	}
	return n
}

// shown lists the ids of the beads that a summary lists.
func (f Finding) shown() []string {
	return Finding{Beads: f.Beads[:min(len(f.Beads), Shown)]}.BeadIDs()
}

// command writes a heddle command. The verb may be several words.
func (a *auditor) command(verb string, args []string, flags ...string) string {
	if a.Project != "" {
		flags = append(flags, "--project", a.Project)
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) { // An imported id may look like a flag.
		return inbox.Command(slices.Concat(strings.Fields(verb), flags, []string{"--"}, args)...)
	}
	return inbox.Command(slices.Concat(strings.Fields(verb), args, flags)...)
}

// updateAll writes a command that updates all of a finding's beads. If they are more than are shown, it takes their ids from another audit.
func (a *auditor) updateAll(f *Finding, flags ...string) string {
	if len(f.Beads) <= Shown || !a.repeatable {
		return a.command("update", f.shown(), flags...)
	}
	var scope []string
	if a.Epic != "" {
		scope = []string{a.Epic}
	}
	return fmt.Sprintf(`%s | jq -r '.findings[] | select(.kind == %q).beads[].id | @sh' | xargs %s --`,
		a.command("audit", scope, "--json"), f.Kind, a.command("update", nil, flags...))
}

// count puts a number before the words that agree with it.
func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

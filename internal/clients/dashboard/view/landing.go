package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/landing"
)

// changeStatus is how a change's state is shown. It copes with states that it does not know.
func changeStatus(state string) status {
	switch landing.State(state) {
	case landing.Saving, landing.Testing:
		return status{running, plain(state)}
	case landing.Reviewing:
		return status{running, "In review"}
	case landing.AwaitingApproval:
		return status{warning, plain(state)}
	case landing.Queued:
		return status{ready, plain(state)}
	case landing.Passed, landing.Landed:
		return status{done, plain(state)}
	case landing.Rejected:
		return status{failed, "Sent back"}
	default:
		return status{halted, plain(state)}
	}
}

func changeRunStatus(r client.ChangeRun) status {
	switch landing.Result(r.Result) {
	case landing.Running:
		return status{running, "Running"}
	case landing.Pass:
		return status{done, "Passed"}
	case landing.Fail:
		return status{failed, "Failed"}
	default:
		return status{halted, "No verdict"}
	}
}

func changeRunName(r client.ChangeRun) string {
	if landing.CheckKind(r.Kind) == landing.Baseline {
		return "Gate without it"
	}
	return plain(r.Kind)
}

func awaitsApproval(state string) bool { return landing.State(state) == landing.AwaitingApproval }

// QueueData is all that a project's queue page shows. Landed and SentBack are newest first.
type QueueData struct {
	Project          client.Project
	Branch           client.Branch
	Landed, SentBack []client.Change
	Peers            []client.Peer // These hold slots.
}

// inQueue returns the changes that have a place in the queue, in order.
func (q QueueData) inQueue() []client.Change {
	return slices.DeleteFunc(slices.Clone(q.Branch.Queue), func(c client.Change) bool { return c.Position == 0 })
}

// inState returns the changes on their way that are in a state.
func (q QueueData) inState(state landing.State) []client.Change {
	return slices.DeleteFunc(slices.Clone(q.Branch.Queue), func(c client.Change) bool { return landing.State(c.State) != state })
}

// isRunning reports whether a review or a gate of the change is under way.
func isRunning(c client.Change) bool {
	return len(c.Runs) > 0 && landing.Result(c.Runs[len(c.Runs)-1].Result) == landing.Running
}

// queuedStatus tells a change whose gate has yet to get a slot from one that is being tested.
func queuedStatus(c client.Change) status {
	if landing.State(c.State) == landing.Testing && !isRunning(c) {
		return status{ready, "Waiting"}
	}
	return changeStatus(c.State)
}

func (q QueueData) gatesRunning() int {
	return len(slices.DeleteFunc(q.inQueue(), func(c client.Change) bool { return !isRunning(c) }))
}

// latestRuns returns the runs that a row of the queue has room for. It leaves out those with no verdict, since every
// failure ahead of a change leaves it one.
func latestRuns(c client.Change) []client.ChangeRun {
	const room = 3
	runs := slices.DeleteFunc(slices.Clone(c.Runs), func(r client.ChangeRun) bool { return landing.Result(r.Result) == landing.NoVerdict })
	return runs[max(0, len(runs)-room):]
}

// whereRunning says where and for how long a run has been running, if it is.
func (q QueueData) whereRunning(r client.ChangeRun) string {
	for _, p := range q.Peers {
		if p.ID == r.PeerID && p.Outcome == "" {
			return dotted(p.AgentID, peerTook(p), lastPrinted(p))
		}
	}
	return ""
}

// distance compares the branch with the remote's HEAD.
func distance(b client.Branch) string {
	switch head := cmp.Or(b.Head, "HEAD"); { // A detached HEAD has no name.
	case b.FetchedAt.IsZero():
		return "No host has fetched it yet"
	case !b.Exists:
		return "The first landing makes it from " + head
	case b.Name == b.Head:
		return "The remote's default branch"
	case b.Ahead == 0 && b.Behind == 0 && b.Head == "": // The remote may have no HEAD at all.
		return "At " + landing.Short(b.Tip)
	case b.Ahead == 0 && b.Behind == 0:
		return "Level with " + head
	case b.Behind == 0:
		return Counted(b.Ahead, "commit") + " ahead of " + head
	case b.Ahead == 0:
		return Counted(b.Behind, "commit") + " behind " + head
	default:
		return Counted(b.Ahead, "commit") + " ahead of " + head + ", " + number(b.Behind) + " behind"
	}
}

// maxLineLength is how many characters of a line of a diff are shown.
const maxLineLength = 1000

// visible spells out the characters of a path or of a line of code that would hide or reorder their neighbours, and
// cuts a very long line short.
func visible(text string) string {
	var out strings.Builder
	length := 0
	for i, r := range text {
		switch {
		case length == maxLineLength:
			return out.String() + "… and " + Counted(len(text)-i, "more byte")
		case r == '\r':
			out.WriteRune('␍')
		case r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&out, "<%U>", r)
		default:
			out.WriteRune(r)
		}
		length++
	}
	return out.String()
}

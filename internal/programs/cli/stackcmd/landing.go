package stackcmd

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/identity"
	"github.com/heddle-run/heddle/internal/rules/landing"
)

// readQueue tells the panel where each change is. A pipe has a line for each move, and needs none of this.
func (w *watch) readQueue(ctx context.Context) error {
	if w.progress.Landing == 0 || w.display.size == nil || w.display.silent {
		w.display.queue = nil
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	branch, err := w.run.readBranch(ctx)
	if branch != nil {
		w.display.queue = branch.Queue
	}
	return err
}

// readBranch returns nil for a project with no repository.
func (p *projectRun) readBranch(ctx context.Context) (*client.Branch, error) {
	reply, err := p.api.GetBranchWithResponse(ctx, p.name)
	if client.Code(err) == "no_repository" {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return reply.JSON200, nil
}

// shortStates rename the states that do not fit their column.
var shortStates = map[landing.State]string{landing.Reviewing: "review", landing.AwaitingApproval: "held"}

// changeRow shows a change on its way, with the host of the peer that is judging it.
func (d *display) changeRow(c client.Change, running []client.RunningAttempt, now time.Time) console.Safe {
	place := beadview.QueuePosition(c)
	for _, a := range running {
		if a.BeadID == c.BeadID && tracker.JudgesChange(a.Kind) {
			place = strings.TrimSpace(place + " on " + a.AgentID + lastPrinted(a, now))
			break
		}
	}
	return d.row(now.Sub(c.UpdatedAt), cmp.Or(shortStates[landing.State(c.State)], c.State), c.BeadID, place, c.Title)
}

// repeatsLanding reports whether an event is a close that says no more than its bead's landing did.
func (d *display) repeatsLanding(event client.Event) bool {
	switch said, landed := d.landed[event.BeadID]; event.Kind {
	case "change.landed":
		d.landed[event.BeadID] = event.Detail
	case "bead.closed":
		delete(d.landed, event.BeadID)
		return landed && said == event.Detail
	}
	return false
}

// addFailedGate adds the gate that sent the last attempt's change back, since the worker's own log then shows no fault.
func (p *projectRun) addFailedGate(ctx context.Context, f *failure) error {
	reply, err := p.api.ListChangesWithResponse(ctx, p.name, &client.ListChangesParams{Bead: &f.ID, NewestFirst: new(true), Limit: new(1)})
	if err != nil {
		return err
	}
	for _, change := range reply.JSON200.Items {
		if run := tracker.LastRun(change, landing.Gate); change.PeerID == f.Peer.ID && run != nil && run.Result == string(landing.Fail) {
			f.GatePeerID = run.PeerID
			f.GateLogTail, err = p.logTail(ctx, run.PeerID)
		}
	}
	return err
}

// branchSteps says where the code is, and how it gets to the remote's HEAD. project is the flag that commands need, if any.
func branchSteps(b *client.Branch, project string) (steps []string) {
	if b == nil || !b.Exists {
		return nil
	}
	steps = append(steps, fmt.Sprintf("The code is on the branch %s, %s", beadview.BranchName(*b), beadview.Distance(*b)))
	switch _, isFolder := identity.LocalPath(b.URL); {
	case b.Ahead == 0:
	case b.Head == "":
		steps = append(steps, fmt.Sprintf("To take it, merge %s into a branch of yours", b.Name))
	case isFolder && strings.HasSuffix(b.URL, ".git"): // By custom it is bare, so nobody works in it.
		steps = append(steps, fmt.Sprintf("To take it, fetch %s from there, and merge it into %s", b.Name, b.Head))
	case isFolder:
		steps = append(steps, fmt.Sprintf("To take it, merge %s into %s there", b.Name, b.Head))
	default:
		steps = append(steps, fmt.Sprintf("To take it, open a pull request from %s into %s", b.Name, b.Head))
	}
	if beadview.NeedsCatchUp(*b) {
		steps = append(steps, fmt.Sprintf("To merge %s into it: heddle catch-up%s, then run again", beadview.HeadName(*b), project))
	}
	return steps
}

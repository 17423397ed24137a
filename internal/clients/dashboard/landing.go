package dashboard

import (
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/diff"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
	"github.com/heddle-run/heddle/internal/rules/landing"
)

// How much of each list, and of a diff, the pages about landing show.
const (
	landedShown      = 4
	sentBackShown    = 5
	changesShown     = 20
	diffLines        = 3000
	diffLinesPerFile = 1000
)

func (v *visit) change() string { return v.PathValue("change") }

func queue(v *visit) (view.Page, error) {
	project, err := loadProject(v)
	if err != nil {
		return view.Page{}, err
	}
	if project.Repository == nil {
		return view.NoQueue(project), nil
	}
	branch, err := v.api.GetBranchWithResponse(v.Context(), v.project())
	if err != nil {
		return view.Page{}, err
	}
	q := view.QueueData{Project: project, Branch: *branch.JSON200}
	q.Landed, err = lastEnded(v, landing.Landed, landedShown)
	if err != nil {
		return view.Page{}, err
	}
	q.SentBack, err = lastEnded(v, landing.Rejected, sentBackShown)
	if err != nil {
		return view.Page{}, err
	}
	holding := client.ListPeersParams{Project: &project.Name, Holding: new(true), Limit: new(client.MaxLimit)}
	q.Peers, err = client.Collect(v.api.Peers(v.Context(), holding), client.MaxLimit)
	return view.Queue(q), err
}

// lastEnded returns the n changes that came to a state last, the latest first. The API lists changes in the order of
// their making, so it looks among the newest.
func lastEnded(v *visit, state landing.State, n int) ([]client.Change, error) {
	const newest = 100
	changes, err := newestChanges(v, client.ListChangesParams{State: new(string(state))}, newest)
	slices.SortStableFunc(changes, func(a, b client.Change) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	return changes[:min(n, len(changes))], err
}

func newestChanges(v *visit, params client.ListChangesParams, limit int) ([]client.Change, error) {
	params.NewestFirst, params.Limit = new(true), &limit
	page, err := v.api.ListChangesWithResponse(v.Context(), v.project(), &params)
	if err != nil {
		return nil, err
	}
	return page.JSON200.Items, nil
}

func fetchBranch(v *visit) (outcome, error) {
	_, err := v.api.FetchBranchWithResponse(v.Context(), v.project())
	return noticef("Asked a host to fetch"), err
}

func catchUpBranch(v *visit) (outcome, error) {
	chore, err := v.api.CatchUpBranchWithResponse(v.Context(), v.project())
	if err != nil {
		return outcome{}, err
	}
	return noticef("The merge is %s", chore.JSON200.ID), nil
}

func loadChange(v *visit) (client.Change, error) {
	found, err := v.api.GetChangeWithResponse(v.Context(), v.project(), v.change())
	if err != nil {
		return client.Change{}, err
	}
	return *found.JSON200, nil
}

func showChange(v *visit) (view.Page, error) {
	change, err := loadChange(v)
	if err != nil {
		return view.Page{}, err
	}
	owner, err := v.api.GetBeadWithResponse(v.Context(), v.project(), change.BeadID)
	if err != nil && client.Code(err) != "bead_not_found" {
		return view.Page{}, err
	}
	c := view.ChangeData{Project: v.project(), Change: change}
	if err == nil {
		c.CurrentID = owner.JSON200.ChangeID
	}
	c.Log, err = loadRunLog(v, change.Runs)
	if err != nil {
		return view.Page{}, err
	}
	if v.scripted() { // A diff never changes, so a live update leaves the page's own in place.
		return view.Change(c), nil
	}
	text, err := v.api.GetChangeDiffWithResponse(v.Context(), v.project(), change.ID)
	if err != nil {
		return view.Page{}, err
	}
	c.Diff = diff.Select(diff.Parse(string(text.Body), diffLinesPerFile), change.Protected, diffLines)
	return view.Change(c), nil
}

// loadRunLog reads the log of the run that was asked for, else of the latest that says something about the change. It
// is nil if there is none, or if that peer has been pruned.
func loadRunLog(v *visit, runs []client.ChangeRun) (*view.Log, error) {
	var id string
	for _, run := range runs {
		if run.PeerID == v.text("peer") {
			id = run.PeerID
			break
		}
		if landing.CheckKind(run.Kind) != landing.Baseline || landing.Result(run.Result) != landing.Pass {
			id = run.PeerID
		}
	}
	if id == "" {
		return nil, nil
	}
	p, err := v.api.GetPeerWithResponse(v.Context(), id)
	if client.Code(err) == "peer_not_found" {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	log, err := loadLog(v, *p.JSON200)
	return &log, err
}

func rawDiff(w http.ResponseWriter, v *visit) error {
	text, err := v.api.GetChangeDiffWithResponse(v.Context(), v.project(), v.change())
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write(text.Body) // fails only if the browser has gone
	return nil
}

func rejectChangeDialog(v *visit) (templ.Component, error) {
	change, err := loadChange(v)
	return view.RejectChange(v.project(), change), err
}

func approveChange(v *visit) (outcome, error) {
	_, err := v.api.ApproveChangeWithResponse(v.Context(), v.project(), v.change())
	return noticef("Approved change %s", v.change()), err
}

func rejectChange(v *visit) (outcome, error) {
	if v.text("reason") == "" {
		return outcome{}, errNoReason
	}
	_, err := v.api.RejectChangeWithResponse(v.Context(), v.project(), v.change(), client.Rejection{Reason: v.text("reason")})
	return noticef("Sent change %s back", v.change()), atField("reason", err)
}

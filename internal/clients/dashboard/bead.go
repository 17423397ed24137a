package dashboard

import (
	"iter"
	"slices"

	"github.com/a-h/templ"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
	"github.com/heddle-run/heddle/internal/rules/event"
)

// How much of each list a bead's page shows.
const (
	edgesShown    = 100
	attemptsShown = 20
	eventsShown   = 50
	commentsShown = 100
)

func loadBead(v *visit) (client.Bead, error) {
	found, err := v.api.GetBeadWithResponse(v.Context(), v.project(), v.bead())
	if err != nil {
		return client.Bead{}, err
	}
	return *found.JSON200, nil
}

func showBead(v *visit) (view.Page, error) {
	ctx, project, id := v.Context(), v.project(), v.bead()
	found, err := loadBead(v)
	if err != nil {
		return view.Page{}, err
	}
	b := view.BeadData{Project: project, Bead: found}
	b.Usage, err = loadUsage(v, client.GetUsageParams{Bead: &b.ID})
	if err != nil {
		return view.Page{}, err
	}
	if err := loadRelations(v, &b); err != nil {
		return view.Page{}, err
	}
	if err := loadBeadResults(v, &b); err != nil {
		return view.Page{}, err
	}
	b.Files, err = loadBeadFiles(v, found, nil, filesOnCard)
	if err != nil {
		return view.Page{}, err
	}
	all := new(client.MaxLimit)
	b.History, err = last(v.api.Events(ctx, client.ListEventsParams{Project: &project, Bead: &id, Limit: all}), eventsShown)
	if err != nil {
		return view.Page{}, err
	}
	// The event that caused an item of the inbox has said the same.
	b.History = slices.DeleteFunc(b.History, func(e client.Event) bool { return event.Kind(e.Kind) == event.InboxAdded })
	b.Comments, err = last(v.api.Comments(ctx, project, id, client.ListCommentsParams{Limit: all}), commentsShown)
	if err != nil {
		return view.Page{}, err
	}
	b.Changes, err = newestChanges(v, client.ListChangesParams{Bead: &b.ID}, changesShown)
	if err != nil {
		return view.Page{}, err
	}
	b.Peers, err = last(v.api.Peers(ctx, client.ListPeersParams{Project: &project, Bead: &id, Limit: all}), attemptsShown)
	if err != nil {
		return view.Page{}, err
	}
	for _, p := range b.Peers { // the one asked for, else the latest
		b.Log.Peer = p
		if p.ID == v.text("peer") {
			break
		}
	}
	if len(b.Peers) > 0 {
		b.Log, err = loadLog(v, b.Log.Peer)
	}
	if err == nil && isPlan(found) {
		return showPlan(v, b)
	}
	return view.Bead(b), err
}

// loadRelations reads a bead's neighbours, its obstacles and, for an epic, its progress.
func loadRelations(v *visit, b *view.BeadData) error {
	near, err := v.api.GetGraphWithResponse(v.Context(), b.Project, &client.GetGraphParams{Around: &b.ID, Depth: new(1), Limit: new(edgesShown)})
	if err != nil {
		return err
	}
	b.Near = *near.JSON200
	if b.Type == "epic" {
		epic, err := v.api.GetEpicWithResponse(v.Context(), b.Project, b.ID)
		if err != nil {
			return err
		}
		b.Epic = epic.JSON200
	}
	why, err := v.api.ExplainBeadWithResponse(v.Context(), b.Project, b.ID)
	if err != nil {
		return err
	}
	b.Obstacles = why.JSON200.Obstacles
	return nil
}

// last keeps the final n items of a list.
func last[T any](list iter.Seq2[T, error], n int) ([]T, error) {
	items, err := client.Collect(list, 0)
	return items[max(0, len(items)-n):], err
}

func showTask(v *visit) (view.Page, error) {
	b, err := loadBead(v)
	if err != nil {
		return view.Page{}, err
	}
	task, err := v.api.PreviewTaskWithResponse(v.Context(), v.project(), v.bead(), &client.PreviewTaskParams{Kind: v.optional("kind")})
	if err != nil {
		return view.Page{}, err
	}
	return view.Task(v.project(), b, *task.JSON200), nil
}

func newBeadDialog(v *visit) (templ.Component, error) {
	return view.NewBead(v.project(), v.text("parent")), nil
}

func beadDialog(v *visit) (templ.Component, error) {
	switch v.PathValue("dialog") {
	case "close":
		return view.CloseBead(v.project(), v.bead()), nil
	case "cancel":
		return view.CancelBead(v.project(), v.bead()), nil
	case "reject":
		return rejectDialog(v)
	case "retry-clean":
		return view.RetryClean(v.project(), v.bead()), nil
	case "answer":
		b, err := loadBead(v)
		return view.AnswerBead(v.project(), b), err
	case "edit":
		b, err := loadBead(v)
		return view.EditBead(v.project(), b), err
	case "nudge":
		return view.NudgeBead(v.project(), v.bead()), nil
	case "verdict":
		return view.Verdict(v.project(), v.bead()), nil
	}
	return nil, errNoPage
}

func createBead(v *visit) (outcome, error) {
	created, err := v.api.CreateBeadWithResponse(v.Context(), v.project(), &client.CreateBeadParams{IdempotencyKey: v.key()}, client.NewBead{
		Title: v.text("title"), Description: v.text("description"), Type: v.text("type"), Priority: new(v.number("priority", 2, 0, 4)),
		Labels: v.list("labels"), Parent: v.text("parent"), DependsOn: split(v.text("dependsOn"), ", "),
	})
	if err != nil {
		return outcome{}, err
	}
	return outcome{Location: view.BeadPath(v.project(), created.JSON201.ID)}, nil
}

func closeBead(v *visit) (outcome, error) {
	_, err := v.api.CloseBeadWithResponse(v.Context(), v.project(), v.bead(), client.CloseRequest{Reason: v.text("reason"), Force: v.text("force") != ""})
	return noticef("Closed %s", v.bead()), err
}

func reopenBead(v *visit) (outcome, error) {
	_, err := v.api.ReopenBeadWithResponse(v.Context(), v.project(), v.bead(), nil, client.Reason{})
	return noticef("Reopened %s", v.bead()), err
}

func retryBead(v *visit) (outcome, error) {
	_, err := v.api.RetryBeadWithResponse(v.Context(), v.project(), v.bead())
	return noticef("Retrying %s", v.bead()), err
}

func retryBeadClean(v *visit) (outcome, error) {
	_, err := v.api.RetryBeadCleanWithResponse(v.Context(), v.project(), v.bead())
	return noticef("Retrying %s from the branch's tip", v.bead()), err
}

func cancelBead(v *visit) (outcome, error) {
	_, err := v.api.CancelBeadWithResponse(v.Context(), v.project(), v.bead(), client.Reason{Reason: v.text("reason")})
	return noticef("Canceled %s", v.bead()), err
}

func nudgeBead(v *visit) (outcome, error) {
	if v.text("message") == "" {
		return outcome{}, invalid("message", "Write something first.")
	}
	_, err := v.api.NudgeBeadWithResponse(v.Context(), v.project(), v.bead(), &client.NudgeBeadParams{IdempotencyKey: v.key()}, client.Message{Text: v.text("message")})
	return noticef("%s starts again with your message", v.bead()), atField("message", err)
}

func addComment(v *visit) (outcome, error) {
	if v.text("text") == "" {
		return outcome{}, invalid("text", "Write something first.")
	}
	_, err := v.api.AddCommentWithResponse(v.Context(), v.project(), v.bead(), &client.AddCommentParams{IdempotencyKey: v.key()}, client.NewComment{Text: v.text("text")})
	return outcome{}, atField("text", err)
}

func postVerdict(v *visit) (outcome, error) {
	verdict := client.Verdict{Met: v.text("met") == "yes", Summary: v.text("summary")}
	if !verdict.Met {
		for _, title := range split(v.text("gaps"), "\n") {
			verdict.Gaps = append(verdict.Gaps, client.Gap{Title: title})
		}
	}
	_, err := v.api.PostVerdictWithResponse(v.Context(), v.project(), v.bead(), &client.PostVerdictParams{IdempotencyKey: v.key()}, verdict)
	return noticef("Verdict on %s recorded", v.bead()), err
}

func validateEpic(v *visit) (outcome, error) {
	_, err := v.api.ValidateEpicWithResponse(v.Context(), v.project(), v.bead())
	return noticef("%s gets another round", v.bead()), err
}

package dashboard

import (
	"net/http"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
)

// How many items of the inbox a page shows.
const (
	inboxOnOverview = 5
	inboxPerPage    = 50
)

func loadInbox(v *visit, params client.ListInboxParams) (client.InboxPage, error) {
	page, err := v.api.ListInboxWithResponse(v.Context(), &params)
	if err != nil {
		return client.InboxPage{}, err
	}
	return *page.JSON200, nil
}

// inboxParams asks for a project's items, or for all that the viewer may see.
func inboxParams(v *visit, project *string, limit int) client.ListInboxParams {
	if project == nil && v.caller.Project != "" {
		return client.ListInboxParams{Project: &v.caller.Project, WithAgents: new(true), Limit: &limit}
	}
	return client.ListInboxParams{Project: project, Limit: &limit}
}

func inbox(v *visit) (view.Page, error) {
	params := inboxParams(v, v.optional("project"), inboxPerPage)
	params.After = v.optional("after")
	page, err := loadInbox(v, params)
	return view.Inbox(page), err
}

func dismissItem(v *visit) (outcome, error) {
	_, err := v.api.DismissInboxWithResponse(v.Context(), client.DismissRequest{Ids: []string{v.FormValue("id")}})
	return noticef("Dismissed"), err
}

func approveBead(v *visit) (outcome, error) {
	if err := refuseUnseenChange(v); err != nil {
		return outcome{}, err
	}
	approved, err := v.api.ApproveBeadWithResponse(v.Context(), v.project(), v.bead())
	if err == nil && isPlan(*approved.JSON200) && approved.JSON200.CloseReason != "" { // A replan may have left some beads alone.
		return noticef("Approved %s (%s)", v.bead(), approved.JSON200.CloseReason), nil
	}
	return noticef("Approved %s", v.bead()), err
}

var errNoReason = invalid("reason", "Say why.")

func rejectBead(v *visit) (outcome, error) {
	if v.text("reason") == "" {
		return outcome{}, errNoReason
	}
	if err := refuseUnseenChange(v); err != nil {
		return outcome{}, err
	}
	_, err := v.api.RejectBeadWithResponse(v.Context(), v.project(), v.bead(), client.Rejection{Reason: v.text("reason")})
	return noticef("Rejected %s", v.bead()), atField("reason", err)
}

// refuseUnseenChange stops a held bead's button, on a page that is out of date, from deciding on a change that the bead has
// made since. The person has not seen that change.
func refuseUnseenChange(v *visit) error {
	found, err := v.api.GetBeadWithResponse(v.Context(), v.project(), v.bead())
	if err != nil || found.JSON200.ChangeID == "" {
		return err
	}
	detail := v.bead() + " now has change " + found.JSON200.ChangeID + ": decide on that change's page"
	return &client.Problem{Status: http.StatusConflict, Code: "not_held", Detail: detail}
}

func answerBead(v *visit) (outcome, error) {
	if v.text("answer") == "" {
		return outcome{}, invalid("answer", "Write something first.")
	}
	_, err := v.api.AnswerQuestionWithResponse(v.Context(), v.project(), v.bead(), &client.AnswerQuestionParams{IdempotencyKey: v.key()}, client.Message{Text: v.text("answer")})
	return noticef("Answered %s", v.bead()), atField("answer", err)
}

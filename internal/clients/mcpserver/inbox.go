package mcpserver

import (
	"context"
	"fmt"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

type inboxArgs struct {
	All bool `json:"all,omitempty" jsonschema:"Also list the items of other projects and of runs, which only their commands resolve"`
	paging
}

type item struct {
	Kind      string    `json:"kind"`
	Project   string    `json:"project,omitempty"`
	BeadID    string    `json:"beadId,omitempty"`
	Change    string    `json:"change,omitempty"`
	AgentID   string    `json:"agentId,omitempty"`
	RunID     string    `json:"runId,omitempty"`
	Title     string    `json:"title,omitempty"`
	Detail    string    `json:"detail,omitempty"`
	Since     time.Time `json:"since"`
	HoldsWork bool      `json:"holdsWork,omitempty"`
	Commands  []string  `json:"commands,omitempty"`
}

// itemOf leaves out the ids of another project's item, which a tool would take for this project's.
func itemOf(i client.InboxItem, project string) item {
	short := item{
		Kind: i.Kind, AgentID: i.AgentID, RunID: i.RunID, Title: clip(i.Title, maxTitle), Detail: clip(i.Detail, maxText),
		Since: i.Since.Truncate(time.Second), HoldsWork: i.HoldsWork, Commands: tracker.Commands(i),
	}
	if i.Project == project {
		short.BeadID, short.Change = i.BeadID, i.ChangeID
	} else {
		short.Project = i.Project
	}
	return short
}

type inboxReply struct {
	listing[item]
	Elsewhere string `json:"elsewhere,omitempty"`
}

func inbox(ctx context.Context, p tracker.Project, args inboxArgs) (reply inboxReply, err error) {
	count := func(params client.ListInboxParams) (int, error) {
		params.Limit = new(1)
		first, err := p.API.ListInboxWithResponse(ctx, &params)
		if err != nil {
			return 0, err
		}
		return first.JSON200.Total, nil
	}
	params := client.ListInboxParams{Limit: args.pageSize()}
	everywhere := args.All || p.Name == ""
	if !everywhere {
		params.Project, params.WithAgents = &p.Name, new(true)
	}
	brief := func(i client.InboxItem) item { return itemOf(i, p.Name) }
	reply.listing, err = take(p.API.Inbox(ctx, params), args.paging, brief, func() (int, error) { return count(params) })
	if err != nil || everywhere {
		return reply, err
	}
	all, err := count(client.ListInboxParams{})
	if all > reply.Total {
		reply.Elsewhere = fmt.Sprintf("%d about other projects or runs: call again with all", all-reply.Total)
	}
	return reply, err
}

type answerArgs struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

func answer(ctx context.Context, p tracker.Project, args answerArgs) (outcome, error) {
	b, err := p.Find(ctx, args.ID)
	if err != nil {
		return outcome{}, err
	}
	return outcomeOfReply(p.API.AnswerQuestionWithResponse(ctx, p.Name, b.ID, nil, client.Message{Text: args.Text}))
}

type approveArgs struct {
	ID     string `json:"id" jsonschema:"The bead's id"`
	Change string `json:"change,omitempty" jsonschema:"The id of the change that was read. With it, the call fails if a later one has taken its place"`
}

func approve(ctx context.Context, p tracker.Project, args approveArgs) (outcome, error) {
	b, err := p.Find(ctx, args.ID)
	if err != nil {
		return outcome{}, err
	}
	d, err := p.Approve(ctx, b, args.Change)
	o := outcomeOfDecision(d)
	switch {
	case !d.ApprovedChange() && b.Hold == nil:
		o.Note = "It did not await approval, so nothing changed."
	case bead.Type(b.Type) == bead.PlanType: // Its reason says what the approval did, and what it left alone.
		o.Note = clip(d.After.CloseReason, maxText)
	}
	return o, err
}

type rejectArgs struct {
	approveArgs
	Reason string `json:"reason"`
}

func reject(ctx context.Context, p tracker.Project, args rejectArgs) (outcome, error) {
	b, err := p.Find(ctx, args.ID)
	if err != nil {
		return outcome{}, err
	}
	d, err := p.Reject(ctx, b, args.Change, args.Reason)
	o := outcomeOfDecision(d)
	if bead.Status(b.Status) == bead.Closed {
		o.Note = "It was closed already, so nothing changed."
	}
	return o, err
}

func retry(ctx context.Context, p tracker.Project, args idArgs) (outcome, error) {
	b, err := p.Find(ctx, args.ID)
	if err != nil {
		return outcome{}, err
	}
	return outcomeOfReply(p.API.RetryBeadWithResponse(ctx, p.Name, b.ID))
}

package api

import (
	"context"
	"io"
	"strconv"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/server/changes"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func (s *Server) ListChanges(ctx context.Context, req ListChangesRequestObject) (ListChangesResponseObject, error) {
	filter := changes.Filter{Bead: req.Params.Bead, States: req.Params.State, NewestFirst: req.Params.NewestFirst}
	page, err := s.Changes.List(ctx, req.Project, filter, paging(req.Params.After, req.Params.Limit))
	return ListChanges200JSONResponse{Items: lists.Map(page.Items, changeOf), Next: orNull(page.Next)}, err
}

func (s *Server) GetChange(ctx context.Context, req GetChangeRequestObject) (GetChangeResponseObject, error) {
	c, err := changeReply(s.Changes.Get(ctx, req.Project, req.Change))
	return GetChange200JSONResponse(c), err
}

func (s *Server) GetChangeDiff(ctx context.Context, req GetChangeDiffRequestObject) (GetChangeDiffResponseObject, error) {
	diff, err := s.Changes.Diff(ctx, req.Project, req.Change)
	return stream{s, ctx, "text/plain; charset=utf-8", func(_ context.Context, w io.Writer) (streamState, error) {
		_, err := w.Write(diff)
		return streamDone, err
	}}, err
}

func (s *Server) ApproveChange(ctx context.Context, req ApproveChangeRequestObject) (ApproveChangeResponseObject, error) {
	c, err := changeReply(s.Changes.ApproveChange(ctx, req.Project, req.Change))
	return ApproveChange200JSONResponse(c), err
}

func (s *Server) RejectChange(ctx context.Context, req RejectChangeRequestObject) (RejectChangeResponseObject, error) {
	c, err := changeReply(s.Changes.RejectChange(ctx, req.Project, req.Change, req.Body.Reason))
	return RejectChange200JSONResponse(c), err
}

func (s *Server) GetBranch(ctx context.Context, req GetBranchRequestObject) (GetBranchResponseObject, error) {
	b, err := branchReply(s.Changes.Branch(ctx, req.Project))
	return GetBranch200JSONResponse(b), err
}

func (s *Server) FetchBranch(ctx context.Context, req FetchBranchRequestObject) (FetchBranchResponseObject, error) {
	b, err := branchReply(s.Changes.Fetch(ctx, req.Project))
	return FetchBranch200JSONResponse(b), err
}

func (s *Server) CatchUpBranch(ctx context.Context, req CatchUpBranchRequestObject) (CatchUpBranchResponseObject, error) {
	b, err := beadReply(s.Changes.CatchUp(ctx, req.Project))
	return CatchUpBranch200JSONResponse{b}, err
}

func (s *Server) GetCheckout(ctx context.Context, _ GetCheckoutRequestObject) (GetCheckoutResponseObject, error) {
	c, err := s.Changes.Checkout(ctx)
	return GetCheckout200JSONResponse{Remote: c.Remote, At: c.At, Resume: c.Resume, SaveRef: c.SaveRef}, err
}

func (s *Server) SaveWork(ctx context.Context, req SaveWorkRequestObject) (SaveWorkResponseObject, error) {
	b := req.Body
	return SaveWork204Response{}, s.Changes.SaveWork(ctx, changes.SavedWork{
		AgentID: req.Agent, PeerID: b.PeerID, Nonce: b.Nonce, URL: b.URL, Work: b.Work, Files: b.Files, Diff: b.Diff, Pushed: b.PushError == "",
	})
}

func (s *Server) StartGitTask(ctx context.Context, req StartGitTaskRequestObject) (StartGitTaskResponseObject, error) {
	instructions, err := s.Changes.StartTask(ctx, req.Agent, req.Task)
	return StartGitTask200JSONResponse(instructions), err
}

func (s *Server) FinishGitTask(ctx context.Context, req FinishGitTaskRequestObject) (FinishGitTaskResponseObject, error) {
	return FinishGitTask204Response{}, s.Changes.FinishTask(ctx, req.Agent, req.Task, *req.Body)
}

func changeReply(c changes.Change, err error) (Change, error) {
	if err != nil {
		return Change{}, err
	}
	return changeOf(c), nil
}

func changeOf(c changes.Change) Change {
	runs := lists.Map(c.AllRuns(), func(r landing.Run) ChangeRun {
		return ChangeRun{PeerID: r.Peer.String(), Kind: string(r.Kind), Commit: r.Commit, Result: string(r.Result)}
	})
	return Change{
		ID: idText(c.ID), BeadID: c.BeadID, Title: c.Bead.Title, State: string(c.State), Detail: c.Detail, Commit: c.Commit(), Base: c.Work.Base,
		Attempt: c.Attempt, PeerID: c.Peer.String(), FileCount: c.FileCount, Files: c.Files, Protected: c.Protected, ApprovedBy: c.ApprovedBy,
		Runs: runs, CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt,
	}
}

// idText gives "" for 0, which is no id.
func idText(id int64) string {
	if id == 0 {
		return ""
	}
	return strconv.FormatInt(id, 10)
}

func branchReply(b changes.Branch, err error) (Branch, error) {
	if err != nil {
		return Branch{}, err
	}
	queue := lists.Map(b.Queue, changeOf)
	for i, c := range b.Queue {
		if c.State.InQueue() {
			queue[i].Position = i + 1
		}
	}
	return Branch{
		URL: b.URL, Name: b.Name, Exists: b.Seen.Exists, Tip: b.Seen.Tip, Head: b.Seen.Head, Ahead: b.Seen.Ahead, Behind: b.Seen.Behind,
		FetchedAt: b.FetchedAt, Stale: b.Stale, Red: b.IsRed(), Queue: queue, Obstacles: db.NotNull(b.Obstacles),
	}, nil
}

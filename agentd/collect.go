package agentd

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"time"

	"github.com/heddle-run/heddle/agentd/gitmirror"
	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/client"
)

// pushTries is how often saved work is pushed before that is left to a git task.
const pushTries = 3

// collect commits what the worker left in its checkout to this host's mirror. It has a limit of its own on concurrency,
// so that it holds up no removal.
func (r *reconciler) collect() error {
	if err := r.session.collections.Acquire(r.session.ctx, 1); err != nil {
		return err
	}
	defer r.session.collections.Release(1)
	var saved gitmirror.Saved
	err := withBudget(r.session.ctx, r.agent.cfg.Limits.Bulk, "it", func(ctx context.Context) (err error) {
		saved, err = r.saveCheckout(ctx, *r.record.Checkout)
		return err
	})
	switch {
	case errors.Is(err, host.ErrGone):
		saved.Refusal = "nothing was saved, because something else removed its container"
	case errors.Is(err, host.ErrTooLarge):
		saved.Refusal = fmt.Sprintf("nothing was saved, because its checkout grew by more than %d files or %d MiB. Add what is generated to .gitignore",
			r.agent.cfg.Limits.Growth.Entries, r.agent.cfg.Limits.Growth.Bytes>>20)
	case err != nil:
		return fmt.Errorf("saving its work: %w", err)
	}
	r.recordSaved(saved)
	return nil
}

func (r *reconciler) saveCheckout(ctx context.Context, checkout journal.Checkout) (gitmirror.Saved, error) {
	folder := checkoutFolder(r.peer.identity, checkout.Path)
	err := r.takeOut(ctx, checkout, folder, keepWorkerFiles)
	if errors.Is(err, host.ErrTooLarge) {
		err = r.takeOutUnignored(ctx, checkout, folder)
	}
	if err != nil {
		return gitmirror.Saved{}, err
	}
	if r.secrets == nil {
		return saveAdopted(ctx, r.agent.mirrors, checkout, folder.Dir)
	}
	return r.agent.mirrors.Save(ctx, checkout.Tree, folder.Dir, r.secrets)
}

func (r *reconciler) takeOut(ctx context.Context, checkout journal.Checkout, folder host.Folder, keep func(string, bool) (bool, error)) error {
	growth := r.agent.cfg.Limits.Growth
	limit := host.Size{Entries: checkout.Size.Entries + growth.Entries, Bytes: checkout.Size.Bytes + growth.Bytes}
	return r.runtime().TakeOut(ctx, r.peer.identity, folder, host.Selection{Keep: keep, Limit: limit})
}

// keepWorkerFiles keeps the worker's files, and of its repositories only what saving them needs.
func keepWorkerFiles(name string, isDir bool) (bool, error) {
	inGitDir, needed := gitmirror.ClassifyGitPath(name, isDir)
	return !inGitDir || needed, nil
}

// takeOutUnignored takes out only what git would look at. That needs a pass of its own for the .gitignore files and
// the index, since they may come after what they decide on.
func (r *reconciler) takeOutUnignored(ctx context.Context, checkout journal.Checkout, folder host.Folder) error {
	rules := host.Folder{Dir: filepath.Join(foldersDir(r.peer.identity), "rules"), Path: folder.Path}
	err := r.takeOut(ctx, checkout, rules, func(name string, isDir bool) (bool, error) {
		if inGitDir, needed := gitmirror.ClassifyGitPath(name, isDir); inGitDir {
			return needed, nil
		}
		return isDir || path.Base(name) == ".gitignore", nil
	})
	if err != nil {
		return err
	}
	filter, err := r.agent.mirrors.Filter(ctx, checkout.Tree, rules.Dir)
	if err != nil {
		return err
	}
	defer filter.Close()
	return r.takeOut(ctx, checkout, folder, filter.Keeps)
}

// recordSaved journals the outcome of collect, after which the checkout is no longer needed.
func (r *reconciler) recordSaved(saved gitmirror.Saved) {
	if saved.Refusal != "" {
		r.agent.log.Warn("a peer's work cannot land", "peer", r.peer.id(), "reason", saved.Refusal)
	}
	url := r.record.Checkout.Tree.URL
	r.saveBestEffort(func(record *journal.Record) {
		record.Checkout, record.End = nil, withSaveOutcome(*record.End, "", saved.Refusal)
		if saved.Work != nil {
			record.Work = &client.SavedWork{PeerID: r.peer.id(), Nonce: record.Nonce, URL: url, Work: *saved.Work, Files: saved.Files, Diff: saved.Diff}
		}
	})
}

// withSaveOutcome returns a copy of an end, with the outcome of saving its checkout.
func withSaveOutcome(end journal.End, saved, refusal string) *journal.End {
	end.Checkout = &client.CheckoutReport{Commit: end.Checkout.Commit, Saved: saved, Refusal: refusal}
	return &end
}

// deliver pushes the saved work if it can, and tells the controller of it. It waits out an outage of the controller,
// which could not be told of the peer's end either.
//
// If the push fails, the controller has it repeated as a git task. The slot is then free during the wait, and the
// controller can show the cause in "heddle why" and the inbox.
func (r *reconciler) deliver() {
	work := *r.record.Work
	if err := r.push(work); err != nil && r.session.ctx.Err() == nil {
		r.agent.log.Warn("a peer's work is only on this host until it can be pushed", "peer", r.peer.id(), "commit", work.Work.Commit, "error", err)
		work.PushError = err.Error()
	}
	err := r.agent.link.callWithRetries(r.session.ctx, func(ctx context.Context, api *client.Client) error {
		_, err := api.SaveWorkWithResponse(ctx, r.agent.cfg.ID, work)
		return err
	})
	if r.session.ctx.Err() != nil {
		return
	}
	end := withSaveOutcome(*r.record.End, work.Work.Commit, r.record.End.Checkout.Refusal)
	if err != nil {
		r.agent.log.Warn("the controller did not take a peer's work", "peer", r.peer.id(), "ref", work.Work.Ref, "commit", work.Work.Commit, "error", err)
		end = withSaveOutcome(*end, "", fmt.Sprintf("the controller did not take its commit %s: %s", work.Work.Commit, err))
	}
	r.saveBestEffort(func(record *journal.Record) { record.Work, record.End = nil, end })
}

func (r *reconciler) push(work client.SavedWork) error {
	if err := r.agent.cfg.checkRepository(work.URL); err != nil {
		return err
	}
	return withBudget(r.session.ctx, r.agent.cfg.Limits.Push, "the push", func(ctx context.Context) error {
		for try := 1; ; try++ {
			err := r.agent.mirrors.Publish(ctx, work.URL, work.Work)
			if err == nil || try == pushTries || !sleep(ctx, time.Duration(try)*200*time.Millisecond) {
				return err
			}
		}
	})
}

package agentd

import (
	"cmp"
	"context"
	"path"
	"path/filepath"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/client"
)

// checkoutFolder returns a peer's checkout. containerPath is empty for a host process.
func checkoutFolder(p host.Peer, containerPath string) host.Folder {
	dir := filepath.Join(foldersDir(p), "checkout")
	return host.Folder{Dir: dir, Path: cmp.Or(containerPath, dir)}
}

// prepareCheckout returns nil once the peer has the checkout that it needs. Until then it returns a *host.NotYetError,
// so that a slow remote holds no turn to launch.
func (l *launcher) prepareCheckout() error {
	if !l.assigned.Checkout || l.checkout != nil {
		return nil
	}
	var wanted *client.Checkout
	err := l.fetchOnce("the description of its checkout", func(ctx context.Context, api *client.Client) (err error) {
		wanted, err = client.Body(api.GetCheckoutWithResponse(ctx))
		return err
	})
	if err != nil {
		return err
	}
	if err := l.agent.cfg.checkRepository(wanted.Remote.URL); err != nil {
		return err
	}
	return &host.NotYetError{For: "its checkout", Await: func(ctx context.Context) error {
		if err := l.removeLeftovers(); err != nil {
			return err
		}
		return l.withStartBudget(ctx, l.agent.cfg.Limits.Bulk, "making its checkout", func(ctx context.Context) error { return l.makeCheckout(ctx, *wanted) })
	}}
}

func (l *launcher) makeCheckout(ctx context.Context, wanted client.Checkout) error {
	containerPath, workdir, err := placeWorkspace(l.spec.Worker, "checkout")
	if err != nil {
		return err
	}
	folder, isolated := checkoutFolder(l.peer.identity, containerPath), containerPath != ""
	checkout := journal.Checkout{Path: containerPath, Secrets: l.spec.Worker.Secrets}
	checkout.Tree, err = l.agent.mirrors.Checkout(ctx, wanted, folder.Dir, isolated)
	if err != nil {
		return err
	}
	checkout.Fingerprints, err = l.fingerprints()
	if err != nil {
		return err
	}
	if isolated && wanted.SaveRef != "" {
		checkout.Size, err = host.Measure(folder.Dir, keepWorkerFiles)
		if err != nil {
			return err
		}
	}
	if err := l.reconciler.save(func(record *journal.Record) { record.Checkout = &checkout }); err != nil {
		return err
	}
	l.reconciler.secrets = l.secrets()
	l.checkout = &client.CheckoutInfo{Commit: checkout.Tree.Commit, Resumed: checkout.Tree.Resumed, Conflicts: checkout.Tree.Conflicts}
	l.spec.Folders = append(l.spec.Folders, folder)
	l.spec.Worker.Workdir = path.Join(folder.Path, workdir)
	return makeWorkdir(folder.Dir, workdir, "checkout")
}

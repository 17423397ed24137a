package agentd

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"

	"github.com/heddle-run/heddle/agentd/gitmirror"
	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/internal/rules/files"
)

// prepareUpload returns nil once the peer has its worker's upload, and until then a *host.NotYetError.
func (l *launcher) prepareUpload() error {
	switch worker := l.spec.Worker; {
	case worker.UploadID == "" && len(worker.Upload) > 0:
		return host.WorkerErrorf("its upload has not been stored: apply the worker with the heddle command")
	case worker.UploadID == "" || l.hasUpload:
		return nil
	}
	return &host.NotYetError{For: "its upload", Await: l.fetchUpload}
}

func (l *launcher) fetchUpload(ctx context.Context) error {
	dir := filepath.Join(foldersDir(l.peer.identity), "upload")
	if err := l.makeEmpty(dir); err != nil {
		return err
	}
	set, err := l.fetchSet(ctx, "its upload", files.SetID(l.spec.Worker.UploadID), dir)
	if err != nil {
		return err
	}
	l.hasUpload = true
	if l.checkout != nil {
		return l.addToCheckout(dir, set)
	}
	containerPath, workdir, err := placeWorkspace(l.spec.Worker, "upload")
	if err != nil {
		return err
	}
	folder := host.Folder{Dir: dir, Path: cmp.Or(containerPath, dir), Merged: true}
	l.spec.Folders = append(l.spec.Folders, folder)
	l.spec.Worker.Workdir = path.Join(folder.Path, workdir)
	return makeWorkdir(dir, workdir, "upload")
}

// addToCheckout moves an upload into the checkout, and journals which files are to be left out of the worker's change.
func (l *launcher) addToCheckout(dir string, set files.Set) (err error) {
	checkout := *l.reconciler.record.Checkout
	folder := checkoutFolder(l.peer.identity, checkout.Path)
	checkout.Tree.Uploaded, err = gitmirror.AddUpload(folder.Dir, dir, set)
	if errors.Is(err, gitmirror.ErrUploadClash) {
		return &host.WorkerError{Cause: err}
	}
	if err == nil && checkout.Path != "" {
		checkout.Size, err = host.Measure(folder.Dir, keepWorkerFiles)
	}
	if err != nil {
		return err
	}
	return l.reconciler.save(func(record *journal.Record) { record.Checkout = &checkout })
}

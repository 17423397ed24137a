package agentd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/internal/clients/transfer"
	"github.com/heddle-run/heddle/internal/rules/files"
)

// input is one of the results in a bead file.
type input struct {
	ID    string        `json:"id"`
	Files files.Summary `json:"files"`
}

// filesFolder returns a folder in the runtime's FilesDir.
func filesFolder(runtime host.Runtime, runtimeName string, p host.Peer, name string) host.Folder {
	folder := host.Folder{Dir: filepath.Join(foldersDir(p), name), Path: path.Join(runtime.FilesDir(p), name), Merged: true}
	if runtimeName != Docker {
		folder.Dir = folder.Path
	}
	return folder
}

// prepareInputs returns nil once the peer has the files that its bead file names, and until then a *host.NotYetError. The
// bead file is fetched again after that, so the two always agree.
func (l *launcher) prepareInputs() error {
	l.spec.Inputs = nil
	var wanted []input
	for _, in := range l.results {
		switch name := files.FolderName(in.ID); {
		case len(name) <= files.MaxNameBytes:
			l.spec.Inputs = append(l.spec.Inputs, name)
		case in.Files.ID != "":
			return markAsInputError(host.WorkerErrorf("the id %q is too long to name a folder", in.ID))
		}
		if in.Files.ID != "" {
			wanted = append(wanted, in)
		}
	}
	if slices.Equal(wanted, l.inputs) {
		return nil
	}
	folder := filesFolder(l.runtime, l.runtimeName, l.peer.identity, host.InputFolder)
	return &host.NotYetError{For: "its input files", Await: func(ctx context.Context) error { return markAsInputError(l.fetchInputs(ctx, wanted, folder)) }}
}

// errInputs marks a failure to start as one bead's, so that the worker's other beads are not kept off this host.
var errInputs = errors.New("it cannot be given its inputs")

func markAsInputError(err error) error {
	if _, ok := errors.AsType[*host.WorkerError](err); ok {
		return host.WorkerErrorf("%w: %w", errInputs, err)
	}
	return err
}

func (l *launcher) fetchInputs(ctx context.Context, wanted []input, folder host.Folder) error {
	if err := l.makeEmpty(folder.Dir); err != nil {
		return err
	}
	var total int64
	for _, in := range wanted {
		total += in.Files.Bytes
	}
	if _, err := l.agent.cache.MakeRoom(total); err != nil {
		return &host.WorkerError{Cause: err}
	}
	for _, in := range wanted {
		dir := filepath.Join(folder.Dir, files.FolderName(in.ID))
		switch err := os.Mkdir(dir, 0o700); {
		case errors.Is(err, fs.ErrExist): // as on a file system that ignores case
			return host.WorkerErrorf("the id %q names the same folder on this host as another bead's", in.ID)
		case err != nil:
			return err
		}
		if _, err := l.fetchSet(ctx, "the files of "+in.ID, in.Files.ID, dir); err != nil {
			return err
		}
	}
	if !slices.Contains(l.spec.Folders, folder) {
		l.spec.Folders = append(l.spec.Folders, folder)
	}
	l.inputs = wanted
	return nil
}

// fetchSet writes a set's files into dir, through the host's cache. Its time does not count against the startTimeout.
func (l *launcher) fetchSet(ctx context.Context, what string, id files.SetID, dir string) (set files.Set, err error) {
	err = l.reconciler.transfer(ctx, giveUpOnStall, func(ctx context.Context, transfers *transfer.Client) (err error) {
		// The list is not cached, so files that the controller has deleted are gone for every host alike.
		if set, err = transfers.Set(ctx, id); err != nil {
			return err
		}
		cache, err := l.agent.cache.MakeRoom(set.Bytes())
		if err != nil {
			return err
		}
		return transfers.Fetch(ctx, set, dir, cache)
	})
	switch {
	case err == nil:
		l.fileBytes += set.Bytes()
		return set, nil
	case isProblem(err) || errors.Is(err, errStalled) || errors.Is(err, files.ErrMismatch) || transfer.Refused(err) || errors.Is(err, syscall.ENOSPC):
		return nil, host.WorkerErrorf("fetching %s: %w", what, err)
	default:
		return nil, fmt.Errorf("fetching %s: %w", what, err)
	}
}

// makeEmpty makes an empty folder for the peer's files.
func (l *launcher) makeEmpty(dir string) error {
	if err := l.removeLeftovers(); err != nil {
		return err
	}
	if err := journal.RemoveTree(dir); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o700)
}

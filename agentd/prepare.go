package agentd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/client"
	peerrules "github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/redact"
)

// prepare gathers on this host all that the peer is to be given. It is called again after each *host.NotYetError.
func (l *launcher) prepare() error {
	l.spec.URL = l.agent.link.replica()
	if err := l.prepareCheckout(); err != nil {
		return err
	}
	if err := l.prepareUpload(); err != nil {
		return err
	}
	if err := l.fetchBeadFile(); err != nil {
		return err
	}
	if err := l.prepareInputs(); err != nil {
		return err
	}
	return l.prepareCoder()
}

// putFoldersIn returns a *host.NotYetError if folders must be copied into a container, so that a large one holds no
// turn to launch.
func (l *launcher) putFoldersIn() error {
	if len(l.spec.Folders) == 0 || l.runtimeName != Docker {
		return nil
	}
	const doing = "copying its folders in"
	return &host.NotYetError{For: "its folders to be copied in", Await: func(ctx context.Context) (err error) {
		putIn := func(ctx context.Context) error { return l.runtime.PutIn(ctx, l.spec) }
		if l.fileBytes > 0 {
			err = withBudget(ctx, l.agent.cfg.Limits.forCopying(l.fileBytes), doing, putIn)
		} else {
			err = l.withStartBudget(ctx, l.agent.cfg.Limits.Bulk, doing, putIn)
		}
		l.awaitsStart = err == nil
		return l.classifyCopyError(err)
	}}
}

// classifyCopyError makes it a failure to start if the peer's files do not fit on the engine's disk, which cannot be measured
// beforehand. As a fault of the host, it would be tried for ever.
func (l *launcher) classifyCopyError(err error) error {
	if l.fileBytes == 0 || !errors.Is(err, syscall.ENOSPC) {
		return err
	}
	err = &host.WorkerError{Cause: err}
	if len(l.inputs) > 0 {
		return markAsInputError(err)
	}
	return err
}

// secrets returns the values that must be in nothing that is taken from the peer.
func (l *launcher) secrets() []string {
	return append(l.spec.Secrets(), redact.BareToken(l.spec.Env[envToken]))
}

// fingerprints returns what the journal may hold of the secrets.
func (l *launcher) fingerprints() (string, error) {
	fingerprints, err := redact.AddFingerprints(rand.Text(), l.secrets())
	if err != nil {
		return "", &host.WorkerError{Cause: err}
	}
	return fingerprints, nil
}

// foldersDir holds the folders that a peer is given, and whatever it takes to collect them.
func foldersDir(p host.Peer) string { return filepath.Join(p.Dir, "folders") }

// placeWorkspace returns where a container has its checkout or its upload, and the folder in that where a worker starts.
func placeWorkspace(worker client.Worker, what string) (containerPath, workdir string, err error) {
	workdir = path.Clean(worker.Workdir)
	switch {
	case worker.Image != "" && path.IsAbs(workdir) && workdir != "/":
		return workdir, ".", nil
	case !filepath.IsLocal(workdir):
		return "", "", host.WorkerErrorf("its workdir %q is not a folder of its %s", worker.Workdir, what)
	case worker.Image != "":
		return peerrules.DefaultCheckoutPath, workdir, nil
	}
	return "", workdir, nil
}

// removeLeftovers removes what an earlier agentd prepared for the peer, which may be incomplete or of another commit.
func (l *launcher) removeLeftovers() error {
	if l.leftoversRemoved {
		return nil
	}
	l.leftoversRemoved = true
	if err := l.reconciler.removeFromHost(); err != nil {
		return fmt.Errorf("removing what was prepared for it before: %w", err)
	}
	// This also gives a new peer its first record, without which its folder would be taken for a lost peer's.
	return l.reconciler.save(func(record *journal.Record) { record.Checkout = nil })
}

// makeWorkdir makes the worker's folder if it is missing, since neither git nor an upload keeps empty folders.
func makeWorkdir(dir, workdir, what string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(workdir, 0o777); err != nil {
		return &host.ExitError{Code: host.ExitCannotRun, Message: fmt.Sprintf("its workdir is not a folder of its %s: %s", what, err)}
	}
	return nil
}

package agentd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/agentd/process"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/transfer"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/redact"
)

// maxNotes is how many devices and pipes get a note.
const maxNotes = 10

var bootID = sync.OnceValue(process.BootID)

func restartedSince(boot string) bool { return boot != "" && bootID() != "" && boot != bootID() }

// storeOutput stores what the worker left in its output folder, and journals the outcome. Until then the peer is
// neither removed nor reported as ended, so a later agentd can do it all again. It returns the host's own failures.
func (r *reconciler) storeOutput() error {
	scan := &outputScan{fingerprints: r.record.Output.Fingerprints}
	if _, err := redact.NewMatcher(scan.fingerprints); err != nil {
		return fmt.Errorf("reading the fingerprints of its secrets: %w", err)
	}
	var stored files.Summary
	err := r.transfer(r.session.ctx, waitOutStall, func(ctx context.Context, transfers *transfer.Client) (err error) {
		if err := r.scanOutput(ctx, scan); err != nil || len(scan.folder.Set) == 0 {
			return err
		}
		stored, err = transfers.Store(ctx, scan.folder)
		return err
	})
	var cause string
	switch {
	case r.session.ctx.Err() != nil:
		return r.session.ctx.Err()
	case err == nil:
		report := scan.report(stored.ID)
		// The exit was synced to disk, and the files were not. This step is skipped for a worker that left none, so an empty
		// folder after an exit means that they were lost.
		if restartedSince(r.record.Output.Boot) && (stored.ID != "" || r.record.End.ExitCode != nil) {
			report.Refusal = cmp.Or(report.Refusal, "its host restarted before they were stored, so they may be missing or cut short")
		}
		r.recordStored(report)
		return nil
	case errors.Is(err, host.ErrGone) && r.record.End.ExitCode == nil:
		r.recordStored(client.FilesReport{}) // its end says that it was lost
		return nil
	case errors.Is(err, host.ErrGone):
		cause = "something else removed its container"
	case errors.Is(err, host.ErrNotFolder):
		cause = "its output folder was replaced with a link or a file"
	case errors.Is(err, errUnlisted), transfer.Refused(err), errors.Is(err, host.ErrTooLarge):
		cause = err.Error()
	case isProblem(err):
		cause = "the controller refused them: " + err.Error()
	default:
		return fmt.Errorf("taking its files out: %s", scan.mask().Text(err.Error()))
	}
	r.recordStored(client.FilesReport{Refusal: "no file was kept, because " + scan.mask().Text(cause)})
	return nil
}

// scanOutput brings the output folder to this host's disk, and lists and hashes its files.
// It searches them for secrets as it hashes them, so that each file is read only once.
func (r *reconciler) scanOutput(ctx context.Context, scan *outputScan) error {
	if err := r.session.collections.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.session.collections.Release(1)
	folder := filesFolder(r.runtime(), r.record.Runtime, r.peer.identity, host.OutputFolder)
	if err := r.takeOutOutputFolder(ctx, folder, scan); err != nil {
		return err
	}
	switch info, err := os.Lstat(folder.Dir); {
	case errors.Is(err, fs.ErrNotExist):
		scan.folder = &transfer.Folder{}
		return nil
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOTDIR), err == nil && !info.IsDir():
		return host.ErrNotFolder
	case err != nil:
		return err
	}
	names := scan.newSearch()
	var err error
	scan.folder, err = transfer.Scan(ctx, folder.Dir, transfer.ScanOptions{
		Alias: folder.Path, NewScreen: func() transfer.Screen { return scan.newSearch() },
		// A name is searched before any note can quote it, since a secret that is cut or escaped is no longer found.
		Skip: func(name string) bool {
			_, _ = names.Write([]byte(name))
			secret := names.End()
			if secret {
				scan.secretNames = append(scan.secretNames, name)
			}
			return secret
		},
	})
	return err
}

func (r *reconciler) takeOutOutputFolder(ctx context.Context, folder host.Folder, scan *outputScan) error {
	limits := files.OutputLimits
	// Folders and links count here too, so this limit is generous, and the scan enforces the exact one.
	selection := host.Selection{
		Keep:  func(string, bool) (bool, error) { return true, nil },
		Limit: host.Size{Entries: 3 * int64(limits.Files), Bytes: limits.Bytes},
		Special: func(name string) {
			if len(scan.notes) < maxNotes {
				scan.notes = append(scan.notes, fmt.Sprintf("%.200q was left out: it is a pipe or a device", scan.mask().Text(name)))
			}
		},
	}
	err := withBudget(ctx, r.agent.cfg.Limits.forCopying(limits.Bytes), "it", func(ctx context.Context) error {
		return r.runtime().TakeOut(ctx, r.peer.identity, folder, selection)
	})
	if errors.Is(err, syscall.ENOSPC) && r.record.Runtime == Docker {
		r.agent.cache.Clear()
		_ = journal.RemoveTree(folder.Dir) // it is only a copy, and the next try removes it too
	}
	if errors.Is(err, host.ErrTooLarge) {
		return fmt.Errorf("%w of its container: the limit is %d files and %d GiB", err, limits.Files, limits.Bytes>>30)
	}
	return err
}

// recordStored journals the outcome of storeOutput, after which the output folder is no longer needed.
func (r *reconciler) recordStored(report client.FilesReport) {
	if report.Refusal != "" {
		r.agent.log.Warn("some of a peer's files were not kept", "peer", r.peer.id(), "reason", report.Refusal)
	}
	end := *r.record.End
	if report.ID != "" || report.Refusal != "" || len(report.Notes) > 0 {
		end.Files = &report
	}
	r.saveBestEffort(func(record *journal.Record) { record.Output, record.End = nil, &end })
}

// outputScan is what has been found in a peer's output folder.
type outputScan struct {
	// fingerprints are those of the peer's secrets. They serve after a restart too, when the values are no longer known.
	fingerprints string
	folder       *transfer.Folder
	notes        []string
	secretNames  []string
}

// matcher returns a new matcher each time, since each serves a bounded amount of text and a single goroutine.
func (s *outputScan) matcher() *redact.Matcher {
	matcher, _ := redact.NewMatcher(s.fingerprints) // storeOutput has checked them
	return matcher
}

func (s *outputScan) newSearch() *redact.Search { return s.matcher().NewSearch() }

func (s *outputScan) mask() redact.Mask { return s.matcher().Mask }

func (s *outputScan) report(stored files.SetID) client.FilesReport {
	report := client.FilesReport{ID: string(stored), Notes: slices.Concat(s.notes, s.folder.Notes)}
	leaks := slices.Concat(s.folder.Withheld, s.secretNames)
	if len(leaks) == 0 {
		return report
	}
	report.Refusal = "one of the worker's secrets or its token is in " + s.mask().List(leaks) + ", which did not leave the host"
	return report
}

package faults

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

var (
	//go:embed testdata/gate.sh
	gateScript string
	//go:embed testdata/review.sh
	reviewScript string
)

const (
	branchRef   = "refs/heads/heddle"
	codeBacklog = 6 // open beads in a project with a repository
)

// repository is a project that lands changes, with its remote.
type repository struct {
	project string
	remote  *gittest.Remote
	server  *gittest.Server
	records string // the file that its gates append to
	// peoples are the commits that a person has put on the branch. Only one goroutine is that person.
	peoples  []string
	canceled sync.Map // of beads' ids
}

// place is where a project's peers run.
type place int

const (
	onHosts place = iota
	inContainers
)

func newRemote(t *testing.T) *gittest.Remote {
	t.Helper()
	remote := gittest.Empty(t)
	remote.Git("config", "core.logAllRefUpdates", "true")
	remote.Commit("main", "Start", gittest.Files{"contested": "nobody\n"})
	return remote
}

// addRepository makes a project whose workers, reviewer and gate each go wrong at times.
func (w *world) addRepository(project string, where place) {
	endings := append(slices.Repeat([]ending{plain}, 8), conflict, conflict, clash, clash, clash, red, cutShort, followUp)
	w.addRepositoryOf(project, where, endings, append(slices.Repeat([]ending{approve}, 11), objection))
}

func (w *world) addRepositoryOf(project string, where place, endings, reviews []ending) {
	r := &repository{project: project, remote: newRemote(w.t), records: filepath.Join(w.dir, project+".records")}
	r.server = r.remote.Serve()
	rig.Write(w.t, r.records, "")
	workers := map[string]object{
		"default":  w.script(workerScript, object{"KIND": coder, "EDITS": "yes", "LONGEST": "2"}, endings...),
		"reviewer": w.script(reviewScript, object{"KIND": reviewer}, reviews...),
		"gate":     w.script(gateScript, object{"KIND": gate, "RECORDS": r.records}, plain),
	}
	if where == inContainers {
		for _, worker := range workers {
			w.inContainer(worker, r.records)
		}
	}
	testkit.Must(w.api.PutProjectWithBodyWithResponse(w.t.Context(), project, "application/json", body(object{
		"workers": workers, "dispatch": dispatching, "repository": object{"url": r.server.URL, "gate": "gate", "review": "reviewer"},
	})))
	w.repositories = append(w.repositories, r)
	// It outlasts the faults, since a copy of a cancel may arrive long after the first.
	w.repeat(w.newCrew(), 500*time.Millisecond, func(ctx context.Context) error { return w.retryCanceled(ctx, r) })
}

// startCoding keeps each project with a repository supplied with beads, until its crew is stopped.
func (w *world) startCoding() *crew {
	c := w.newCrew()
	for _, r := range w.repositories {
		plan := w.codePlanner(r)
		w.check(plan(w.t.Context()))
		w.repeat(c, 500*time.Millisecond, plan)
	}
	return c
}

// codePlanner grows a graph in which half the beads wait for a recent one.
func (w *world) codePlanner(r *repository) func(context.Context) error {
	random := w.random(r.project)
	var ids []string
	return func(ctx context.Context) error {
		progress, err := w.api.GetProgressWithResponse(ctx, r.project, nil)
		if err != nil {
			return err
		}
		for range codeBacklog - (progress.JSON200.Total - progress.JSON200.Done) {
			draft := client.NewBead{Title: fmt.Sprintf("%s %d", r.project, len(ids))}
			if back := 1 + random.IntN(2*codeBacklog); random.IntN(2) == 0 && back <= len(ids) {
				draft.DependsOn = []string{ids[len(ids)-back]}
			}
			id, err := w.create(ctx, r.project, draft)
			if err != nil {
				return err
			}
			ids = append(ids, id)
		}
		return nil
	}
}

// cancel leaves the bead to retryCanceled. It may have closed meanwhile.
func (w *world) cancel(r *repository, id string) {
	r.canceled.Store(id, nil)
	w.history.note(entry{What: canceling, Bead: id})
	_, err := w.api.CancelBeadWithResponse(w.t.Context(), r.project, id, client.Reason{})
	w.check(unless(err, "not_running"))
}

// retryCanceled retries no other bead, so one that Heddle blocks by itself stays for the checker to find.
func (w *world) retryCanceled(ctx context.Context, r *repository) error {
	for b, err := range w.api.Beads(ctx, r.project, client.ListBeadsParams{Status: &[]string{"blocked"}}) {
		if err != nil {
			return err
		}
		if _, canceled := r.canceled.Load(b.ID); canceled {
			if _, err := w.api.RetryBeadWithResponse(ctx, r.project, b.ID); unless(err, "not_failed") != nil {
				return err
			}
		}
	}
	return nil
}

// unless drops a refusal with the code.
func unless(err error, code string) error {
	if refusal, refused := errors.AsType[*client.Problem](err); refused && refusal.Code == code {
		return nil
	}
	return err
}

// landed counts the commits that name a bead.
func (r *repository) landed() int {
	return len(strings.Fields(r.remote.Git("rev-list", "--grep=^Bead: ", "--ignore-missing", branchRef)))
}

func (w *world) landed() (n int) {
	for _, r := range w.repositories {
		n += r.landed()
	}
	return n
}

func (r *repository) evidence(entries []entry, beads []client.Bead) branchEvidence {
	e := branchEvidence{peoples: r.peoples, closed: map[string]string{}, needs: map[string][]string{}}
	e.commits, e.tips = readBranch(r.remote)
	for line := range strings.Lines(string(testkit.Must(os.ReadFile(r.records)))) {
		var record gateRecord
		testkit.Must(fmt.Sscan(line, &record.commit, &record.digest, &record.verdict))
		e.records = append(e.records, record)
	}
	for _, b := range beads {
		if strings.HasPrefix(b.ID, r.project+"-") && b.Status == "closed" {
			e.closed[b.ID] = b.CloseReason
		}
	}
	for _, entry := range entries {
		if entry.What == created {
			e.needs[entry.Bead] = entry.Needs
		}
	}
	return e
}

package faults

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

// remoteFaults are a git server's. Those that wait for a push give up when ctx ends.
func (w *world) remoteFaults(ctx context.Context, r *repository) []fault {
	cut := func(name string, random *rand.Rand) {
		began := time.Now()
		r.server.SetUnreachable(true)
		w.pause(random, time.Second, 4*time.Second)
		r.server.SetUnreachable(false)
		w.history.note(entry{What: injected, Text: name, Took: time.Since(began)})
	}
	return []fault{
		func(random *rand.Rand) { cut(cutRemote, random) },
		func(random *rand.Rand) {
			w.inject("remote refusing every push")
			r.server.SetReadOnly(true)
			w.pause(random, time.Second, 4*time.Second)
			r.server.SetReadOnly(false)
		},
		func(random *rand.Rand) {
			w.inject("remote refusing pushes to the branch")
			r.remote.Hook("pre-receive", "! grep -q "+branchRef)
			w.pause(random, time.Second, 4*time.Second)
			r.remote.Hook("pre-receive", "")
		},
		// The push goes through, and its host cannot find that out.
		func(random *rand.Rand) {
			w.duringPush(ctx, r, func(_ string, release func()) {
				r.server.SetUnreachable(true)
				release()
				cut(cutRemote+" just after a landing", random)
			})
		},
		func(random *rand.Rand) {
			w.duringPush(ctx, r, func(bead string, _ func()) {
				w.inject("bead canceled while its change was being pushed")
				w.cancel(r, bead)
				w.pause(random, 0, 4*time.Second)
			})
		},
	}
}

// duringPush holds the next push to the branch in the remote's hook, until harm returns or releases it. harm is given
// the last bead that the push lands. It is not called if no push comes within 15 s.
func (w *world) duringPush(ctx context.Context, r *repository, harm func(bead string, release func())) {
	held := filepath.Join(r.remote.Dir, "held")
	r.remote.Hook("pre-receive", `read -r _ new ref
[ "$ref" = `+branchRef+` ] || exit 0
git log -1 --format='%(trailers:key=Bead,valueonly)' "$new" >held
while [ -e holding ]; do sleep 0.1; done`)
	holding := filepath.Join(r.remote.Dir, "holding")
	_ = os.Remove(held) // There may be none.
	w.check(os.WriteFile(holding, nil, 0o644))
	release := func() { _ = os.Remove(holding) } // It may be called twice.
	defer r.remote.Hook("pre-receive", "")
	defer release()

	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	for sleep(ctx, 50*time.Millisecond) {
		if bead, _ := os.ReadFile(held); len(bead) > 0 {
			harm(strings.TrimSpace(string(bead)), release)
			return
		}
	}
}

// personFaults are what a person does to the branch and to its beads.
func (w *world) personFaults(r *repository) []fault {
	push := func(*rand.Rand) {
		w.inject("person pushed to the branch")
		w.pushAsPerson(r, gittest.Files{"notes": fmt.Sprintln(len(r.peoples))})
	}
	breakBranch := func(random *rand.Rand) {
		w.inject("person broke the branch, and fixed it")
		w.pushAsPerson(r, gittest.Files{"bugs/person": "bug\n"})
		w.pause(random, 2*time.Second, 8*time.Second)
		w.pushAsPerson(r, gittest.Files{"bugs/person": gittest.Deleted})
		// A queue that waits on a red branch would otherwise learn of the fix only at its next look, in up to 20 s.
		_, err := w.api.FetchBranchWithResponse(w.t.Context(), r.project)
		w.check(err)
	}
	cancel := func(random *rand.Rand) {
		busy, err := client.Collect(w.api.Beads(w.t.Context(), r.project, client.ListBeadsParams{Status: &[]string{"in_progress"}}), codeBacklog)
		w.check(err)
		if len(busy) > 0 {
			w.inject("bead canceled, and retried")
			w.cancel(r, busy[random.IntN(len(busy))].ID)
		}
	}
	return []fault{push, breakBranch, cancel, cancel}
}

// pushAsPerson puts a commit on the branch's tip, and starts again if Heddle moves the branch first. No hook stops it.
func (w *world) pushAsPerson(r *repository, files gittest.Files) {
	for w.t.Context().Err() == nil {
		tip := r.remote.Refs(branchRef)[branchRef]
		r.remote.Git("update-ref", "refs/heads/draft", cmp.Or(tip, "main"))
		id := r.remote.Commit("draft", "By hand", files)
		move := exec.Command("git", "--git-dir", r.remote.Dir, "update-ref", branchRef, id, tip)
		move.Env = append(os.Environ(), gittest.Env()...)
		if move.Run() == nil {
			r.peoples = append(r.peoples, id)
			return
		}
	}
}

// check fails the test for an error, unless the test is over.
func (w *world) check(err error) {
	if err != nil && w.t.Context().Err() == nil {
		w.t.Error(err)
	}
}

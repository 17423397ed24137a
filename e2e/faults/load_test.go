package faults

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

var (
	//go:embed testdata/prelude.sh
	prelude string
	//go:embed testdata/worker.sh
	workerScript string
)

// Two projects and a run compete, so that passes on different replicas have something to disagree about.
var projects = []string{"warp", "weft"}

const (
	backlog     = 14 // open beads in each project
	peersPerRun = 8
	epicEvery   = 15 // steps of a planner
)

type object = map[string]any

func body(o object) io.Reader { return bytes.NewReader(testkit.Must(json.Marshal(o))) }

// worker returns a worker that takes under a second, except for one attempt in twelve. It picks one of the endings at
// random, and the first of them must let its bead close.
func (w *world) worker(longest time.Duration, endings ...ending) object {
	return w.script(workerScript, object{"LONGEST": fmt.Sprint(longest.Seconds())}, endings...)
}

// script returns a worker that runs the prelude and then the text, with env added to what the prelude needs.
func (w *world) script(text string, env object, endings ...ending) object {
	var list strings.Builder
	for _, e := range endings {
		fmt.Fprint(&list, e, " ")
	}
	maps.Copy(env, object{
		"HISTORY": w.history.file.Name(), "FOLDER": w.dir, "ENDINGS": list.String(),
		"SALT": fmt.Sprint(w.random("endings").IntN(1 << 20)), "CLI": rig.Program(w.t, "heddle"),
	})
	return object{"command": []string{"sh", "-c", prelude + text}, "stopGrace": "1m", "env": env}
}

// inContainer has the worker run in Docker, where it can append to the history and to the other files.
func (w *world) inContainer(worker object, files ...string) object {
	var mounts []object
	for _, file := range append(files, w.history.file.Name()) {
		mounts = append(mounts, object{"source": file, "target": file})
	}
	worker["image"], worker["user"], worker["mounts"] = w.image, fmt.Sprint(os.Getuid()), mounts
	return worker
}

// dispatching is for a project in which nobody is there to approve a follow-up, or to give a bead more attempts.
var dispatching = object{"enabled": true, "maxAttempts": 100, "retryDelay": "20ms", "pauseAfterFailures": 0, "followUps": object{"depth": 100}}

func (w *world) makeProject(name string, workers object) {
	workers["validator"] = w.worker(time.Second, met, met, gap, noVerdict)
	testkit.Must(w.api.PutProjectWithBodyWithResponse(w.t.Context(), name, "application/json", body(object{
		"workers": workers, "dispatch": dispatching,
		// Nobody is there to move a parked epic on.
		"epicValidation": object{"worker": "validator", "maxRounds": 3},
	})))
}

// makeProjects makes the projects, with a worker that always leaves a plain result.
func (w *world) makeProjects(longest time.Duration) {
	for _, project := range projects {
		w.makeProject(project, object{"default": w.worker(longest, plain)})
	}
}

// makeLoadProject makes a project whose workers pick from all the endings that suit it.
func (w *world) makeLoadProject(name string, longest time.Duration) {
	endings := append(slices.Repeat([]ending{plain}, 15), cutShort, unknownKey, badFollowUp)
	workers := object{}
	if w.image != "" { // A container has no CLI, and what it filed for a host's worker would need approval.
		workers["container"] = w.inContainer(w.worker(longest, endings...))
	}
	endings = append(endings, followUp, blocker)
	if name != projects[0] { // There, a claimant could take a bead that has an open child, and be unable to close it.
		endings = append(endings, child)
	}
	workers["default"] = w.worker(longest, endings...)
	w.makeProject(name, workers)
}

// startLoad keeps the fleet busy until its crew is stopped. Every call is retried until it is answered, so each has a
// known result.
func (w *world) startLoad(longest time.Duration) *crew {
	c := w.newCrew()
	for _, project := range projects {
		w.makeLoadProject(project, longest)
		w.repeat(c, 50*time.Millisecond, w.planner(project))
	}
	w.repeat(c, 200*time.Millisecond, w.churner())
	w.repeat(c, 200*time.Millisecond, w.haunt)
	for _, name := range []string{"left", "right"} {
		w.repeat(c, time.Second, func(ctx context.Context) error { return w.claim(ctx, projects[0], name) })
	}
	return c
}

func (w *world) repeat(c *crew, pause time.Duration, step func(context.Context) error) {
	c.Go(func() {
		for ctx := w.t.Context(); sleep(c.ctx, pause); {
			if err := step(ctx); err != nil && ctx.Err() == nil {
				w.t.Errorf("a client's call failed: %v", err)
			}
		}
	})
}

// planner grows a graph. The controller chooses the ids, so that a create that is applied twice shows.
func (w *world) planner(project string) func(context.Context) error {
	random := w.random(project)
	var ids []string
	room := 0
	return func(ctx context.Context) error {
		if room <= 0 {
			sleep(ctx, 500*time.Millisecond)
			progress, err := w.api.GetProgressWithResponse(ctx, project, nil)
			if err == nil {
				room = backlog - (progress.JSON200.Total - progress.JSON200.Done)
			}
			return err
		}
		if len(ids)%epicEvery == 0 {
			epic, size, err := w.createEpic(ctx, project, fmt.Sprintf("%s %d", project, len(ids)), 1+random.IntN(2))
			if err == nil {
				ids, room = append(ids, epic), room-size
			}
			return err
		}
		room--
		draft := client.NewBead{Title: fmt.Sprintf("%s %d", project, len(ids))}
		if random.IntN(10) == 0 && w.image != "" {
			draft.Labels = []string{"worker:container"}
		}
		for range min(random.IntN(3), len(ids)) {
			if id := ids[max(0, len(ids)-1-random.IntN(2*backlog))]; !slices.Contains(draft.DependsOn, id) {
				draft.DependsOn = append(draft.DependsOn, id)
			}
		}
		id, err := w.create(ctx, project, draft)
		if err != nil {
			return err
		}
		ids = append(ids, id)
		if random.IntN(4) > 0 {
			return nil
		}
		text := "on " + draft.Title
		_, err = w.api.AddCommentWithResponse(ctx, project, id, nil, client.NewComment{Text: text})
		if err == nil {
			w.history.note(entry{What: commented, Bead: id, Text: text})
		}
		return err
	}
}

// createEpic makes an epic with children, and a bead that waits for it, and returns how many beads that left open. One
// more child, which is the planner's own, keeps the epic from being validated before it has the others.
func (w *world) createEpic(ctx context.Context, project, title string, children int) (id string, open int, err error) {
	const planner = "planner"
	id, err = w.create(ctx, project, client.NewBead{Title: title, Type: "epic"})
	if err != nil {
		return "", 0, err
	}
	own, err := w.create(ctx, project, client.NewBead{Title: "plan " + title, Type: "chore", Parent: id, Assignee: planner})
	if err != nil {
		return "", 0, err
	}
	w.history.note(entry{What: claimed, Bead: own, Text: planner})
	drafts := []client.NewBead{{Title: "after " + title, DependsOn: []string{id}}}
	for i := range children {
		drafts = append(drafts, client.NewBead{Title: fmt.Sprintf("part %d of %s", i+1, title), Parent: id})
	}
	for _, draft := range drafts {
		if _, err := w.create(ctx, project, draft); err != nil {
			return "", 0, err
		}
	}
	return id, 1 + len(drafts), w.closeBead(ctx, project, own, planner)
}

func (w *world) create(ctx context.Context, project string, draft client.NewBead) (id string, err error) {
	reply, err := w.api.CreateBeadWithResponse(ctx, project, nil, draft)
	if err != nil {
		return "", err
	}
	w.history.note(entry{What: created, Bead: reply.JSON201.ID, Text: draft.Title, Needs: draft.DependsOn, Parent: draft.Parent})
	return reply.JSON201.ID, nil
}

// claim races the dispatcher and the other claimant for a task, and closes it.
func (w *world) claim(ctx context.Context, project, name string) error {
	reply, err := w.api.ClaimNextWithResponse(ctx, project, nil, client.ClaimNextRequest{Assignee: name, Type: "task"})
	if err != nil {
		return err
	}
	if reply.JSON200 != nil {
		w.history.note(entry{What: claimed, Bead: reply.JSON200.ID, Text: name})
		sleep(ctx, 500*time.Millisecond)
		return w.closeBead(ctx, project, reply.JSON200.ID, name)
	}
	return nil
}

func (w *world) closeBead(ctx context.Context, project, id, name string) error {
	w.history.note(entry{What: closing, Bead: id, Text: name})
	_, err := w.api.CloseBeadWithResponse(ctx, project, id, client.CloseRequest{Reason: "done by " + name})
	return err
}

// churner keeps one run going, and stops every third in the middle.
func (w *world) churner() func(context.Context) error {
	random := w.random("runs")
	var current string
	var stopAt time.Time
	return func(ctx context.Context) (err error) {
		if current == "" {
			current, err = w.startRun(ctx, random.IntN(1000))
			if random.IntN(3) == 0 {
				stopAt = time.Now().Add(between(random, 0, 4*time.Second))
			}
			return err
		}
		if !stopAt.IsZero() && time.Now().After(stopAt) {
			stopAt = time.Time{}
			w.history.note(entry{What: stopping, Run: current})
			_, err = w.api.StopRunWithResponse(ctx, current)
			return err
		}
		reply, err := w.api.GetRunWithResponse(ctx, current)
		if err == nil && !reply.JSON200.EndedAt.IsZero() {
			current, stopAt = "", time.Time{}
		}
		return err
	}
}

func (w *world) startRun(ctx context.Context, seed int) (id string, err error) {
	reply, err := w.api.StartRunWithBodyWithResponse(ctx, nil, "application/json", body(object{"seed": seed, "phases": []object{
		{
			"action": "join", "count": peersPerRun, "parallel": true, "placement": "random", "onError": "continue", "peer": w.worker(0, plain),
			"interval": object{"distribution": "exponential", "mean": "300ms"}, "lifetime": object{"distribution": "exponential", "mean": "1s"},
		},
		{"action": "stop-all"},
	}}))
	if err != nil {
		return "", err
	}
	w.history.note(entry{What: ran, Run: reply.JSON202.ID})
	return reply.JSON202.ID, nil
}

// haunt tries a write with the token of a superseded attempt.
func (w *world) haunt(ctx context.Context) error {
	select {
	case old := <-w.proxy.superseded:
		_, err := w.client(old.token).AddCommentWithResponse(ctx, old.project, old.bead, nil, client.NewComment{Text: "from a superseded attempt"})
		status := http.StatusCreated
		if refusal, refused := errors.AsType[*client.Problem](err); refused && !client.Transient(err) {
			status = refusal.Status
		} else if err != nil {
			return err
		}
		w.history.note(entry{What: haunted, Peer: old.peer, Bead: old.bead, Code: status})
	default:
	}
	return nil
}

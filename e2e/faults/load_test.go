package faults

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
)

//go:embed testdata/worker.sh
var workerScript string

// Two projects and a run compete, so that passes on different replicas have something to disagree about.
var projects = []string{"warp", "weft"}

const (
	backlog     = 14 // open beads in each project
	peersPerRun = 8
)

type object = map[string]any

func body(o object) io.Reader { return bytes.NewReader(testkit.Must(json.Marshal(o))) }

func (w *world) worker(longest time.Duration) object {
	return object{
		"command": []string{"sh", "-c", workerScript}, "stopGrace": "1m",
		"env": object{"HISTORY": w.history.file.Name(), "FOLDER": w.dir, "LONGEST": fmt.Sprint(longest.Seconds())},
	}
}

// makeProjects makes them with a worker that takes under a second, but for one attempt in twelve.
func (w *world) makeProjects(longest time.Duration) {
	workers := object{"default": w.worker(longest)}
	if w.image != "" {
		container, history := w.worker(longest), w.history.file.Name()
		container["image"], container["user"] = w.image, fmt.Sprint(os.Getuid())
		container["mounts"] = []object{{"source": history, "target": history}}
		workers["container"] = container
	}
	for _, project := range projects {
		testkit.Must(w.api.PutProjectWithBodyWithResponse(w.t.Context(), project, "application/json", body(object{
			"workers":  workers,
			"dispatch": object{"enabled": true, "maxAttempts": 100, "retryDelay": "20ms", "pauseAfterFailures": 0},
		})))
	}
}

// startLoad keeps the fleet busy until its crew is stopped. No call is given up, so each has a known result.
func (w *world) startLoad(longest time.Duration) *crew {
	w.makeProjects(longest)
	c := w.newCrew()
	for _, project := range projects {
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
		if ids = append(ids, id); random.IntN(4) > 0 {
			return nil
		}
		text := "on " + draft.Title
		if _, err = w.api.AddCommentWithResponse(ctx, project, id, nil, client.NewComment{Text: text}); err == nil {
			w.history.note(entry{What: commented, Bead: id, Text: text})
		}
		return err
	}
}

func (w *world) create(ctx context.Context, project string, draft client.NewBead) (id string, err error) {
	reply, err := w.api.CreateBeadWithResponse(ctx, project, nil, draft)
	if err != nil {
		return "", err
	}
	w.history.note(entry{What: created, Bead: reply.JSON201.ID, Text: draft.Title, Needs: draft.DependsOn})
	return reply.JSON201.ID, nil
}

// claim races the dispatcher and the other claimant for a bead, and closes it.
func (w *world) claim(ctx context.Context, project, name string) error {
	reply, err := w.api.ClaimNextWithResponse(ctx, project, nil, client.ClaimNextRequest{Assignee: name})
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
			if current, err = w.startRun(ctx, random.IntN(1000)); random.IntN(3) == 0 {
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
			"action": "join", "count": peersPerRun, "parallel": true, "placement": "random", "onError": "continue", "peer": w.worker(0),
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

// haunt writes with the token of an attempt that has a successor.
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

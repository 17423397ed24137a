package stackcmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-run/heddle/client"
)

const (
	pollInterval     = 100 * time.Millisecond
	idlePollInterval = 800 * time.Millisecond
	pollTimeout      = 10 * time.Second
	// A controller may be restarting or failing over. A local stack that has gone does not come back by itself.
	outageTimeout      = 10 * time.Minute
	localOutageTimeout = 5 * time.Second
)

// unreachableObstacle is shown in place of the obstacles while the controller does not answer.
var unreachableObstacle = client.Obstacle{Code: "unreachable", Detail: "the controller does not answer; running work goes on, and this keeps trying"}

// watch follows a project's progress and events, and passes them to a display.
type watch struct {
	run     *projectRun
	display *display
	began   time.Time
	cursor  string
	// doneBefore counts the beads that earlier runs closed.
	doneBefore int
	// usedBefore is what earlier runs used.
	usedBefore client.Usage
	progress   client.Progress
	// stuck says why the run ended with work that could not start.
	stuck        []client.Obstacle
	stalledSince time.Time
	// reachedRemote is true once a worker of this run has had a checkout.
	reachedRemote bool
}

func (p *projectRun) newWatch(ctx context.Context) (*watch, error) {
	events, err := p.api.ListEventsWithResponse(ctx, &client.ListEventsParams{Project: &p.name, After: new("now")})
	if err != nil {
		return nil, err
	}
	// One page is enough to size a column; the titles of the rest arrive as they start.
	beads, err := p.api.ListBeadsWithResponse(ctx, p.name, &client.ListBeadsParams{Live: new(true), Limit: new(client.MaxLimit)})
	if err != nil {
		return nil, err
	}
	w := &watch{run: p, cursor: events.JSON200.Cursor, began: time.Now()}
	w.display = newDisplay(p.con, beads.JSON200.Items, w.began)
	w.usedBefore, err = p.readUsage(ctx)
	if err != nil {
		return nil, err
	}
	err = w.readProgress(ctx)
	w.doneBefore = w.progress.Done
	return w, err
}

// outageTimeout is how long the controller may not answer.
func (c *connection) outageTimeout() time.Duration {
	if c.stack != nil {
		return localOutageTimeout
	}
	return outageTimeout
}

func (w *watch) waitUntilDone(ctx context.Context) error {
	defer func() { w.display.finish(time.Now()) }()
	if w.run.conn.stack != nil && w.run.conn.showsProgress() && w.run.con.Terminal() && !w.progress.Settled { // A sign-in link must not end up in a log.
		if link, err := signInLink(ctx, w.run.api, w.run.conn.stack.URL, "/projects/"+w.run.name+"/graph"); err == nil {
			w.run.conn.heading("Dashboard", link)
		}
	}
	timeout := w.run.conn.outageTimeout()
	for answered, pause := time.Now(), pollInterval; ; {
		began, cursor := time.Now(), w.cursor
		over, err := w.poll(ctx)
		switch outage := client.Transient(err) || errors.Is(err, context.DeadlineExceeded); {
		case ctx.Err() != nil:
			return ctx.Err()
		case outage && time.Since(answered) < timeout:
			w.progress.Obstacles = []client.Obstacle{unreachableObstacle}
		case outage && w.run.conn.stack != nil && !w.run.conn.stack.Owned():
			return fmt.Errorf("the local stack of %s has stopped; run again to resume", w.run.conn.stack.Owner)
		case err != nil || over:
			return err
		default:
			answered, pause = time.Now(), nextPause(pause, time.Since(began), w.cursor != cursor)
		}
		w.display.show(w.progress, time.Now())
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// nextPause returns the time until the next poll. It backs off while nothing happens, and when polls of a large graph are slow.
func nextPause(last, pollTook time.Duration, hadEvents bool) time.Duration {
	pause := pollInterval
	if !hadEvents {
		pause = min(last+last/8, idlePollInterval)
	}
	return max(pause, min(4*pollTook, 2*time.Second))
}

// poll reads the events after the progress, so that none is left unshown when that says the run is over.
func (w *watch) poll(ctx context.Context) (over bool, err error) {
	if err := w.readProgress(ctx); err != nil {
		return false, err
	}
	if err := w.readEvents(ctx); err != nil || w.progress.Settled {
		return true, err
	}
	if err := w.readQueue(ctx); err != nil {
		return false, err
	}
	return w.endsStalled(time.Now()), nil
}

func (w *watch) readProgress(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	var params client.GetProgressParams
	if w.run.options.only != "" {
		params.Only = &w.run.options.only
	}
	reply, err := w.run.api.GetProgressWithResponse(ctx, w.run.name, &params)
	if err == nil {
		w.progress = *reply.JSON200
		w.display.recordTitles(w.progress.Attempts)
	}
	return err
}

func (w *watch) readEvents(ctx context.Context) error {
	for more := true; more; {
		ctx, cancel := context.WithTimeout(ctx, pollTimeout)
		reply, err := w.run.api.ListEventsWithResponse(ctx, &client.ListEventsParams{Project: &w.run.name, After: &w.cursor, Limit: new(client.MaxLimit)})
		cancel()
		if err != nil {
			return err
		}
		w.cursor, more = reply.JSON200.Cursor, len(reply.JSON200.Items) == client.MaxLimit
		w.reachedRemote = w.reachedRemote || slices.ContainsFunc(reply.JSON200.Items, func(e client.Event) bool { return e.Kind == "change.submitted" })
		w.display.addEvents(reply.JSON200.Items)
	}
	return nil
}

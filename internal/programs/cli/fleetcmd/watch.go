package fleetcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

const (
	pollInterval = 200 * time.Millisecond
	// A run outlives any controller, so the watch keeps retrying through a long outage.
	outageTimeout = 10 * time.Minute
	// liveRows bounds the phases and groups of a live picture: what scrolls off the screen cannot be redrawn.
	liveRows = 16
	// reminderInterval spaces the lines that only repeat counts in a pipe.
	reminderInterval = 5 * time.Second
)

// poll reads a run repeatedly, until onUpdate returns true.
func (c commands) poll(ctx context.Context, id string, onUpdate func(*client.Run) (done bool)) (*client.Run, error) {
	api, err := c.Reader(ctx)
	if err != nil {
		return nil, err
	}
	var answered time.Time
	for {
		asked := time.Now()
		reply, err := api.GetRunWithResponse(ctx, id)
		pause := pollInterval
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err == nil && onUpdate(reply.JSON200):
			return reply.JSON200, nil
		case err == nil:
			answered = time.Now()
			pause = max(pause, 4*answered.Sub(asked)) // Counting a huge run is costly for the controller.
		case !client.Transient(err) || time.Since(answered) > outageTimeout:
			return nil, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// display gives the function that shows each reading of a run.
func (c commands) display() func(*client.Run) {
	switch {
	case c.JSON || c.Quiet:
		return func(*client.Run) {}
	case c.Terminal() && c.Width() > 0:
		return (&screen{con: c}).show
	}
	return (&transcript{con: c}).show
}

// PeerRemover removes the peers that an ended run has left, and returns the run as it is then: their files may fail it.
type PeerRemover func(ctx context.Context, runID string) (*client.Run, error)

// watchToEnd shows a run until it ends, or until shouldGiveUp says so of one that is stuck in the inbox. A nil shouldGiveUp never does.
func (c commands) watchToEnd(ctx context.Context, id string, shouldGiveUp GivesUp, removePeers PeerRemover) error {
	api, err := c.Reader(ctx)
	if err != nil {
		return err
	}
	show, stuck := c.display(), stuckWatch{api: api, shouldGiveUp: shouldGiveUp}
	var items []client.InboxItem
	var inboxErr error
	run, err := c.poll(ctx, id, func(run *client.Run) bool {
		show(run)
		if ended(run) || shouldGiveUp == nil {
			return ended(run)
		}
		items, inboxErr = stuck.check(ctx, run)
		return len(items) > 0 || inboxErr != nil
	})
	if err := errors.Join(err, inboxErr); err != nil {
		return err
	}
	if len(items) > 0 {
		return c.reportStuck(run, items)
	}
	if removePeers != nil && totals(run).Holding > 0 {
		run, err = removePeers(context.WithoutCancel(ctx), id)
		if err != nil {
			return err
		}
	}
	c.warnOfFileNotes(ctx, api, id)
	return c.reportEnd(run)
}

// warnOfFileNotes tells of outputs that were left out or renamed. The run's end is told even if they cannot be read.
func (c commands) warnOfFileNotes(ctx context.Context, api *client.Client, id string) {
	const most = 10
	page, err := api.ListEventsWithResponse(ctx, &client.ListEventsParams{Run: &id, Kind: &[]string{"peer.files-noted"}, Limit: new(most)})
	if err != nil {
		c.Warnf("the notes on its peers' files could not be read: %s", err)
		return
	}
	for _, e := range page.JSON200.Items {
		c.Warnf("peer %s: %s", e.PeerID, e.Detail)
	}
	if len(page.JSON200.Items) == most {
		c.Warnf("`heddle events --run %s --kind peer.files-noted` lists every such note", id)
	}
}

// reportEnd says how a run ended, and is an error unless it completed.
func (c commands) reportEnd(run *client.Run) error {
	err := c.Result(run, func() {
		if run.State != client.RunStateCompleted {
			return
		}
		if left := totals(run).Holding; left > 0 {
			c.Confirmf("Completed %s in %s, leaving %s still running; `heddle runs stop %s` removes them", title(run), took(run), console.Count(left, "peer"), run.ID)
		} else {
			c.Confirmf("Completed %s in %s", title(run), took(run))
		}
	})
	switch run.State {
	case client.RunStateFailed:
		if left := totals(run).Holding; left > 0 {
			c.Hintf("It leaves %s; `heddle runs stop %s` removes them.", console.Count(left, "peer"), run.ID)
		}
		return failure(run)
	case client.RunStateCanceled:
		return fmt.Errorf("%s was stopped", title(run))
	default:
		return err
	}
}

func failure(run *client.Run) error { return fmt.Errorf("%s failed in %s", title(run), run.Error) }

// screen redraws a run's picture in place.
type screen struct {
	con   commands
	drawn []console.Safe
}

func (s *screen) show(run *client.Run) {
	lines := s.con.renderRun(run, liveRows)
	if slices.Equal(lines, s.drawn) {
		return
	}
	var frame strings.Builder
	if len(s.drawn) > 0 {
		frame.WriteString("\r" + ansi.CursorUp(len(s.drawn)) + ansi.EraseScreenBelow)
	}
	for _, line := range lines {
		frame.WriteString(ansi.Truncate(string(line), s.con.Width(), "…") + "\n")
	}
	s.con.Printf("%s", console.Safe(frame.String()))
	s.drawn = lines
}

// transcript prints what has changed, a line at a time.
type transcript struct {
	con      commands
	last     *client.Run
	counts   []console.Safe // These are each group's counts, as last printed.
	stuck    map[int]string // It says why each phase got no slot, as last printed.
	reminded time.Time
}

func (t *transcript) show(run *client.Run) {
	if t.last == nil {
		t.con.Printf("Following %s, seed %d\n", title(run), run.Seed)
		t.last = &client.Run{Phases: make([]client.PhaseProgress, len(run.Phases))}
		t.counts, t.stuck, t.reminded = make([]console.Safe, len(run.Groups)), map[int]string{}, time.Now()
	}
	sayAt := func(elapsed string, line console.Safe) { t.con.Printf("[%6s] %s\n", elapsed, line) }
	say := func(line console.Safe) { sayAt(took(run), line) }
	remind := ended(run) || time.Since(t.reminded) >= reminderInterval
	for i, phase := range run.Phases {
		name := console.Sprintf("phase %d/%d", i+1, len(run.Phases))
		if phase.State != t.last.Phases[i].State && phase.State != client.PhaseProgressStatePending {
			changedAt := cmp.Or(phase.EndedAt, phase.StartedAt, run.EndedAt, time.Now())
			sayAt(beadview.PreciseDuration(changedAt.Sub(run.CreatedAt)), console.Sprintf("%s %s: %s", name, phase.State, phaseTitle(phase)))
		}
		// The first reason is said at once. Under churn it may then change with every peer.
		if _, reported := t.stuck[i]; len(phase.Obstacles) > 0 && phase.WaitingFor != t.stuck[i] && (remind || !reported) {
			t.stuck[i] = phase.WaitingFor
			say(console.Sprintf("%s waits for %s", name, phase.WaitingFor))
		}
	}
	if watchingPeers(run) && !watchingPeers(t.last) {
		say(watchNote)
	}
	if run.State == client.RunStateStopping && t.last.State != run.State {
		say("stopping: waiting for the agents to remove its peers")
	}
	if remind {
		t.reminded = time.Now()
		for i, group := range run.Groups {
			if counts := t.con.groupCounts(group); counts != t.counts[i] && group.Reserved > 0 {
				t.counts[i] = counts
				say(console.Sprintf("%s: %s", group.Name, counts))
			}
		}
	}
	t.last = run
}

package agentd

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/heddle-run/heddle/client"
)

const (
	// longestHold bounds a held poll, whatever the controller offers.
	longestHold = 3 * time.Second
	// shipEvery is how often running peers' output is looked for.
	shipEvery = time.Second
	// settleFor lets the peers react to a reply before a poll is begun, which their news would cancel.
	settleFor = 10 * time.Millisecond
	// A clean shutdown gives this long to launches that are under way, and as long again to the last sync.
	leaveFor = 3 * time.Second
)

// errNews cancels a held poll.
var errNews = errors.New("there is something to report")

// syncer is the sync loop. One sync is in flight at a time.
type syncer struct {
	*session
	pace pace
	// hold is zero until the controller has said how long it holds a poll.
	hold      time.Duration
	unfitTold map[string]string
	shipAt    time.Time
}

// syncUntilOver returns nil after a clean shutdown. The session is closed either way.
func (s *session) syncUntilOver(ctx context.Context) error {
	loop, pauses := &syncer{session: s, pace: newPace()}, newPauses()
	for ctx.Err() == nil {
		rest, err := loop.once(ctx)
		switch {
		case err == nil:
			pauses.Reset()
			loop.awaitNews(ctx, rest)
		case errors.Is(err, errReplaced), errors.Is(err, errForgotten):
			s.close(0)
			return err
		case ctx.Err() == nil && !errors.Is(err, errNews):
			s.metrics.syncFailures.Inc()
			s.link.failed(err)
			sleep(ctx, pauses.NextBackOff())
		}
	}
	s.close(leaveFor)
	loop.leave(context.WithoutCancel(ctx))
	return nil
}

// once syncs, and returns how long to rest before the next unless there is news.
func (s *syncer) once(ctx context.Context) (time.Duration, error) {
	sighted := s.sightings()
	draft := s.compose()
	var hold time.Duration
	if len(draft.report.Peers) == 0 && s.pace.failures == 0 && maps.Equal(draft.report.Unfit, s.unfitTold) {
		hold = s.hold
	}
	began := time.Now()
	assignment, err := s.send(ctx, draft.report, hold, s.pace.deadline(draft.size))
	took := time.Since(began)
	if err != nil {
		if !errors.Is(err, errNews) {
			s.pace = s.pace.failed(draft.size)
		}
		return 0, err
	}
	s.pace = s.pace.succeeded(draft.size, took)
	s.acknowledge(draft)
	if s.hold = longestHold; assignment.HeartbeatMs > 0 {
		s.hold = min(s.hold, time.Duration(assignment.HeartbeatMs)*time.Millisecond)
	}
	changed := s.assign(assignment, sighted)
	if !changed && took < hold/2 {
		// Peers that wait here for a turn are news to the controller, so it would answer at once again.
		return min(s.hold, time.Second), nil
	}
	return settleFor, nil
}

// send makes one try. If it is held, it gives way to news.
func (s *syncer) send(ctx context.Context, report client.Report, hold, deadline time.Duration) (client.Assignment, error) {
	ctx, cancel := context.WithTimeout(ctx, hold+deadline)
	defer cancel()
	if hold == 0 {
		return s.link.sync(ctx, report)
	}
	report.WaitMs = int(hold.Milliseconds())
	ctx, interrupt := context.WithCancelCause(ctx)
	listened := make(chan struct{})
	go func() {
		defer close(listened)
		if s.awaitNews(ctx, hold+deadline) {
			interrupt(errNews)
		}
	}()
	assignment, err := s.link.sync(ctx, report)
	interrupt(nil)
	<-listened
	if err != nil && errors.Is(context.Cause(ctx), errNews) {
		err = errNews
	}
	return assignment, err
}

// awaitNews reports whether there came to be something to report within the time.
func (s *syncer) awaitNews(ctx context.Context, longest time.Duration) bool {
	for enough := time.After(longest); ; {
		if !maps.Equal(s.fitness.snapshot(), s.unfitTold) || len(s.owing()) > 0 {
			return true
		}
		untilShipping := time.Until(s.shipAt)
		if untilShipping <= 0 {
			untilShipping, s.shipAt = shipEvery, time.Now().Add(shipEvery)
		}
		select {
		case <-s.news:
		case <-time.After(untilShipping):
		case <-enough:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// leave tells the controller, so that the next agentd can register at once. What it cannot say stays in the journal.
func (s *syncer) leave(ctx context.Context) {
	s.shipAt = time.Time{}
	report := s.compose().report
	report.Leaving = true
	var err error
	for range s.link.replicas {
		if _, err = s.send(ctx, report, 0, leaveFor/time.Duration(len(s.link.replicas))); err == nil {
			s.log.Info("left")
			return
		}
		s.link.turnToNext()
	}
	s.log.Warn("left without reaching the controller", "error", err)
}

package agentd

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/heddle-run/heddle/client"
)

const (
	// maxLongPoll bounds a long poll, whatever the controller offers.
	maxLongPoll = 3 * time.Second
	// shipEvery is how often the sync loop checks running peers for new output.
	shipEvery = time.Second
	// settleDelay lets the reconcilers react to a reply before the next long poll, which their changes would cancel.
	settleDelay = 10 * time.Millisecond
	// shutdownTimeout is how long a clean shutdown waits for launches under way, and then again for the last sync.
	shutdownTimeout = 3 * time.Second
)

// errReportDue is the cause with which a long poll is cancelled.
var errReportDue = errors.New("there is something to report")

// syncer is the sync loop. One sync is in flight at a time.
type syncer struct {
	agent   *agent
	session *session
	flow    flowControl
	// longPoll is how long to ask the controller to hold a sync. It is zero until the first reply.
	longPoll   time.Duration
	unfitAcked map[string]string
	hostAcked  client.HostStatus
	shipAt     time.Time
}

// runSyncLoop syncs until ctx ends, and then returns nil, or until the controller replaces or forgets this agent. It
// closes the session either way.
func (s *session) runSyncLoop(ctx context.Context) error {
	loop := &syncer{agent: s.agent, session: s, flow: newFlowControl()}
	retry := newBackoff()
	for ctx.Err() == nil {
		delay, err := loop.syncOnce(ctx)
		switch {
		case err == nil:
			retry.Reset()
			loop.awaitReportDue(ctx, delay, s.gitTasks.started)
		case errors.Is(err, errReplaced), errors.Is(err, errForgotten):
			s.close(0)
			return err
		case ctx.Err() == nil && !errors.Is(err, errReportDue):
			s.agent.metrics.syncFailures.Inc()
			s.agent.link.failed(err)
			sleep(ctx, retry.NextBackOff())
		}
	}
	s.close(shutdownTimeout)
	loop.leave(context.WithoutCancel(ctx))
	return nil
}

// syncOnce makes one sync, and returns how long to wait before the next unless a report becomes due.
func (s *syncer) syncOnce(ctx context.Context) (time.Duration, error) {
	possibleOrphans := s.session.copyPossibleOrphans()
	draft := s.buildReport()
	var longPoll time.Duration
	if len(draft.report.Peers) == 0 && s.flow.failures == 0 && maps.Equal(draft.report.Unfit, s.unfitAcked) {
		longPoll = s.longPoll
	}
	began := time.Now()
	assignment, err := s.send(ctx, draft.report, longPoll, s.flow.timeout(draft.size))
	took := time.Since(began)
	if err != nil {
		if !errors.Is(err, errReportDue) {
			s.flow = s.flow.failed(draft.size)
		}
		return 0, err
	}
	s.flow = s.flow.succeeded(draft.size, took)
	s.acknowledge(draft, took)
	s.longPoll = maxLongPoll
	if assignment.HeartbeatMs > 0 {
		s.longPoll = min(s.longPoll, time.Duration(assignment.HeartbeatMs)*time.Millisecond)
	}
	s.session.gitTasks.assign(s.session.ctx, assignment.GitTasks)
	changed := s.session.assign(assignment, possibleOrphans)
	if !changed && took < longPoll/2 {
		// The controller ends a poll at once while peers are queued here for a turn, or a git task is not yet started,
		// so polling again would be a busy loop.
		return min(s.longPoll, time.Second), nil
	}
	return settleDelay, nil
}

// send makes one sync request. A long poll is cancelled with errReportDue as soon as there is something to report.
func (s *syncer) send(ctx context.Context, report client.Report, longPoll, timeout time.Duration) (client.Assignment, error) {
	ctx, cancel := context.WithTimeout(ctx, longPoll+timeout)
	defer cancel()
	if longPoll == 0 {
		return s.agent.link.sync(ctx, report)
	}
	report.WaitMs = int(longPoll.Milliseconds())
	ctx, interrupt := context.WithCancelCause(ctx)
	watcherDone := make(chan struct{})
	go func() {
		defer close(watcherDone)
		if s.awaitReportDue(ctx, longPoll+timeout, nil) {
			interrupt(errReportDue)
		}
	}()
	assignment, err := s.agent.link.sync(ctx, report)
	interrupt(nil)
	<-watcherDone
	if err != nil && errors.Is(context.Cause(ctx), errReportDue) {
		err = errReportDue
	}
	return assignment, err
}

// awaitReportDue waits for something to report, and returns false if longest passes, cutShort is notified or ctx ends first.
func (s *syncer) awaitReportDue(ctx context.Context, longest time.Duration, cutShort notifier) bool {
	for timeout := time.After(longest); ; {
		if !maps.Equal(s.agent.fitness.snapshot(), s.unfitAcked) || len(s.pendingReports()) > 0 {
			return true
		}
		untilShipping := time.Until(s.shipAt)
		if untilShipping <= 0 {
			untilShipping = shipEvery
			s.shipAt = time.Now().Add(shipEvery)
		}
		select {
		case <-s.agent.reportDue:
		case <-time.After(untilShipping):
		case <-timeout:
			return false
		case <-cutShort:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// leave tells the controller that this agent is leaving, so that the next agentd can register at once. Whatever it
// fails to report stays in the journal.
func (s *syncer) leave(ctx context.Context) {
	s.shipAt = time.Time{}
	report := s.buildReport().report
	report.Leaving = true
	var err error
	// Each failed try moves the link to the next replica.
	for range s.agent.link.replicas.Len() {
		_, err = s.send(ctx, report, 0, shutdownTimeout/time.Duration(s.agent.link.replicas.Len()))
		if err == nil {
			s.agent.log.Info("left")
			return
		}
	}
	s.agent.log.Warn("left without reaching the controller", "error", err)
}

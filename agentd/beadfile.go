package agentd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/redact"
)

const (
	// defaultFetchLimit is how long requests for the bead file may keep failing if the worker has no startTimeout.
	defaultFetchLimit = 45 * time.Second
	// minFetchTimeout is the shortest time-out of one such request.
	minFetchTimeout = time.Second
	// outageAfter is the gap between syncs that indicates an outage. No gap is this long while the controller is
	// reachable.
	outageAfter = 10 * time.Second
)

// fetchRetry decides how long to retry failed requests for a bead file. A controller outage must not fail a peer, so it
// gives up only if a request fails after a sync has succeeded past the deadline.
type fetchRetry struct {
	limit    time.Duration
	deadline time.Time
	backoff  *backoff.ExponentialBackOff
	// overdueSpec is the peer's spec at overdueAt, when a request first failed past the deadline. Each sync's reply
	// replaces the spec, so a different pointer shows that a sync has succeeded since.
	overdueSpec *client.PeerSpec
	overdueAt   time.Time
}

// failed records a failed request, and reports whether to give up. before and after are the peer's spec at the start
// and at the end of that request.
func (f *fetchRetry) failed(before, after *client.PeerSpec, began, now time.Time) (giveUp bool) {
	switch {
	case now.Before(f.deadline):
	case f.overdueAt.IsZero():
		f.overdueSpec, f.overdueAt = after, now
	case before == f.overdueSpec:
	case began.Sub(f.overdueAt) > outageAfter:
		f.deadline, f.overdueAt = now.Add(f.limit), time.Time{}
	default:
		return true
	}
	return false
}

// fetchBeadFile makes one request for the bead file. It returns a *host.NotYetError if the request should be retried.
func (l *launcher) fetchBeadFile() error {
	if !l.wantsBead {
		return nil
	}
	began, before := time.Now(), l.latestSpec()
	if l.fetch == nil {
		limit := cmp.Or(l.startTimeout, defaultFetchLimit)
		l.fetch = &fetchRetry{limit: limit, deadline: began.Add(limit), backoff: newBackoff()}
	}
	err := l.requestBeadFile(max(l.fetch.deadline.Sub(began), minFetchTimeout))
	status := refusal(err)
	switch {
	case err == nil:
		l.fetch = nil
		return nil
	// A 401 is retried: the token was revoked because the peer is being stopped, and a sync will soon bring that stop.
	case status != 0 && status != http.StatusTooManyRequests && status != http.StatusUnauthorized:
		return host.WorkerErrorf("fetching its bead file: %w", err)
	case !l.fetch.failed(before, l.latestSpec(), began, time.Now()):
		pause := l.fetch.backoff.NextBackOff()
		return &host.NotYetError{For: "its bead file", Await: func(ctx context.Context) error {
			sleep(ctx, pause)
			return ctx.Err()
		}}
	case l.startTimeout > 0:
		return host.WorkerErrorf("its startTimeout of %s ran out while fetching its bead file: %w", l.startTimeout, err)
	default:
		return host.WorkerErrorf("fetching its bead file failed for %s: %w", defaultFetchLimit, err)
	}
}

func (l *launcher) requestBeadFile(timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(l.peer.launchCtx, timeout)
	defer cancel()
	file, err := l.agent.link.beadFile(ctx, redact.BareToken(l.spec.Env[envToken]))
	if err != nil {
		return err
	}
	if !json.Valid(file) {
		return errors.New("the reply is not JSON")
	}
	l.spec.BeadFile = file
	return nil
}

func (l *launcher) latestSpec() *client.PeerSpec {
	l.session.mu.Lock()
	defer l.session.mu.Unlock()
	return l.peer.spec
}

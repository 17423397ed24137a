package agentd

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/redact"
)

const (
	// defaultFetchLimit is how long requests for a peer may keep failing if the worker has no startTimeout.
	defaultFetchLimit = 45 * time.Second
	// minFetchTimeout is the shortest time-out of one such request.
	minFetchTimeout = time.Second
	// outageAfter is the gap between syncs that indicates an outage. No gap is this long while the controller is
	// reachable.
	outageAfter = 10 * time.Second
)

// fetchRetry decides how long to retry failed requests for a peer. A controller outage must not fail a peer, so it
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

// fetchOnce makes one request with the peer's token. It returns a *host.NotYetError if the request should be retried.
func (l *launcher) fetchOnce(what string, request func(context.Context, *client.Client) error) error {
	api, err := l.agent.link.clientFor(redact.BareToken(l.spec.Env[envToken]))
	if err != nil {
		return err
	}
	began, before := time.Now(), l.latestSpec()
	if l.fetch == nil {
		limit := cmp.Or(l.startTimeout, defaultFetchLimit)
		l.fetch = &fetchRetry{limit: limit, deadline: began.Add(limit), backoff: newBackoff()}
	}
	ctx, cancel := context.WithTimeout(l.peer.launchCtx, min(max(l.fetch.deadline.Sub(began), minFetchTimeout), requestTimeout))
	defer cancel()
	err = request(ctx, api)
	status := refusalStatus(err)
	// These mean that the peer is being stopped, and a sync will soon bring that stop.
	stopping := status == http.StatusUnauthorized || client.Code(err) == "superseded"
	switch {
	case err == nil:
		l.fetch = nil
		return nil
	case status != 0 && status != http.StatusTooManyRequests && !stopping:
		return host.WorkerErrorf("fetching %s: %w", what, err)
	case !l.fetch.failed(before, l.latestSpec(), began, time.Now()):
		pause := l.fetch.backoff.NextBackOff()
		return &host.NotYetError{For: what, Await: func(ctx context.Context) error {
			sleep(ctx, pause)
			return ctx.Err()
		}}
	case l.startTimeout > 0:
		return host.WorkerErrorf("its startTimeout of %s ran out while fetching %s: %w", l.startTimeout, what, err)
	default:
		return host.WorkerErrorf("fetching %s failed for %s: %w", what, defaultFetchLimit, err)
	}
}

func (l *launcher) latestSpec() *client.PeerSpec {
	l.session.mu.Lock()
	defer l.session.mu.Unlock()
	return l.peer.spec
}

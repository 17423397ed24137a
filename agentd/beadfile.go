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
	"github.com/heddle-run/heddle/internal/redact"
)

const (
	// defaultFetchLimit is how long the bead file may keep failing for a worker that has no startTimeout.
	defaultFetchLimit = 45 * time.Second
	// shortestFetch is the least time that one request for it gets.
	shortestFetch = time.Second
	// outageAfter is longer than any wait for a sync while the controller can be reached.
	outageAfter = 10 * time.Second
)

// fetchRetry decides how long failed requests for a bead file are repeated. An outage must end no work,
// so it gives up only on a request that fails after a sync has got through past the deadline.
type fetchRetry struct {
	limit    time.Duration
	deadline time.Time
	pauses   *backoff.ExponentialBackOff
	// overdueSpec is the peer's spec when a request first failed past the deadline, at overdueAt.
	// Each sync's reply replaces the spec, so another one shows that the controller answers.
	overdueSpec *client.PeerSpec
	overdueAt   time.Time
}

// failed takes in a failed request, and reports whether to give up. The specs are the peer's as it began and as it ended.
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

// fetchBeadFile makes one request. It returns a *host.NotYetError if another is worth making.
func (l *launcher) fetchBeadFile() error {
	if !l.wantsBead {
		return nil
	}
	began, before := time.Now(), l.latestSpec()
	if l.fetch == nil {
		limit := cmp.Or(l.startTimeout, defaultFetchLimit)
		l.fetch = &fetchRetry{limit: limit, deadline: began.Add(limit), pauses: newPauses()}
	}
	err := l.requestBeadFile(max(l.fetch.deadline.Sub(began), shortestFetch))
	status := refusal(err)
	switch {
	case err == nil:
		l.fetch = nil
		return nil
	// A token that is dead belongs to a peer whose stop is on its way.
	case status != 0 && status != http.StatusTooManyRequests && status != http.StatusUnauthorized:
		return host.WorkerErrorf("fetching its bead file: %w", err)
	case !l.fetch.failed(before, l.latestSpec(), began, time.Now()):
		pause := l.fetch.pauses.NextBackOff()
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
	ctx, cancel := context.WithTimeout(l.peer.wanted, timeout)
	defer cancel()
	file, err := l.link.beadFile(ctx, redact.BareToken(l.spec.Env[envToken]))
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
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.peer.spec
}

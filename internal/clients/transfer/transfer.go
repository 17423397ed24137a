// Package transfer moves files between a folder and the controller's store, for agentd and the CLI.
// It trusts neither a folder's content nor a set's paths. It knows nothing of peers or beads.
package transfer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/files"
)

const (
	// maxRequests is how many small requests a client has in flight, for all of its callers together.
	maxRequests = 16
	// largeWeight is how many of them a large part counts for.
	largeWeight = 4
	// requestTimeout is more than a part takes at the lowest rate that a controller accepts.
	requestTimeout = 5 * time.Minute
)

// Client stores and fetches sets. It streams, so its memory does not depend on the files' sizes. It is safe for concurrent use.
type Client struct {
	api      *client.Client
	retryFor time.Duration
	inFlight *semaphore.Weighted
}

// New makes a client. cfg.RetryFor is how long each request is tried again. After an error that
// client.Transient accepts, the same call goes on where Store had stopped, or starts Fetch over.
func New(cfg client.Config) (*Client, error) {
	c := &Client{retryFor: cfg.RetryFor, inFlight: semaphore.NewWeighted(maxRequests)}
	cfg.HTTP = withOwnConnections(cfg.HTTP)
	cfg.RetryFor = time.Nanosecond // This gives each replica one try. The retries are here, where they also cover a reply that breaks off.
	var err error
	c.api, err = client.New(cfg)
	return c, err
}

// withOwnConnections gives each request in flight a connection of its own. On a shared
// HTTP/2 connection, parts that wait for their turn would hold up an agent's heartbeats.
func withOwnConnections(shared *http.Client) *http.Client {
	var own http.Client
	if shared != nil {
		own = *shared
	}
	own.Timeout = 0
	if own.Transport == nil {
		own.Transport = http.DefaultTransport
	}
	if transport, ok := own.Transport.(*http.Transport); ok {
		transport = transport.Clone()
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetHTTP1(true)
		if transport.TLSClientConfig != nil {
			transport.TLSClientConfig.NextProtos = nil
		}
		transport.MaxIdleConnsPerHost, transport.DisableCompression = maxRequests, true
		own.Transport = transport
	}
	return &own
}

// request makes a request that moves about size bytes, and tries it again after a transient error.
// From its third try it runs alone, since a slow link that is shared may be too slow for the controller.
func (c *Client) request(ctx context.Context, size int64, do func(ctx context.Context) error) error {
	weight, tries := int64(1), 0
	if size > files.PartBytes/largeWeight {
		weight = largeWeight
	}
	return retry(ctx, c.retryFor, func() error {
		tries++
		if tries == 3 {
			weight = maxRequests
		}
		if err := c.inFlight.Acquire(ctx, weight); err != nil {
			return err
		}
		defer c.inFlight.Release(weight)
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		return do(ctx)
	})
}

type retryRuleKey struct{}

// WithRetryRule returns a context under which again decides, in place of RetryFor, whether a request is tried again.
// It is told the outcome of every try, including nil, and from several goroutines at once.
func WithRetryRule(ctx context.Context, again func(error) bool) context.Context {
	return context.WithValue(ctx, retryRuleKey{}, again)
}

// retry calls try until it gives no transient error, for a time that begins with its first failure.
func retry(ctx context.Context, limit time.Duration, try func() error) error {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = 50*time.Millisecond, 2*time.Second
	err := try()
	again, ruled := ctx.Value(retryRuleKey{}).(func(error) bool)
	if deadline := time.Now().Add(limit); !ruled {
		again = func(err error) bool { return client.Transient(err) && time.Now().Before(deadline) }
	}
	for ; again(err); err = try() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(delays.NextBackOff()):
		}
	}
	return err
}

// interrupted returns a transient error for content that did not arrive whole.
func interrupted(cause error) error {
	return &client.Problem{Status: http.StatusServiceUnavailable, Code: "timeout", Detail: "the transfer was interrupted: " + cause.Error()}
}

type refusalError struct{ error }

func (r refusalError) Unwrap() error { return r.error }

func refuse(format string, args ...any) error { return refusalError{fmt.Errorf(format, args...)} }

// Refused reports whether an error lies with the files themselves: they pass a limit, cannot be read, or changed.
// Trying again is then of no use.
func Refused(err error) bool {
	_, refused := errors.AsType[refusalError](err)
	return refused
}

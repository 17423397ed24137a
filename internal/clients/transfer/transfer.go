// Package transfer moves files between a folder and the controller's store, for agentd and the CLI.
// It trusts neither a folder's content nor a set's paths. It knows nothing of peers or beads.
package transfer

import (
	"cmp"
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
	api          *client.Client
	newRetryRule func() retryRule
	inFlight     *semaphore.Weighted
}

// New makes a client. cfg.RetryFor is how long each request is tried again. After an error that
// client.Transient accepts, the same call goes on where Store had stopped, or starts Fetch over.
func New(cfg client.Config) (*Client, error) {
	retryFor := cfg.RetryFor
	c := &Client{newRetryRule: func() retryRule { return transientFor(retryFor) }, inFlight: semaphore.NewWeighted(maxRequests)}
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
	return retry(ctx, c.newRetryRule(), func() error {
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

// WithRetryRule returns a client on which again decides, in place of RetryFor, whether a request is tried again. It is
// told the outcome of every try, including nil, and from several goroutines at once. Both clients share their connections.
func (c *Client) WithRetryRule(again func(error) bool) *Client {
	ruled := *c
	ruled.newRetryRule = func() retryRule { return again }
	return &ruled
}

// retryRule reports whether a try that had this outcome is to be repeated.
type retryRule func(error) bool

// transientFor returns a rule for one request, which repeats it after a transient error. The time begins with its first failure.
func transientFor(limit time.Duration) retryRule {
	var deadline time.Time
	return func(err error) bool {
		deadline = cmp.Or(deadline, time.Now().Add(limit))
		return client.Transient(err) && time.Now().Before(deadline)
	}
}

func retry(ctx context.Context, again retryRule, try func() error) error {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = 50*time.Millisecond, 2*time.Second
	for {
		if err := try(); !again(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(delays.NextBackOff()):
		}
	}
}

// interrupted returns a transient error for content that did not arrive whole.
func interrupted(cause error) error {
	return &client.Problem{Status: http.StatusServiceUnavailable, Code: "timeout", Detail: "the transfer was interrupted: " + cause.Error()}
}

type refusalError struct{ error }

func (r refusalError) Unwrap() error { return r.error }

func refuse(format string, args ...any) error { return refusalError{fmt.Errorf(format, args...)} }

// Refused reports whether an error is caused by the files themselves: they exceed a limit, cannot be read, or changed.
// A retry would fail too.
func Refused(err error) bool {
	_, refused := errors.AsType[refusalError](err)
	return refused
}

package agentd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/support/failover"
)

var (
	errForgotten = errors.New("the controller does not know this agent")
	errReplaced  = errors.New("another agentd has taken over this agent's id: give each its own HEDDLE_AGENT_ID")
	errNotHeddle = errors.New("the reply is not a Heddle controller's")
)

const (
	registerTimeout = 4 * time.Second
	// requestTimeout bounds a request that is made beside the sync loop.
	requestTimeout = 15 * time.Second
	// maxUploadTimeout is how far callWithRetries may lengthen that, for a large body on a slow link.
	maxUploadTimeout = 8 * time.Minute
)

// link makes the agent's calls to the controller. Only the sync loop registers and syncs.
type link struct {
	log          *slog.Logger
	http         *http.Client
	replicas     *failover.Replicas
	token        string
	registration client.Registration
	registered   bool // at least once
	seq          int64
	// lastWarning is the kind of failure last logged, so that an outage is logged only once.
	lastWarning string
	failures    int // in a row
	// connected says whether the last sync was answered. Any goroutine may read it.
	connected atomic.Bool
}

func newLink(cfg Config, hostID string, features []string, log *slog.Logger) (*link, error) {
	replicas, err := failover.Parse(cfg.URL)
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = cfg.Parallelism + 1
	// Without pings, an HTTP/2 connection that has died silently would be used for every retry.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 4 * time.Second, PingTimeout: 2 * time.Second}
	return &link{log: log, http: &http.Client{Transport: transport}, replicas: replicas, token: cfg.Token, registration: client.Registration{
		ID: cfg.ID, Instance: rand.Text(), HostID: hostID, Version: heddle.Version(), DefaultCapacity: cfg.Capacity,
		Runtimes: cfg.Runtimes, Labels: cfg.Labels, Secrets: cfg.Secrets, BindMounts: cfg.BindMounts, Features: features,
		Repositories: cfg.Repositories, Capabilities: cfg.Capabilities, Gpus: cfg.GPUs,
	}}, nil
}

// replica returns the address of the replica in use, which is the one that new workers are given.
func (l *link) replica() string { return l.replicas.Current().String() }

// call makes one request to the replica in use. If that fails or is late, the next call goes to the next replica.
func (l *link) call(ctx context.Context, request func(*client.Client) error) error {
	isFailure := func(err error) bool {
		// A poll that the agent cancels itself, to report something or to shut down, is not the replica's fault.
		canceled := errors.Is(ctx.Err(), context.Canceled)
		return !canceled && !errors.Is(err, errForgotten)
	}
	return l.replicas.Try(ctx, 1, isFailure, func(replica *url.URL) error {
		api, err := client.New(client.Config{URL: replica.String(), Token: l.token, HTTP: l.http})
		if err != nil {
			return err
		}
		return request(api)
	})
}

// register retries until the controller accepts the agent or refuses it permanently. It returns nil, nil if ctx ends first.
func (l *link) register(ctx context.Context) (*client.Welcome, error) {
	for pauses := newBackoff(); ; {
		welcome, err := l.registerOnce(ctx)
		switch status := refusalStatus(err); {
		case err == nil:
			l.registered, l.lastWarning, l.failures = true, "", 0
			return welcome, nil
		case ctx.Err() != nil:
			return nil, nil //nolint:nilerr // a shutdown is not a failure
		case client.Code(err) == "replaced":
			return nil, errReplaced
		case isDenial(status) && !l.registered:
			return nil, fmt.Errorf("the controller refused HEDDLE_TOKEN: %w", err)
		case status == http.StatusBadRequest:
			return nil, fmt.Errorf("the controller refused this agent's settings: %w", err)
		}
		l.failed(err)
		if !sleep(ctx, pauses.NextBackOff()) {
			return nil, nil
		}
	}
}

func (l *link) registerOnce(ctx context.Context) (*client.Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, registerTimeout)
	defer cancel()
	var welcome *client.Welcome
	err := l.call(ctx, func(api *client.Client) (err error) {
		welcome, err = client.Body(api.RegisterAgentWithResponse(ctx, l.registration))
		return err
	})
	return welcome, err
}

// sync sends a report once, and returns the assignment in the reply.
func (l *link) sync(ctx context.Context, report client.Report) (client.Assignment, error) {
	l.seq++
	report.Instance, report.Seq = l.registration.Instance, l.seq
	var assignment client.Assignment
	err := l.call(ctx, func(api *client.Client) error {
		reply, err := client.Body(api.SyncAgentWithResponse(ctx, l.registration.ID, report))
		switch {
		case client.Code(err) == "replaced":
			return errReplaced
		case refusalStatus(err) == http.StatusNotFound:
			return errForgotten
		case err != nil:
			return err
		case reply.Capacity < 1:
			// If such a reply were taken for an empty assignment, it would stop every peer.
			return errNotHeddle
		}
		assignment = *reply
		return nil
	})
	if err != nil {
		return client.Assignment{}, err
	}
	l.failures = 0
	l.connected.Store(true)
	if l.lastWarning != "" {
		l.lastWarning = ""
		l.log.Info("in touch with the controller again")
	}
	return assignment, nil
}

// failed counts a failed call, and logs what is wrong if that is new.
func (l *link) failed(err error) {
	l.failures++
	l.connected.Store(false)
	warning := "no answer from the controller at HEDDLE_URL: trying until there is one"
	switch code := client.Code(err); {
	case code == "stale_seq":
		return // A later sync reached the controller first, so nothing is wrong.
	case code == "agent_online":
		warning = "another agentd is online with this id (HEDDLE_AGENT_ID): waiting for it to go"
	case code == "other_host":
		warning = "this id (HEDDLE_AGENT_ID) has peers under another host or state folder: waiting for them to end, or for the agent to be forgotten"
	case isDenial(refusalStatus(err)):
		warning = "the controller no longer accepts HEDDLE_TOKEN: peers go on, but none can start or be reported"
	case refusalStatus(err) != 0:
		warning = "the controller refused a request: trying until it does not"
	case l.failures <= l.replicas.Len():
		return // One slow reply, or one dead replica, is not an outage.
	}
	if warning != l.lastWarning {
		l.lastWarning = warning
		l.log.Warn(warning, "error", err)
	}
}

// clientFor returns a client of the replica in use. Only the sync loop moves on to another.
func (l *link) clientFor(token string) (*client.Client, error) {
	return client.New(client.Config{URL: l.replica(), Token: token, HTTP: l.http})
}

// callWithRetries repeats a request with the agent's token until it succeeds or is permanently refused, or ctx ends.
func (l *link) callWithRetries(ctx context.Context, request func(context.Context, *client.Client) error) error {
	for pauses, timeout := newBackoff(), requestTimeout; ; {
		api, err := l.clientFor(l.token)
		if err != nil {
			return err
		}
		bounded, cancel := context.WithTimeout(ctx, timeout)
		err = request(bounded, api)
		if bounded.Err() != nil {
			timeout = min(2*timeout, maxUploadTimeout)
		}
		cancel()
		if err == nil || isFinal(err) {
			return err
		}
		l.log.Debug("a request failed, and will be tried again", "error", err)
		if !sleep(ctx, pauses.NextBackOff()) {
			return context.Cause(ctx)
		}
	}
}

// isFinal reports whether a request of the agent's would be refused again. A token may be accepted again, and a proxy's
// limit on a body is as final as the controller's.
func isFinal(err error) bool {
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Status == http.StatusRequestEntityTooLarge {
		return true
	}
	status := refusalStatus(err)
	return status != 0 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout && !isDenial(status)
}

// refusalStatus returns the status with which the controller itself refused a request, or 0.
func refusalStatus(err error) int {
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Status < http.StatusInternalServerError && p.Code != "unexpected_reply" {
		return p.Status
	}
	return 0
}

func isDenial(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

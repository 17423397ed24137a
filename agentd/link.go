package agentd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/placement"
)

var (
	errForgotten = errors.New("the controller does not know this agent")
	errReplaced  = errors.New("another agentd has taken over this agent's id: give each its own HEDDLE_AGENT_ID")
	errNotHeddle = errors.New("the reply is not a Heddle controller's")
)

const (
	registerFor = 4 * time.Second
	beadFileFor = 15 * time.Second
)

// link makes the agent's calls to the controller. Only the sync loop registers and syncs.
type link struct {
	log          *slog.Logger
	http         *http.Client
	replicas     []replica
	current      atomic.Int64
	registration client.Registration
	welcomed     bool
	seq          int64
	// trouble is the kind of failure last logged, so that an outage is told once.
	trouble  string
	failures int // in a row
}

// replica has a client of its own, so that the link knows which one answers. Workers are given that one.
type replica struct {
	url *url.URL
	api *client.Client
}

func newLink(cfg Config, hostID string, log *slog.Logger) (*link, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = cfg.Parallelism + 1
	// A connection that has died silently would otherwise be used for every try.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 4 * time.Second, PingTimeout: 2 * time.Second}
	l := &link{log: log, http: &http.Client{Transport: transport}, registration: client.Registration{
		ID: cfg.ID, Instance: rand.Text(), HostID: hostID, Version: heddle.Version(), DefaultCapacity: cfg.Capacity,
		Runtimes: cfg.Runtimes, Labels: cfg.Labels, Secrets: cfg.Secrets, BindMounts: cfg.BindMounts, Features: placement.BuiltIn(),
	}}
	for address := range strings.SplitSeq(cfg.URL, ",") {
		parsed, err := url.Parse(strings.TrimRight(strings.TrimSpace(address), "/"))
		if err != nil {
			return nil, err
		}
		api, err := client.New(client.Config{URL: address, Token: cfg.Token, HTTP: l.http})
		if err != nil {
			return nil, err
		}
		l.replicas = append(l.replicas, replica{parsed, api})
	}
	return l, nil
}

func (l *link) inUse() replica { return l.replicas[l.current.Load()] }

func (l *link) turnToNext() { l.current.Store((l.current.Load() + 1) % int64(len(l.replicas))) }

// replica returns the address of the replica in use.
func (l *link) replica() string { return l.inUse().url.String() }

// register tries until it is welcomed, or refused for good. It returns nothing if ctx ends first.
func (l *link) register(ctx context.Context) (*client.Welcome, error) {
	for pauses := newPauses(); ; {
		try, cancel := context.WithTimeout(ctx, registerFor)
		reply, err := l.inUse().api.RegisterAgentWithResponse(try, l.registration)
		cancel()
		if err == nil && reply.JSON200 == nil {
			err = errNotHeddle
		}
		switch status := refusal(err); {
		case err == nil:
			l.welcomed, l.trouble, l.failures = true, "", 0
			return reply.JSON200, nil
		case ctx.Err() != nil:
			return nil, nil //nolint:nilerr // a shutdown is no failure
		case client.Code(err) == "replaced":
			return nil, errReplaced
		case isDenial(status) && !l.welcomed:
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

// sync makes one try.
func (l *link) sync(ctx context.Context, report client.Report) (client.Assignment, error) {
	l.seq++
	report.Instance, report.Seq = l.registration.Instance, l.seq
	reply, err := l.inUse().api.SyncAgentWithResponse(ctx, l.registration.ID, report)
	switch {
	case client.Code(err) == "replaced":
		return client.Assignment{}, errReplaced
	case refusal(err) == http.StatusNotFound:
		return client.Assignment{}, errForgotten
	case err != nil:
		return client.Assignment{}, err
	case reply.JSON200 == nil || reply.JSON200.Capacity < 1:
		// Taken for an empty assignment, it would stop every peer.
		return client.Assignment{}, errNotHeddle
	}
	if l.failures = 0; l.trouble != "" {
		l.trouble = ""
		l.log.Info("in touch with the controller again")
	}
	return *reply.JSON200, nil
}

// failed turns to the next replica, and says what is wrong if that is new.
func (l *link) failed(err error) {
	l.turnToNext()
	l.failures++
	trouble := "no answer from the controller at HEDDLE_URL: trying until there is one"
	switch code := client.Code(err); {
	case code == "stale_seq":
		return // a repeated request overtook it
	case code == "agent_online":
		trouble = "another agentd is online with this id (HEDDLE_AGENT_ID): waiting for it to go"
	case code == "other_host":
		trouble = "this id (HEDDLE_AGENT_ID) has peers under another host or state folder: waiting for them to end, or for the agent to be forgotten"
	case isDenial(refusal(err)):
		trouble = "the controller no longer accepts HEDDLE_TOKEN: peers go on, but none can start or be reported"
	case refusal(err) != 0:
		trouble = "the controller refused a request: trying until it does not"
	case l.failures <= len(l.replicas):
		return // one slow reply, or one dead replica, is no outage
	}
	if trouble != l.trouble {
		l.trouble = trouble
		l.log.Warn(trouble, "error", err)
	}
}

// beadFile makes one try, as the peer.
func (l *link) beadFile(ctx context.Context, token string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, beadFileFor)
	defer cancel()
	api, err := client.New(client.Config{URL: l.replica(), Token: token, HTTP: l.http})
	if err != nil {
		return nil, err
	}
	// The bytes are passed on as they are, with any fields that are newer than this agent.
	reply, err := api.GetBeadFile(ctx)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	return io.ReadAll(reply.Body)
}

// refusal returns the status with which the controller itself turned a request down, or 0.
func refusal(err error) int {
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Status < http.StatusInternalServerError && p.Code != "unexpected_reply" {
		return p.Status
	}
	return 0
}

func isDenial(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

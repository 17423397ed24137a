// Package client calls a Heddle controller. Its types and operations are
// generated from openapi.yaml; New adds authentication, retries and errors,
// and iterators such as Client.Beads walk the pages of a list. It knows nothing of the controller's code.
package client

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/heddle-run/heddle/internal/support/failover"
)

// Config says which controller to call, and as whom.
type Config struct {
	// URL is the controller's address, such as http://127.0.0.1:7420. Several
	// replicas may be given, with commas between: a failure moves on to the next,
	// and so does a replica that has frozen.
	URL   string
	Token string
	// Actor is the name that changes are recorded under. Empty means the token's name.
	Actor string
	// RetryFor is how long a call is tried again while the controller is
	// unreachable or unavailable, though each replica gets a try however long
	// that takes. Zero means one try in all.
	RetryFor time.Duration
	// HTTP sends the requests. Nil means http.DefaultClient.
	HTTP *http.Client
}

// Client has a method for each operation. A reply of 400 or above comes back
// as a *Problem error, so after a nil error the JSON2xx field is set. For a
// stream, call the operation that lacks the WithResponse suffix and read its body.
type Client struct {
	*ClientWithResponses
}

// New makes a client. It sends nothing.
func New(cfg Config) (*Client, error) {
	replicas, err := failover.Parse(cfg.URL)
	if err != nil {
		return nil, err
	}
	t := &transport{cfg: cfg, replicas: replicas}
	if t.cfg.HTTP == nil {
		t.cfg.HTTP = http.DefaultClient
	}
	generated, err := NewClientWithResponses("/api/v1", WithHTTPClient(t))
	return &Client{generated}, err
}

// Config returns what New made the client from, so that another can call the same controller.
func (c *Client) Config() Config {
	if raw, ok := c.ClientInterface.(*RawClient); ok {
		if t, ok := raw.Client.(*transport); ok {
			return t.cfg
		}
	}
	return Config{}
}

// Body returns the JSON of a call's reply of 200. A success that has none, which only something in the controller's place
// gives, is a *Problem with the code unexpected_reply.
//
//	bead, err := client.Body(api.GetBeadWithResponse(ctx, "shop", "shop-1"))
func Body[T any](reply interface{ GetJSON200() *T }, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	if body := reply.GetJSON200(); body != nil {
		return body, nil
	}
	return nil, &Problem{Status: http.StatusOK, Code: "unexpected_reply", Detail: "the reply is not a Heddle controller's"}
}

// Error returns the problem's detail.
func (p *Problem) Error() string { return p.Detail }

// Code returns the code of the *Problem in err's chain, or "".
func Code(err error) string {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p.Code
	}
	return ""
}

// UnreachableError means that no reply came, so the call may or may not have had its effect.
type UnreachableError struct {
	URL   string
	Cause error
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("cannot reach the controller at %s: %v", e.URL, e.Cause)
}

func (e *UnreachableError) Unwrap() error { return e.Cause }

// Transient reports whether the same call may succeed later.
func Transient(err error) bool {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p.Status >= http.StatusBadGateway && p.Status <= http.StatusGatewayTimeout
	}
	_, unreachable := errors.AsType[*UnreachableError](err)
	return unreachable
}

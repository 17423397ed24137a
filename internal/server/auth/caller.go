// Package auth owns who is calling: tokens, the roles that they carry, and the
// signed tokens of peers. Which role may call what is in openapi.yaml.
package auth

import (
	"context"

	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Role says what a token may do.
type Role string

// The roles. The last three belong to peers and sign-in links, and cannot be given to a stored token.
const (
	Admin   Role = "admin"
	Member  Role = "member"
	Reader  Role = "reader"
	Agent   Role = "agent"
	Worker  Role = "worker"
	RunPeer Role = "run-peer"
	Link    Role = "sign-in-link"
)

// Caller is whoever a request's token stands for.
type Caller struct {
	ID   string // unique, and never changes
	Name string // what its changes are recorded under
	Role Role

	// These confine the caller. A zero value means no restriction.
	Project string
	AgentID string
	RunID   int64

	// For a worker: its attempt.
	Peer    peer.ID
	Nonce   string
	BeadID  string
	Attempt int
	Kind    attempt.Kind
	Params  param.Set

	tokenID string // of a stored token
	pass    string // the hash of the session or sign-in link that it authenticated with
}

// CheckProject refuses a project that the caller is kept out of.
func (c *Caller) CheckProject(name string) error {
	if c.Project != "" && c.Project != name {
		return Forbid("this token is for project %s only", c.Project)
	}
	return nil
}

// Narrow returns the project that a list may be filtered by: the one asked for, or else the caller's own.
func (c *Caller) Narrow(project string) (string, error) {
	if project == "" {
		return c.Project, nil
	}
	return project, c.CheckProject(project)
}

// CheckAgent refuses an id that the caller may not act as.
func (c *Caller) CheckAgent(id string) error {
	if c.AgentID != "" && c.AgentID != id {
		return Forbid("this token is for agent %s only", c.AgentID)
	}
	return nil
}

// Forbid reports a request that the caller's token does not allow.
func Forbid(format string, args ...any) error {
	return problem.New(problem.Forbidden, "forbidden", format, args...)
}

type callerKey struct{}

// With returns a context that carries the caller.
func With(ctx context.Context, c *Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// From returns the context's caller. If there is none, the caller is Heddle itself.
func From(ctx context.Context) *Caller {
	if c, ok := ctx.Value(callerKey{}).(*Caller); ok {
		return c
	}
	return &Caller{ID: "heddle", Name: "heddle"}
}

// Package capacity owns the ratchet by which an agent's limit changes: down at
// once, up only when the agent has acknowledged the latest change. It knows no
// SQL, HTTP or clock.
package capacity

// Ratchet is an agent's capacity. The limit is stored and not derived, because
// after 200 → 100 → 300 the agent may be enforcing any of the three.
type Ratchet struct {
	Default  int
	Override int // 0: none
	Limit    int // what placement may fill
	Revision int64
	Acked    int64
}

// Wanted is what the agent is told to enforce.
func (r Ratchet) Wanted() int {
	if r.Override > 0 {
		return r.Override
	}
	return r.Default
}

// Pending reports whether the agent has yet to acknowledge the last change.
func (r Ratchet) Pending() bool { return r.Acked != r.Revision }

// WithOverride sets the override; 0 removes it.
func (r Ratchet) WithOverride(override int) Ratchet {
	if override != r.Override {
		r.Override = override
		r.Revision++
		r.Limit = min(r.Limit, r.Wanted())
	}
	return r
}

// Restarted returns the ratchet after agentd has restarted. A new process enforces its default until it is told
// otherwise.
func (r Ratchet) Restarted(defaultCapacity int) Ratchet {
	before := r.Wanted()
	r.Default = defaultCapacity
	if r.Wanted() != before {
		r.Revision++
	}
	r.Limit, r.Acked = min(r.Wanted(), r.Default), r.Revision
	if r.Limit != r.Wanted() {
		r.Acked = 0
	}
	return r
}

// Acknowledged returns the ratchet after a report in which the agent acknowledges a revision.
func (r Ratchet) Acknowledged(revision int64) Ratchet {
	if revision == r.Revision {
		r.Limit, r.Acked = r.Wanted(), revision
	}
	return r
}

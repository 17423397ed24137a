package admit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Claim is one part of a footprint, such as "write:docs" or "res:gpu". The queue stores it in this form.
type Claim string

const (
	readClaim     = "read:"
	writeClaim    = "write:"
	resourceClaim = "res:"

	// maxClaimBytes keeps a claim short enough for an index. Two that differ only past it share a lane, which can only delay one of them.
	maxClaimBytes = 500
)

func claimOf(prefix, name string) Claim { return Claim(prefix + problem.Clean(name, maxClaimBytes)) }

func (c Claim) isToken() bool { return !strings.HasPrefix(string(c), resourceClaim) }

// SharedClaims gives, for each request, the token that it writes or the resource that it needs which most of the others want too; or "" if
// few do. Such requests can go straight to that claim's lane, where passes would otherwise have to move them one by one.
func SharedClaims(policy *dispatch.Policy, requests []*attempt.Request) []Claim {
	const many = 100
	claims, wanted := make([][]Claim, len(requests)), map[Claim]int{}
	for i, r := range requests {
		f := footprintOf(policy, r)
		for _, token := range f.Writes {
			claims[i] = append(claims[i], claimOf(writeClaim, token))
		}
		for _, resource := range f.Resources {
			claims[i] = append(claims[i], claimOf(resourceClaim, resource))
		}
		for _, claim := range claims[i] {
			wanted[claim]++
		}
	}
	shared := make([]Claim, len(requests))
	for i := range requests {
		for _, claim := range claims[i] {
			if wanted[claim] >= many && wanted[claim] > wanted[shared[i]] {
				shared[i] = claim
			}
		}
	}
	return shared
}

// footprintOf gives what the request would hold. Only a bead's own work has a footprint.
func footprintOf(policy *dispatch.Policy, r *attempt.Request) dispatch.Footprint {
	if !r.Kind.Rules().IsWork {
		return dispatch.Footprint{}
	}
	return policy.Footprint(r.Labels)
}

// locks are the tokens and resources that a project's attempts hold.
type locks struct {
	policy  *dispatch.Policy
	readers map[string]string   // by token: one bead that reads it
	writers map[string]string   // by token: the bead that writes it
	waiting map[string]string   // by token: the first bead that waits to write it
	users   map[string][]string // by resource
}

func newLocks(policy *dispatch.Policy) *locks {
	return &locks{policy, map[string]string{}, map[string]string{}, map[string]string{}, map[string][]string{}}
}

func (l *locks) hold(id string, f dispatch.Footprint) {
	for _, token := range f.Reads {
		l.readers[token] = id
	}
	for _, token := range f.Writes {
		l.writers[token] = id
	}
	for _, resource := range f.Resources {
		l.users[resource] = append(l.users[resource], id)
	}
}

func (l *locks) wait(id string, f dispatch.Footprint) {
	for _, token := range f.Writes {
		l.waiting[token] = cmp.Or(l.waiting[token], id)
	}
}

// conflicts lists the parts of the bead's footprint that it cannot have now.
func (l *locks) conflicts(id string, f dispatch.Footprint) (found Refusal) {
	add := func(claim Claim, code, format string, args ...any) {
		found.Obstacles = append(found.Obstacles, problem.Obstacle{Code: code, Detail: fmt.Sprintf(format, args...)})
		found.Claims = append(found.Claims, claim)
	}
	for _, token := range f.Writes {
		switch holder := cmp.Or(l.writers[token], l.readers[token]); {
		case holder == "":
		case token == dispatch.SerialToken:
			add(claimOf(writeClaim, token), "footprint_held", "%s has no footprint, such beads run one at a time, and %s has the turn", id, holder)
		default:
			add(claimOf(writeClaim, token), "footprint_held", "%s writes %s, which %s holds", id, token, holder)
		}
	}
	for _, token := range f.Reads {
		if writer := l.writers[token]; writer != "" {
			add(claimOf(readClaim, token), "footprint_held", "%s reads %s, which %s is writing", id, token, writer)
		} else if writer := l.waiting[token]; writer != "" {
			add(claimOf(readClaim, token), "footprint_held", "%s reads %s, which %s is waiting ahead of it to write", id, token, writer)
		}
	}
	for _, resource := range f.Resources {
		if users := l.users[resource]; len(users) >= cmp.Or(l.policy.Resources[resource], 1) {
			add(claimOf(resourceClaim, resource), "resource_held", "%s needs the resource %s, all of which is held by %s", id, resource, problem.Few(users))
		}
	}
	return found
}

// Conflict reports whether one who holds the first footprint keeps out one who wants the second.
func Conflict(policy *dispatch.Policy, held, wanted dispatch.Footprint) bool {
	l := newLocks(policy)
	l.hold("holder", held)
	return l.conflicts("", wanted).Refused()
}

// WaitsOn reports whether the claim is among those that the request waits for.
func (r Refusal) WaitsOn(claim Claim) bool { return slices.Contains(r.Claims, claim) }

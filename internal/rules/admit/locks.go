package admit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// LockKey is one part of a footprint, such as "write:docs" or "res:gpu". The queue stores it in this form.
type LockKey string

const (
	readPrefix     = "read:"
	writePrefix    = "write:"
	resourcePrefix = "res:"

	// maxKeyBytes keeps a lock short enough for an index. Two that differ only past it share a lane, which can only delay one of them.
	maxKeyBytes = 500
)

func keyOf(prefix, name string) LockKey { return LockKey(prefix + problem.Clean(name, maxKeyBytes)) }

func (k LockKey) isToken() bool { return !strings.HasPrefix(string(k), resourcePrefix) }

// SharedKeys gives, for each request, the token that it writes or the resource that it needs which most of the others want too; or "" if
// few do. Such requests can go straight to that lock's lane, where passes would otherwise have to move them one by one.
func SharedKeys(policy *dispatch.Policy, requests []*attempt.Request) []LockKey {
	const many = 100
	keys, wanted := make([][]LockKey, len(requests)), map[LockKey]int{}
	for i, r := range requests {
		f := footprintOf(policy, r)
		for _, token := range f.Writes {
			keys[i] = append(keys[i], keyOf(writePrefix, token))
		}
		for _, resource := range f.Resources {
			keys[i] = append(keys[i], keyOf(resourcePrefix, resource))
		}
		for _, key := range keys[i] {
			wanted[key]++
		}
	}
	shared := make([]LockKey, len(requests))
	for i := range requests {
		for _, key := range keys[i] {
			if wanted[key] >= many && wanted[key] > wanted[shared[i]] {
				shared[i] = key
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
	add := func(key LockKey, code, format string, args ...any) {
		found.Obstacles = append(found.Obstacles, problem.Obstacle{Code: code, Detail: fmt.Sprintf(format, args...)})
		found.Keys = append(found.Keys, key)
	}
	for _, token := range f.Writes {
		switch holder := cmp.Or(l.writers[token], l.readers[token]); {
		case holder == "":
		case token == dispatch.SerialToken:
			add(keyOf(writePrefix, token), obstacle.FootprintHeld, "%s has no footprint, such beads run one at a time, and %s has the turn", id, holder)
		default:
			add(keyOf(writePrefix, token), obstacle.FootprintHeld, "%s writes %s, which %s holds", id, token, holder)
		}
	}
	for _, token := range f.Reads {
		if writer := l.writers[token]; writer != "" {
			add(keyOf(readPrefix, token), obstacle.FootprintHeld, "%s reads %s, which %s is writing", id, token, writer)
		} else if writer := l.waiting[token]; writer != "" {
			add(keyOf(readPrefix, token), obstacle.FootprintHeld, "%s reads %s, which %s is waiting ahead of it to write", id, token, writer)
		}
	}
	for _, resource := range f.Resources {
		if users := l.users[resource]; len(users) >= cmp.Or(l.policy.Resources[resource], 1) {
			add(keyOf(resourcePrefix, resource), obstacle.ResourceHeld, "%s needs the resource %s, all of which is held by %s", id, resource, problem.Few(users))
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

// WaitsOn reports whether the lock is among those that the request waits for.
func (r Refusal) WaitsOn(key LockKey) bool { return slices.Contains(r.Keys, key) }

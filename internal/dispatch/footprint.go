package dispatch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/problem"
)

// Footprint is what a bead holds while it has a peer. It is stored with the
// peer in this form, so that editing a running bead's labels releases nothing.
type Footprint struct {
	Reads     []string `json:"reads,omitempty"`
	Writes    []string `json:"writes,omitempty"`
	Resources []string `json:"resources,omitempty"`
}

// serialToken is written by every bead that has no footprint, where those run
// one at a time. No label can name it.
const serialToken = ""

// Footprint reads a bead's fp:, area: and res: labels.
func (p *Policy) Footprint(labels []string) Footprint {
	var f Footprint
	for _, label := range labels {
		kind, name := bead.SplitLabel(label)
		token, read := strings.CutPrefix(name, "read:")
		switch {
		case name == "":
		case kind == "fp" && read && token != "":
			f.Reads = append(f.Reads, token)
		case kind == "fp":
			f.Writes = append(f.Writes, name)
		case kind == "area" && len(p.Areas[name]) > 0:
			f.Writes = append(f.Writes, p.Areas[name]...)
		case kind == "area":
			f.Writes = append(f.Writes, name)
		case kind == "res" && !slices.Contains(f.Resources, name): // a file may repeat a label
			f.Resources = append(f.Resources, name)
		}
	}
	if p.SerialWithoutFootprint && len(f.Reads)+len(f.Writes) == 0 {
		f.Writes = []string{serialToken}
	}
	return f
}

// IsZero reports whether the footprint holds nothing.
func (f Footprint) IsZero() bool { return len(f.Reads)+len(f.Writes)+len(f.Resources) == 0 }

// Locks are the tokens and resources that a project's peers hold. Beads are
// offered to it in dispatch order.
type Locks struct {
	policy  *Policy
	readers map[string]string   // by token: one bead that reads it
	writers map[string]string   // by token: the bead that writes it
	queued  map[string]string   // by token: a bead that waits to write it
	users   map[string][]string // by resource
}

// NewLocks starts with nothing held.
func NewLocks(policy *Policy) *Locks {
	return &Locks{policy, map[string]string{}, map[string]string{}, map[string]string{}, map[string][]string{}}
}

// Hold gives a bead its footprint.
func (l *Locks) Hold(id string, f Footprint) {
	for _, token := range f.Reads {
		l.readers[token] = id
	}
	for _, token := range f.Writes {
		l.writers[token] = id
	}
	for _, kind := range f.Resources {
		l.users[kind] = append(l.users[kind], id)
	}
}

// Offer reports whether the bead may start now. If it may not, those behind it
// go ahead, except readers of what it waits to write: a stream of them would
// otherwise keep it out for ever.
func (l *Locks) Offer(id string, f Footprint) bool {
	if l.tokensFree(f) {
		return !slices.ContainsFunc(f.Resources, l.exhausted)
	}
	for _, token := range f.Writes {
		l.queued[token] = cmp.Or(l.queued[token], id)
	}
	return false
}

func (l *Locks) tokensFree(f Footprint) bool {
	return !slices.ContainsFunc(f.Writes, func(token string) bool { return l.writers[token] != "" || l.readers[token] != "" }) &&
		!slices.ContainsFunc(f.Reads, func(token string) bool { return l.writers[token] != "" || l.queued[token] != "" })
}

func (l *Locks) exhausted(kind string) bool {
	return len(l.users[kind]) >= cmp.Or(l.policy.Resources[kind], 1)
}

// Explain says why Offer would refuse the bead.
func (l *Locks) Explain(id string, f Footprint) []problem.Obstacle {
	var found problem.Obstacles
	for _, token := range f.Writes {
		switch holder := cmp.Or(l.writers[token], l.readers[token]); {
		case holder == "":
		case token == serialToken:
			found.Add("footprint_held", "%s has no footprint, such beads run one at a time, and %s has the turn", id, holder)
		default:
			found.Add("footprint_held", "%s writes %s, which %s holds", id, token, holder)
		}
	}
	for _, token := range f.Reads {
		if writer := l.writers[token]; writer != "" {
			found.Add("footprint_held", "%s reads %s, which %s is writing", id, token, writer)
		} else if writer := l.queued[token]; writer != "" {
			found.Add("footprint_held", "%s reads %s, which %s is waiting ahead of it to write", id, token, writer)
		}
	}
	for _, kind := range f.Resources {
		if l.exhausted(kind) {
			found.Add("resource_held", "%s needs the resource %s, all of which is held by %s", id, kind, problem.Few(l.users[kind]))
		}
	}
	return found
}

// Room is how many more beads may start beside those whose peers are still there.
func (p *Policy) Room(holding int) int {
	const unbounded = 1 << 30
	if p.Mode == Wave && holding > 0 {
		return 0
	}
	return max(0, cmp.Or(p.Width, unbounded)-holding)
}

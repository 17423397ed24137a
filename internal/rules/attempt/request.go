package attempt

import (
	"cmp"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
)

// Request is an attempt that wants a slot. It has all that placing needs, so placing reads no bead.
type Request struct {
	Rank
	Kind     Kind
	Worker   string   // as the bead asks for it: see RunBy
	Number   int      // of the attempt, from 1
	Labels   []string // those that may give it a footprint
	Failures Failures
	// It does not start before either of these.
	DeferredUntil, RetryAt time.Time
	// BeadUpdatedAt is when the bead last changed, so that the start can be stamped after that.
	BeadUpdatedAt time.Time
}

// RunBy names the worker that runs the request, or "" if the project leaves such attempts to people.
func (r *Request) RunBy(s *dispatch.Settings) string { return r.Kind.Rules().Worker(s, r.Worker) }

// Failures names the agents that a request should not go to again.
type Failures struct {
	On         []string // those on which the bead's last attempts failed
	NoInputsOn []string // those that could not give it its inputs
}

// Any reports whether it names an agent.
func (f Failures) Any() bool { return len(f.On)+len(f.NoInputsOn) > 0 }

// Rank is a request's place in its project's queue: by priority, then oldest, then id.
type Rank struct {
	Priority int
	SinceUs  int64 // Unix microseconds
	BeadID   string
}

// A bead's own work has its priority, from 0. Every other kind of attempt goes ahead of that.
const (
	planPriority     = -4 // A person is waiting for it.
	gatePriority     = -3 // The merge queue is waiting for it.
	reviewPriority   = -2
	validatePriority = -1 // A verdict may release much else.
)

// RankOf gives the place of a bead's own work.
func RankOf(t *bead.Tracked) Rank { return Rank{t.Priority, t.CreatedAt.UnixMicro(), t.ID} }

// Compare is negative if r goes first.
func (r Rank) Compare(other Rank) int {
	return cmp.Or(cmp.Compare(r.Priority, other.Priority), cmp.Compare(r.SinceUs, other.SinceUs), cmp.Compare(r.BeadID, other.BeadID))
}

// Next gives the attempt that the bead wants, or nil. A bead has at most one attempt, and none while it is closed or blocked.
// While its change is on its way, it has only those that judge that change.
func Next(t *bead.Tracked) *Request {
	if t == nil || t.Peer != 0 || !t.Status.Live() || t.Blocked() {
		return nil
	}
	for _, kind := range kinds {
		if kind.Rules().Judges != (t.Landing.Change != 0) {
			continue
		}
		if r, wanted := kind.RequestFor(t); wanted {
			return r
		}
	}
	return nil
}

// RequestFor gives the bead's request for this kind of attempt, and whether the bead wants that as it stands.
func (k Kind) RequestFor(t *bead.Tracked) (r *Request, wanted bool) {
	r = &Request{
		Kind: k, Number: t.LastAttempt + 1, Failures: Failures{On: t.Hosts.Failed, NoInputsOn: t.Hosts.NoInputs},
		DeferredUntil: t.DeferredUntil(), RetryAt: t.RetryAt, BeadUpdatedAt: t.UpdatedAt,
	}
	return r, k.Rules().Request(t, r)
}

// Equal reports whether both ask the same. Either may be nil.
func (r *Request) Equal(other *Request) bool {
	if r == nil || other == nil {
		return r == other
	}
	return r.Rank == other.Rank && r.Kind == other.Kind && r.Worker == other.Worker && r.Number == other.Number &&
		slices.Equal(r.Labels, other.Labels) && slices.Equal(r.Failures.On, other.Failures.On) && slices.Equal(r.Failures.NoInputsOn, other.Failures.NoInputsOn) &&
		r.DeferredUntil.Equal(other.DeferredUntil) && r.RetryAt.Equal(other.RetryAt) && r.BeadUpdatedAt.Equal(other.BeadUpdatedAt)
}

package landing

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/duration"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// The window is how many changes are tested at once. It grows with each landing, and is halved by each failure.
const (
	firstWindow = 20
	minWindow   = 3
	maxWindow   = 100
)

// Branch is what is known of a project's branch and its remote. It is stored in this form.
type Branch struct {
	// These are the settings that the rest was found under.
	URL      string `json:"url"`
	Name     string `json:"name"`
	GateSpec string `json:"gateSpec"`
	// DispatchingSince is zero while the project does not dispatch.
	DispatchingSince time.Time `json:"dispatchingSince,omitzero"`

	// Seen is the remote as a host last saw it. FetchedAt is when that host began to look, since what was pushed after that may be missing.
	Seen      Seen      `json:"seen"`
	FetchedAt time.Time `json:"fetchedAt,omitzero"`
	// LandTaskStartedAt becomes FetchedAt when that task reports.
	LandTaskStartedAt time.Time `json:"landTaskStartedAt,omitzero"`
	// Created is true if Heddle made the branch.
	Created bool `json:"created,omitempty"`

	Window int `json:"window"`
	// Orders are the commits that a host was told to push since the last landing. Any of them may turn up on the branch.
	Orders []Order `json:"orders,omitempty"`
	// LastLanded is the last commit that landed, for as long as the branch has it. Dropped is set if it went with no trace of its changes, until a person has seen that.
	LastLanded string `json:"lastLanded,omitempty"`
	Dropped    Drop   `json:"dropped,omitzero"`
	// CatchUp is the bead that was last filed to merge HEAD.
	CatchUp string `json:"catchUp,omitempty"`

	// Red is set while changes wait because the gate fails on the tip. RedPeer has its output.
	Red     Trouble `json:"red,omitzero"`
	RedPeer peer.ID `json:"redPeer,omitempty"`
	// Refusal is set while the remote can be read and will not take a push. RefusedTo are the hosts that have tried since it was last due.
	Refusal   Trouble  `json:"refusal,omitzero"`
	RefusedTo []string `json:"refusedTo,omitempty"`
	// Unreachable has the hosts that could not use the remote. They get no checkouts.
	Unreachable map[string]Trouble `json:"unreachable,omitempty"`
	// Lander is the host that last did the queue's git work, and so has the freshest mirror.
	Lander string `json:"lander,omitempty"`
	// NoHostSince is set while a change waits for git work that no host can do.
	NoHostSince time.Time `json:"noHostSince,omitzero"`

	FetchAt time.Time `json:"fetchAt,omitzero"`
	PruneAt time.Time `json:"pruneAt,omitzero"`
	// DueAt is when the clock will next give the queue something to do.
	DueAt time.Time `json:"dueAt,omitzero"`
}

// Drop is a landed commit that somebody took off the branch.
type Drop struct {
	Commit  string    `json:"commit"`
	AgentID string    `json:"agentId"` // its mirror has the commit
	At      time.Time `json:"at"`
}

// Order is a commit that a host was told to put on the branch.
type Order struct {
	Change int64  `json:"change"`
	Commit string `json:"commit"`
}

// Clone returns a copy that later changes do not reach. For nil, it is a branch of which nothing is known.
func (b *Branch) Clone() *Branch {
	if b == nil {
		return &Branch{}
	}
	c := *b
	c.Orders, c.RefusedTo, c.Unreachable = slices.Clone(b.Orders), slices.Clone(b.RefusedTo), maps.Clone(b.Unreachable)
	return &c
}

// Remote names the branch for a host. Only a branch of Heddle's own follows HEAD: a person's, such as a release's, may be behind on purpose.
func (b *Branch) Remote() Remote {
	return Remote{URL: b.URL, Branch: b.Name, FollowsHead: b.Created || b.Name == DefaultBranch, Head: PinnedHead(b.URL, b.Name, b.Seen.Exists, b.Seen.Head)}
}

// PinnedHead names the branch that stands for a remote's HEAD, given what was last seen of it; or "". In a folder, HEAD is whatever a person
// has checked out, which may be unfinished work. So once the landing branch exists, it keeps to the branch that it was made from.
func PinnedHead(url, branch string, exists bool, head string) string {
	if isFolder(url) && exists && head != branch {
		return head
	}
	return ""
}

func isFolder(url string) bool {
	return strings.HasPrefix(url, "/") || strings.HasPrefix(url, "file://")
}

// LookedSince reports whether what is known of the remote is from a look that began after the instant. The branch may be nil.
func (b *Branch) LookedSince(instant time.Time) bool { return b != nil && b.FetchedAt.After(instant) }

// AwaitsFirstLook reports whether the project has begun to dispatch, and no host has seen the remote since.
func (b *Branch) AwaitsFirstLook() bool {
	return !b.DispatchingSince.IsZero() && !b.LookedSince(b.DispatchingSince)
}

// IsRed reports whether changes wait because the gate fails on the tip. The branch may be nil.
func (b *Branch) IsRed() bool { return b != nil && b.Red.Count > 0 }

// wasOrdered reports whether a host was told to push the change, and could still do so. The branch may be nil.
func (b *Branch) wasOrdered(c *Change) bool {
	return b != nil && slices.ContainsFunc(b.Orders, func(o Order) bool { return o.Change == c.ID })
}

// UndecidedPushes lists the changes that a host was told to push, for as long as no host has since reported on the branch.
// The branch may be nil.
func (b *Branch) UndecidedPushes() (changes []int64) {
	if b == nil || !b.LandTaskStartedAt.After(b.FetchedAt) {
		return nil
	}
	for _, order := range b.Orders {
		changes = append(changes, order.Change)
	}
	return changes
}

// UnreachableFrom lists the hosts that get no checkouts, in order. The branch may be nil.
func (b *Branch) UnreachableFrom() []string {
	if b == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(b.Unreachable))
}

// noteUnreachable records that a host could not use the remote, and reports whether that has now become persistent.
func (b *Branch) noteUnreachable(agentID, cause string, now time.Time) bool {
	was := b.Unreachable[agentID]
	if b.Unreachable == nil {
		b.Unreachable = map[string]Trouble{}
	}
	if !was.RetryAt.After(now) { // Checkouts that were placed together and fail together count once.
		b.Unreachable[agentID] = was.again(cause, firstRemoteRetry, maxRemoteRetry, now)
	}
	return !was.Persistent() && b.Unreachable[agentID].Persistent()
}

// TryNow ends each wait for another look at the remote.
func (b *Branch) TryNow(now time.Time) {
	b.FetchAt, b.PruneAt = now, time.Time{}
	if b.Refusal.Count > 0 {
		b.Refusal.RetryAt = now
	}
	for agentID, trouble := range b.Unreachable {
		trouble.RetryAt = now
		b.Unreachable[agentID] = trouble
	}
}

// allowOneMoreFailure takes the remote's trouble out of the inbox until it has failed once more.
func (b *Branch) allowOneMoreFailure() {
	b.Refusal.Count = min(b.Refusal.Count, persistentAfter-1)
	for agentID, trouble := range b.Unreachable {
		trouble.Count = min(trouble.Count, persistentAfter-1)
		b.Unreachable[agentID] = trouble
	}
}

// RetestNow ends the wait for another run of the gate on a red branch.
func (b *Branch) RetestNow(now time.Time) {
	if b.IsRed() {
		b.Red.RetryAt = now
	}
}

const (
	firstRemoteRetry, maxRemoteRetry = time.Second, 30 * time.Second
	firstRedRetry, maxRedRetry       = time.Minute, 30 * time.Minute
	// persistentAfter is how many failures in a row need a person. Fewer may be a brief network fault.
	persistentAfter = 3
)

// Trouble is a failure that is tried again, ever less often. It is zero if there is none.
type Trouble struct {
	Cause   string    `json:"cause"`
	Count   int       `json:"count"`
	Since   time.Time `json:"since"`
	RetryAt time.Time `json:"retryAt"`
}

func (t Trouble) again(cause string, first, limit time.Duration, now time.Time) Trouble {
	return Trouble{
		Cause: problem.Clean(strings.Join(strings.Fields(cause), " "), peer.MaxErrorBytes), Count: t.Count + 1,
		Since: cmp.Or(t.Since, now), RetryAt: now.Add(duration.Backoff(first, limit, t.Count+1)),
	}
}

// Persistent reports whether it has lasted long enough to need a person.
func (t Trouble) Persistent() bool { return t.Count >= persistentAfter }

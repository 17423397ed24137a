package fleet

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/wake"
	"github.com/heddle-run/heddle/internal/support/lists"
)

const nonceLength = 10

// Orders gathers the peers that a transaction reserves and stops. They are
// applied together at its end, because agents are locked last, and all at once.
type Orders struct {
	now time.Time
	hub *wake.Hub

	reserved []db.PeerInsertParams
	specs    map[string][]byte
	gpus     map[int]int // by place in reserved, how many a peer needs if it needs any

	stopIDs     []int64
	stopReasons []string
	killIDs     []int64

	refusedIDs    []int64
	refusedCauses []string

	silent      []string // agents whose peers are lost, unless they have reported since
	silentSince time.Time
}

// NewOrders returns an empty set of orders.
func NewOrders(now time.Time, hub *wake.Hub) *Orders {
	return &Orders{now: now, hub: hub, specs: map[string][]byte{}, gpus: map[int]int{}}
}

// NewPeerIDs gives out the ids of n peers, and the time when it did. The fleet must be locked.
func NewPeerIDs(ctx context.Context, tx *db.Tx, n int) ([]peer.ID, time.Time, error) {
	next, err := tx.PeerNextIDs(ctx, n)
	if err != nil {
		return nil, time.Time{}, err
	}
	return lists.Map(next.IDs, func(id int64) peer.ID { return peer.ID(id) }), next.Now, nil
}

// Reserve orders a peer. The row needs an id from NewPeerIDs, and Orders fills in its SpecID, ReservedAt, Nonce and GPUs.
func (o *Orders) Reserve(spec peer.Spec, row db.PeerInsertParams) {
	row.SpecID = spec.ID
	o.specs[spec.ID] = spec.JSON
	if spec.GPUs > 0 {
		o.gpus[len(o.reserved)] = spec.GPUs
	}
	o.reserved = append(o.reserved, row)
}

// Stop asks for a peer to be stopped and removed. Its slot stays held until then.
func (o *Orders) Stop(id peer.ID, reason string) {
	o.stopIDs, o.stopReasons = append(o.stopIDs, int64(id)), append(o.stopReasons, reason)
}

// Kill is Stop with no stop signal and no grace. It also cuts short the grace of a peer that is already stopping.
func (o *Orders) Kill(id peer.ID, reason string) {
	o.Stop(id, reason)
	o.killIDs = append(o.killIDs, int64(id))
}

// Refuse marks as failed a peer that exited 0, since its result was refused.
func (o *Orders) Refuse(id peer.ID, cause string) {
	o.refusedIDs, o.refusedCauses = append(o.refusedIDs, int64(id)), append(o.refusedCauses, cause)
}

// Reserved counts the peers that were reserved.
func (o *Orders) Reserved() int { return len(o.reserved) }

// Empty reports whether Apply has nothing to do.
func (o *Orders) Empty() bool {
	return len(o.reserved)+len(o.stopIDs)+len(o.refusedIDs)+len(o.silent) == 0
}

// Apply locks the agents concerned, and carries the orders out. It gives
// db.ErrRetry if an agent's limit fell, or its GPUs changed, after the pool was loaded.
func (o *Orders) Apply(ctx context.Context, tx *db.Tx) (err error) {
	if o.Empty() {
		return nil
	}
	slots := map[string]int{}
	for i := range o.reserved {
		slots[o.reserved[i].AgentID]++
	}
	var stopping []string
	if changed := slices.Concat(o.stopIDs, o.refusedIDs); len(changed) > 0 {
		stopping, err = tx.PeerListAgents(ctx, changed)
		if err != nil {
			return err
		}
	}
	chosen := slices.Collect(maps.Keys(slots))
	concerned := slices.Concat(chosen, stopping, o.silent)
	agents, err := tx.AgentHold(ctx, concerned)
	if err != nil {
		return err
	}
	if len(chosen) > 0 {
		if err := o.insert(ctx, tx, chosen, slots); err != nil {
			return err
		}
	}
	if len(o.stopIDs) > 0 {
		if err := tx.PeerStop(ctx, o.stopIDs, o.stopReasons); err != nil {
			return err
		}
	}
	if len(o.killIDs) > 0 {
		if err := tx.PeerKill(ctx, o.killIDs); err != nil {
			return err
		}
	}
	if len(o.refusedIDs) > 0 {
		if err := tx.PeerSetRefused(ctx, o.refusedIDs, o.refusedCauses); err != nil {
			return err
		}
	}
	tx.AfterCommit(func() { o.hub.Agents(concerned...) })
	return o.declareLost(ctx, tx, agents)
}

func (o *Orders) insert(ctx context.Context, tx *db.Tx, agents []string, slots map[string]int) error {
	occupied, err := tx.AgentOccupy(ctx, agents, lists.Map(agents, func(id string) int { return slots[id] }))
	if err != nil {
		return err
	}
	if occupied.Agents < len(agents) {
		return db.ErrRetry
	}
	if err := o.assignGPUs(ctx, tx); err != nil {
		return err
	}
	ids := slices.Collect(maps.Keys(o.specs))
	if err := tx.SpecInsert(ctx, ids, lists.Map(ids, func(id string) []byte { return o.specs[id] })); err != nil {
		return err
	}
	nonce := strings.ToLower(rand.Text()[:nonceLength]) // One is enough for them all, since their ids differ.
	// The time is not the pass's own: a peer that was removed since then may have made the room, and the two must not seem to overlap.
	for i := range o.reserved {
		o.reserved[i].ReservedAt, o.reserved[i].Nonce = occupied.Now, nonce
	}
	_, err = tx.PeerInsert(ctx, o.reserved)
	return err
}

func (o *Orders) declareLost(ctx context.Context, tx *db.Tx, locked []*db.AgentHoldRow) error {
	var lost []string
	for _, a := range locked {
		if a.LastSeen.Before(o.silentSince) {
			lost = append(lost, a.ID)
		}
	}
	if len(lost) == 0 {
		return nil
	}
	tx.AfterCommit(o.hub.Kick)
	return tx.PeerSetLost(ctx, lost)
}

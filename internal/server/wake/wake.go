// Package wake owns the hints that spare a wait: that a pass is worth running,
// that an agent's assignment has changed, and that webhooks may have work. A lost
// hint costs some delay, one heartbeat for an agent, and nothing else. It knows nothing of what has changed.
package wake

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heddle-run/heddle/db"
)

// maxPayload is what Postgres allows a notification, less room for the last id.
const maxPayload = 7500

// Hub passes hints around one replica, and to the others.
type Hub struct {
	db     *db.DB
	logger *slog.Logger
	origin string // marks this replica's own notifications
	kicks  chan struct{}
	toSend chan struct{}

	mu       sync.Mutex
	watchers map[string][]chan struct{} // by agent
	unsent   map[string]bool
}

// New makes a hub. Hints reach other replicas only while Notify runs, and come from them while Listen does.
func New(database *db.DB, logger *slog.Logger) *Hub {
	return &Hub{
		db: database, logger: logger, origin: rand.Text(), kicks: make(chan struct{}, 1), toSend: make(chan struct{}, 1),
		watchers: map[string][]chan struct{}{}, unsent: map[string]bool{},
	}
}

// Kick asks this replica for a pass.
func (h *Hub) Kick() { signal(h.kicks) }

// Kicks yields once for any number of kicks.
func (h *Hub) Kicks() <-chan struct{} { return h.kicks }

// Agents wakes the agents' long polls, on whichever replica they wait.
func (h *Hub) Agents(ids ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, id := range ids {
		h.unsent[id] = true
	}
	h.wakeLocal(ids)
	signal(h.toSend)
}

// webhooksKey stands among agents' ids, and cannot be one.
const webhooksKey = "/webhooks"

// Webhooks tells every replica that a webhook may soon have something due.
func (h *Hub) Webhooks() { h.Agents(webhooksKey) }

// WatchWebhooks is Watch for those hints.
func (h *Hub) WatchWebhooks() (woken <-chan struct{}, stop func()) { return h.Watch(webhooksKey) }

// writesKey takes the place of an agent's id in the hint that a replica has written events. No agent can have it.
const writesKey = "/writes"

// Wrote tells the other replicas that this one has written events.
func (h *Hub) Wrote() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unsent[writesKey] = true
	signal(h.toSend)
}

// WatchWrites is Watch for the other replicas' calls of Wrote.
func (h *Hub) WatchWrites() (woken <-chan struct{}, stop func()) { return h.Watch(writesKey) }

func (h *Hub) wakeLocal(ids []string) {
	for _, id := range ids {
		for _, watcher := range h.watchers[id] {
			signal(watcher)
		}
	}
}

// Watch returns a channel that yields after each hint for the agent, until stop is called.
func (h *Hub) Watch(id string) (woken <-chan struct{}, stop func()) {
	watcher := make(chan struct{}, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.watchers[id] = append(h.watchers[id], watcher)
	return watcher, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.watchers[id] = slices.DeleteFunc(h.watchers[id], func(c chan struct{}) bool { return c == watcher })
		if len(h.watchers[id]) == 0 {
			delete(h.watchers, id)
		}
	}
}

// Notify sends hints to the other replicas until ctx ends. They go outside the
// transactions that cause them, because commits that notify take turns across the cluster.
func (h *Hub) Notify(ctx context.Context) {
	failures := db.FailureLog{Logger: h.logger, Message: "wake-ups cannot be sent; work may start up to a heartbeat late"}
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.toSend:
		}
		h.mu.Lock()
		ids := slices.Collect(maps.Keys(h.unsent))
		clear(h.unsent)
		h.mu.Unlock()
		for len(ids) > 0 {
			payload := []byte(h.origin)
			for ; len(ids) > 0 && len(payload) < maxPayload; ids = ids[1:] {
				payload = append(append(payload, ' '), ids[0]...)
			}
			failures.Record(ctx, h.db.Single(func(q *db.Queries) error { return q.WakeNotify(ctx, string(payload)) }))
		}
	}
}

// Listen takes in the other replicas' hints until ctx ends.
func (h *Hub) Listen(ctx context.Context) {
	failures := db.FailureLog{Logger: h.logger, Message: "wake-ups cannot be received; work may start up to a heartbeat late"}
	for {
		err := h.db.Listen(ctx, func(payload string) {
			if origin, ids, _ := strings.Cut(payload, " "); origin != h.origin {
				h.mu.Lock()
				defer h.mu.Unlock()
				h.wakeLocal(strings.Fields(ids))
			}
		})
		failures.Record(ctx, err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

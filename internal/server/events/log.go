// Package events owns the record of what changed and who changed it: written
// with the change, and read as one feed that any replica can resume without
// gaps. It knows nothing of what an event means.
package events

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Kind names what happened. The event package lists the kinds.
type Kind = event.Kind

// System is the actor of the events that nobody asked for.
const System = "heddle"

// PeerActor is the name that a peer acts under.
func PeerActor(id peer.ID) string { return "peer " + id.String() }

// IsPeerActor reports whether PeerActor gives the name.
func IsPeerActor(name string) bool {
	id, found := strings.CutPrefix(name, "peer ")
	return found && peer.ParseID(id) != 0
}

// Event is one change. The ids that do not apply are zero.
type Event struct {
	Kind    Kind
	Actor   string
	Detail  string
	BeadID  string
	Peer    peer.ID
	AgentID string
	RunID   int64
	// Replaced keeps, whole and by field, the texts that the change overwrote.
	Replaced map[string]string
	// Facts are its outcome, as fields. A writer may leave them nil, but those of an Entry never are.
	Facts *event.Facts
}

func (e *Event) factsJSON() (text []byte) {
	if e.Facts != nil && *e.Facts != (event.Facts{}) {
		text, _ = json.Marshal(e.Facts) // Only a time past the year 9999 fails, and the event then has no facts.
	}
	return text
}

func (e *Event) replacedJSON() (text []byte) {
	if len(e.Replaced) > 0 {
		text, _ = json.Marshal(e.Replaced) // Strings always encode.
	}
	return text
}

const maxDetailBytes = 2000

// Log gathers a transaction's events.
type Log []*Event

// Add appends an event.
func (l *Log) Add(e Event) { *l = append(*l, &e) }

// Write stores the events, if there are any, and empties the log. The project is "" for the fleet's.
func (l *Log) Write(ctx context.Context, tx *db.Tx, project string, now time.Time) error {
	if len(*l) == 0 {
		return nil
	}
	log := *l
	*l = nil
	tx.NoteEvents()
	return tx.EventInsert(ctx, db.EventInsertParams{
		At:       now,
		Project:  project,
		Kinds:    lists.Map(log, func(e *Event) string { return string(e.Kind) }),
		Actors:   lists.Map(log, func(e *Event) string { return e.Actor }),
		Details:  lists.Map(log, func(e *Event) string { return problem.Clean(e.Detail, maxDetailBytes) }),
		BeadIDS:  lists.Map(log, func(e *Event) string { return e.BeadID }),
		PeerIDS:  lists.Map(log, func(e *Event) int64 { return int64(e.Peer) }),
		AgentIDS: lists.Map(log, func(e *Event) string { return e.AgentID }),
		RunIDS:   lists.Map(log, func(e *Event) int64 { return e.RunID }),
		Replaced: lists.Map(log, (*Event).replacedJSON),
		Facts:    lists.Map(log, (*Event).factsJSON),
	})
}

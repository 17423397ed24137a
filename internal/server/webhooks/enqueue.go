package webhooks

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/webhook"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// enqueueBatch is how many events one transaction queues for each webhook.
const enqueueBatch = 200

func cursorOf(row *db.Webhook) events.Cursor {
	return events.Cursor{Position: row.CursorPosition, N: int32(row.CursorN)}
}

// QueueAll queues for each webhook the events that have been committed. A caller that is about to delete a project, and so its events, calls it first.
func (w *Webhooks) QueueAll(caller context.Context) error {
	ctx, cancel := context.WithCancel(context.Background()) // The caller's token must not narrow the feed.
	defer cancel()
	defer context.AfterFunc(caller, cancel)()
	last, err := w.feed.CatchUp(ctx)
	for err == nil {
		var behind []*db.Webhook
		err = w.db.Read(ctx, func(tx *db.Tx) error {
			rows, err := tx.WebhookListQueues(ctx, "")
			behind = slices.DeleteFunc(lists.Map(rows, webhookOf), func(row *db.Webhook) bool { return row.CursorPosition > last })
			return err
		})
		if err != nil || len(behind) == 0 {
			break
		}
		_, err = w.enqueue(ctx, behind)
	}
	return err
}

func webhookOf(row *db.WebhookListQueuesRow) *db.Webhook { return &row.Webhook }

// enqueue reads one page of the feed for all the webhooks, and copies into their queues what each takes.
// A copy outlives its event, so neither retention nor the deletion of a project takes it from a receiver that is away.
func (w *Webhooks) enqueue(ctx context.Context, rows []*db.Webhook) (more bool, err error) {
	oldest := cursorOf(rows[0])
	var kinds []event.Kind
	for _, row := range rows {
		kinds = append(kinds, w.subscriptionOf(row).Kinds...)
		if cursorOf(row).Before(oldest) {
			oldest = cursorOf(row)
		}
	}
	slices.Sort(kinds)
	page, err := w.feed.Read(ctx, events.Query{Kinds: slices.Compact(kinds), Paging: db.Paging{After: oldest.String(), Limit: enqueueBatch}})
	if problem.Code(err) == "cursor_pruned" {
		return true, w.skipPruned(ctx, rows)
	}
	if err != nil {
		return false, err
	}
	return page.More, w.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		for _, row := range rows {
			moved, err := moveCursor(ctx, tx, row, page.Cursor)
			if err == nil && moved {
				err = w.insertDeliveries(ctx, tx, row, page.Entries)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// moveCursor moves a webhook's cursor forward. It reports false if that is further already, or if another replica has moved it.
func moveCursor(ctx context.Context, tx *db.Tx, row *db.Webhook, to events.Cursor) (bool, error) {
	if !cursorOf(row).Before(to) {
		return false, nil
	}
	moved, err := tx.WebhookMoveCursor(ctx, db.WebhookMoveCursorParams{
		ID: row.ID, FromPosition: row.CursorPosition, FromN: row.CursorN, ToPosition: to.Position, ToN: int(to.N),
	})
	return moved > 0, err
}

func (w *Webhooks) insertDeliveries(ctx context.Context, tx *db.Tx, row *db.Webhook, entries []events.Entry) error {
	s, batch := w.subscriptionOf(row), db.DeliveryInsertParams{WebhookID: row.ID}
	for _, e := range entries {
		routine := e.Kind == "agent.offline" && e.Facts.Outcome == "shut-down" && slices.Contains(w.OwnAgents, e.AgentID)
		if cursorOf(row).Before(e.Cursor) && s.Takes(e.Kind, e.Project) && !routine && !s.Repeats(noticeOf(e)) {
			batch.Positions = append(batch.Positions, e.Cursor.Position)
			batch.Ns = append(batch.Ns, int(e.Cursor.N))
			batch.Bodies = append(batch.Bodies, w.body(s, e))
		}
	}
	if len(batch.Bodies) == 0 {
		return nil
	}
	return tx.DeliveryInsert(ctx, batch)
}

// skipPruned moves cursors past events that were pruned before they were read, and tells a person. Retention
// stops at the oldest cursor, so only a replica of an older release can have done that.
func (w *Webhooks) skipPruned(ctx context.Context, rows []*db.Webhook) error {
	return w.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		pruned, err := tx.EventFeedPruned(ctx)
		if err != nil {
			return err
		}
		for _, row := range rows {
			moved, err := moveCursor(ctx, tx, row, events.Cursor{Position: pruned.PrunedPosition, N: int32(pruned.PrunedN)})
			if err == nil && moved {
				err = recordPruned(ctx, tx, row.ID)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// recordPruned counts what was pruned as one event, since nobody can know how many the webhook would have taken.
func recordPruned(ctx context.Context, tx *db.Tx, id string) error {
	row, err := tx.WebhookLock(ctx, id)
	if err != nil {
		return err
	}
	if err := recordDropped(ctx, tx, row, 1, "events were pruned before it had read them"); err != nil {
		return err
	}
	return tx.WebhookSetHealth(ctx, row.Health, id)
}

// payload is the body that Standard Webhooks recommends.
type payload struct {
	Type      event.Kind `json:"type"`
	Timestamp time.Time  `json:"timestamp"`
	Data      any        `json:"data"`
}

func noticeOf(e events.Entry) webhook.Notice {
	return webhook.Notice{Kind: e.Kind, Detail: e.Detail, Project: e.Project, BeadID: e.BeadID, AgentID: e.AgentID, RunID: e.RunID, Facts: *e.Facts}
}

// body is what is posted for an event.
func (w *Webhooks) body(s webhook.Subscription, e events.Entry) []byte {
	var message any = payload{Type: e.Kind, Timestamp: e.At, Data: w.present(e)}
	if s.Format == webhook.Slack {
		message = webhook.Chat(noticeOf(e), s.DashboardURL)
	}
	text, _ := json.Marshal(message) // Strings, numbers and times from Postgres always encode.
	return text
}

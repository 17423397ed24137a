// Package webhooks owns subscriptions to events, and their deliveries. Each webhook has a cursor in the feed, so writers
// of events do nothing for it, and a queue in Postgres, from which any replica delivers. It knows nothing of what an event means.
package webhooks

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/webhook"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/project"
	"github.com/heddle-run/heddle/internal/server/wake"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/signedpost"
)

// Webhooks adds, lists, tests and removes webhooks.
type Webhooks struct {
	// MovingURL is the controller's present address, if its next start may have another. Links to it lead to DashboardURL instead.
	MovingURL, DashboardURL string
	// OwnAgents start and stop with the controller, so no webhook is told that they have shut down.
	OwnAgents []string

	db      *db.DB
	feed    *events.Feed
	hub     *wake.Hub
	client  *signedpost.Client
	present func(events.Entry) any
}

// New makes the webhooks of a database. present gives an event as the API shows it.
func New(database *db.DB, feed *events.Feed, hub *wake.Hub, present func(events.Entry) any) *Webhooks {
	return &Webhooks{db: database, feed: feed, hub: hub, client: signedpost.New("Heddle", webhook.CallTimeout), present: present}
}

// Webhook is a subscription, and how its deliveries are going.
type Webhook struct {
	ID           string
	Subscription webhook.Subscription
	CreatedAt    time.Time
	Health       webhook.Health
	Pending      int       // It counts the events that wait to be delivered.
	NextTryAt    time.Time // It is zero unless they wait after a failure.

	queue webhook.Queue
}

// WorthWaiting reports whether a command that has waited for its events since some time should go on. The database must share its clock.
func (w Webhook) WorthWaiting(since time.Time) bool { return w.queue.WorthWaiting(since, time.Now()) }

const idLength = 10

// orMissing echoes only what may be a mistyped id. Anything else may be a URL or a secret, given by mistake.
func orMissing(id string, err error) error {
	if !errors.Is(err, db.ErrNoRows) {
		return err
	}
	named := "with that id"
	if len(id) <= idLength+2 && !strings.ContainsFunc(id, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		named = strconv.Quote(id)
	}
	return problem.New(problem.NotFound, "webhook_not_found", "there is no webhook %s", named)
}

func (w *Webhooks) subscriptionOf(row *db.Webhook) webhook.Subscription {
	kinds := lists.Map(row.Kinds, func(kind string) event.Kind { return event.Kind(kind) })
	return webhook.Subscription{URL: row.URL, Kinds: kinds, Project: row.Project, Format: row.Format, DashboardURL: cmp.Or(row.DashboardURL, w.DashboardURL)}
}

func queueOf(row *db.WebhookListQueuesRow) webhook.Queue {
	return webhook.Queue{Health: row.Webhook.Health, LeasedUntil: row.Webhook.LeasedUntil, HasUntried: row.HasUntried, FirstRetryAt: row.FirstRetryAt}
}

// Create stores a webhook, which gets the events that follow, and returns it with its secret.
func (w *Webhooks) Create(ctx context.Context, request webhook.Request, key db.Key) (created Webhook, secret string, err error) {
	s, err := request.Parse()
	if err != nil {
		return created, "", err
	}
	if s.DashboardURL == w.MovingURL {
		s.DashboardURL = ""
	}
	last, err := w.feed.CatchUp(ctx)
	if err != nil {
		return created, "", err
	}
	err = w.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		// Only the id is stored under the key, so no copy of the secret or the URL outlives the webhook.
		id, err := db.Once(ctx, tx, key, func() (string, error) { return insert(ctx, tx, s, events.Cursor{Position: last + 1}) })
		if err != nil {
			return err
		}
		row, err := tx.WebhookGet(ctx, id)
		created, secret = Webhook{ID: id, Subscription: w.subscriptionOf(row), CreatedAt: row.CreatedAt}, row.Secret
		tx.AfterCommit(w.hub.Webhooks)
		return orMissing(id, err)
	})
	return created, secret, err
}

func insert(ctx context.Context, tx *db.Tx, s webhook.Subscription, start events.Cursor) (id string, err error) {
	if s.Project != "" {
		if _, err := project.Get(ctx, tx, s.Project); err != nil {
			return "", err
		}
	}
	if err := tx.WebhookLockCreation(ctx); err != nil {
		return "", err
	}
	count, err := tx.WebhookCount(ctx)
	if err != nil {
		return "", err
	}
	if count >= webhook.MaxWebhooks {
		return "", problem.New(problem.Conflict, "too_many_webhooks", "a controller may have %d webhooks: remove one first", webhook.MaxWebhooks)
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return "", err
	}
	id = strings.ToLower(rand.Text()[:idLength])
	if err := tx.WebhookInsert(ctx, db.WebhookInsertParams{
		ID: id, URL: s.URL, Secret: signedpost.NewSecret(), Kinds: lists.Map(s.Kinds, func(kind event.Kind) string { return string(kind) }),
		Project: s.Project, Format: s.Format, DashboardURL: s.DashboardURL, CreatedAt: now, CursorPosition: start.Position, CursorN: int(start.N),
	}); err != nil {
		return "", err
	}
	return id, announce(ctx, tx, &db.Webhook{ID: id, URL: s.URL, Project: s.Project}, "webhook.added", "")
}

// announce writes an event about a webhook. Members read it, so it names only the receiver's origin.
func announce(ctx context.Context, tx *db.Tx, row *db.Webhook, kind event.Kind, cause string) error {
	now, err := tx.Now(ctx)
	if err != nil {
		return err
	}
	detail := "webhook " + row.ID + " to " + webhook.Origin(row.URL)
	if cause != "" {
		detail += ": " + cause
	}
	log := events.Log{{Kind: kind, Actor: auth.From(ctx).Name, Detail: detail}}
	return log.Write(ctx, tx, row.Project, now)
}

// List gives a page of the webhooks, by id.
func (w *Webhooks) List(ctx context.Context, paging db.Paging) (page db.Page[Webhook], err error) {
	var after string
	if err := paging.Position(&after); err != nil {
		return page, err
	}
	all, err := w.list(ctx, func(row *db.Webhook) bool { return row.ID > after })
	return db.PageOf(paging, all, func(hook Webhook) string { return hook.ID }), err
}

// Undelivered lists the webhooks that have yet to get an event that has been committed.
func (w *Webhooks) Undelivered(ctx context.Context) ([]Webhook, error) {
	if err := w.QueueAll(ctx); err != nil {
		return nil, err
	}
	all, err := w.list(ctx, func(*db.Webhook) bool { return true })
	return slices.DeleteFunc(all, func(hook Webhook) bool { return hook.Pending == 0 }), err
}

func (w *Webhooks) list(ctx context.Context, keep func(*db.Webhook) bool) (hooks []Webhook, err error) {
	err = w.db.Read(ctx, func(tx *db.Tx) error {
		rows, err := tx.WebhookListQueues(ctx, "")
		if err != nil {
			return err
		}
		rows = slices.DeleteFunc(rows, func(row *db.WebhookListQueuesRow) bool { return !keep(&row.Webhook) })
		hooks = make([]Webhook, len(rows))
		for i, row := range rows {
			stored := &row.Webhook
			hooks[i] = Webhook{ID: stored.ID, Subscription: w.subscriptionOf(stored), CreatedAt: stored.CreatedAt, Health: stored.Health, queue: queueOf(row)}
			if next, waiting := hooks[i].queue.Next(row.Now); waiting && stored.Health.LastError != "" {
				hooks[i].NextTryAt = next.At
			}
			hooks[i].Pending, err = tx.DeliveryCount(ctx, stored.ID)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return hooks, err
}

// Remove deletes a webhook, with the events that wait for it.
func (w *Webhooks) Remove(ctx context.Context, id string) error {
	return w.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		row, err := tx.WebhookDelete(ctx, id)
		if err != nil {
			return orMissing(id, err)
		}
		return announce(ctx, tx, row, "webhook.removed", "")
	})
}

// Test calls the receiver once, with an event that is not in the feed. A success makes all that waits due at once.
// A failure changes nothing.
func (w *Webhooks) Test(ctx context.Context, id string) (result signedpost.Result, err error) {
	var row *db.Webhook
	if err := w.db.Read(ctx, func(tx *db.Tx) error {
		row, err = tx.WebhookGet(ctx, id)
		return orMissing(id, err)
	}); err != nil {
		return result, err
	}
	test := events.Event{Kind: event.WebhookTest, Actor: auth.From(ctx).Name, Detail: "webhook " + id + " works", Facts: &event.Facts{}}
	body := w.body(w.subscriptionOf(row), events.Entry{Event: test, Cursor: cursorOf(row), At: time.Now().UTC(), Project: row.Project})
	result = w.client.Post(ctx, signedpost.Message{URL: row.URL, Secret: row.Secret, ID: "msg_" + id + "_test_" + rand.Text(), Body: body})
	if result.Failure != "" {
		return result, nil
	}
	return result, w.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		row, err := tx.WebhookLock(ctx, id)
		if err != nil {
			return orMissing(id, err)
		}
		if err := recordSuccess(ctx, tx, row, true); err != nil {
			return err
		}
		tx.AfterCommit(w.hub.Webhooks)
		return tx.WebhookSetHealth(ctx, row.Health, id)
	})
}

package webhooks

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/webhook"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Inbox lists the webhooks whose deliveries keep failing, and those that have dropped events. With a project, it lists only that project's own.
func (w *Webhooks) Inbox(ctx context.Context, project string) (items []inbox.Item, err error) {
	hooks, err := w.list(ctx, func(row *db.Webhook) bool {
		return row.Health.NeedsPerson() && (project == "" || row.Project == project)
	})
	return lists.Map(hooks, func(hook Webhook) inbox.Item {
		return webhook.Item(hook.ID, hook.Subscription, hook.Health, hook.Pending)
	}), err
}

// DismissDropped forgets that a webhook has dropped events.
func (w *Webhooks) DismissDropped(ctx context.Context, id string) error {
	return w.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		row, err := tx.WebhookLock(ctx, id)
		if err != nil {
			return ignoreRemoved(err)
		}
		row.Health.Dropped, row.Health.DroppedSince = 0, time.Time{}
		return tx.WebhookSetHealth(ctx, row.Health, id)
	})
}

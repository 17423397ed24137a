package webhooks

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/webhook"
	"github.com/heddle-run/heddle/internal/support/signedpost"
)

// claim is the right to make a webhook's next call, until its lease ends. A webhook has one call under way at a time.
type claim struct {
	number   int64
	at       time.Time
	delivery *db.WebhookDelivery
	message  signedpost.Message
}

func ignoreRemoved(err error) error {
	if errors.Is(err, db.ErrNoRows) {
		return nil
	}
	return err
}

// claimNext returns nil if no call is due.
func claimNext(ctx context.Context, tx *db.Tx, id string) (*claim, error) {
	row, err := tx.WebhookLock(ctx, id)
	if err != nil {
		return nil, ignoreRemoved(err)
	}
	queues, err := tx.WebhookListQueues(ctx, id)
	if err != nil {
		return nil, err
	}
	c := &claim{at: queues[0].Now}
	next, waiting := queueOf(queues[0]).Next(c.at)
	switch {
	case !waiting || next.At.After(c.at):
		return nil, nil
	case next.Retry:
		c.delivery, err = tx.DeliveryGetRetry(ctx, id)
	default:
		c.delivery, err = tx.DeliveryGetUntried(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	c.message = signedpost.Message{URL: row.URL, Secret: row.Secret, ID: fmt.Sprintf("msg_%s_%d_%d", id, c.delivery.Position, c.delivery.N), Body: c.delivery.Body}
	c.number, err = tx.WebhookClaim(ctx, c.at.Add(webhook.Lease), id)
	return c, err
}

// record stores how the call went, and ends the lease. It does nothing if another replica has taken the claim over.
func (c *claim) record(ctx context.Context, tx *db.Tx, result signedpost.Result) error {
	row, err := tx.WebhookLock(ctx, c.delivery.WebhookID)
	if err != nil || row.Claim != c.number {
		return ignoreRemoved(err)
	}
	if result.Failure != "" {
		err = c.recordFailure(ctx, tx, row, result)
	} else if err = tx.DeliveryDelete(ctx, row.ID, c.delivery.Position, c.delivery.N); err == nil {
		err = recordSuccess(ctx, tx, row, row.Health.InOutage())
	}
	if err != nil {
		return err
	}
	return tx.WebhookRelease(ctx, row.Health, row.ID)
}

// recordSuccess updates the health in a locked row, which the caller stores. So do recordFailure and recordDropped.
func recordSuccess(ctx context.Context, tx *db.Tx, row *db.Webhook, retryAll bool) error {
	now, err := tx.Now(ctx)
	if err != nil {
		return err
	}
	if retryAll {
		if err := tx.DeliveryRetryAll(ctx, now, row.ID); err != nil {
			return err
		}
	}
	retriesWaiting, err := tx.DeliveryAnyRetry(ctx, row.ID)
	if err != nil {
		return err
	}
	wasStuck := row.Health.Stuck()
	row.Health.Succeed(now, retriesWaiting)
	if wasStuck && !row.Health.Stuck() {
		return announce(ctx, tx, row, "webhook.recovered", "")
	}
	return nil
}

func (c *claim) recordFailure(ctx context.Context, tx *db.Tx, row *db.Webhook, result signedpost.Result) error {
	now, err := tx.Now(ctx)
	if err != nil {
		return err
	}
	d, wasStuck := c.delivery, row.Health.Stuck()
	failure := webhook.Failure{Began: c.at, Ended: now, Cause: result.Failure, Unanswered: result.Unanswered, RetryAfter: result.RetryAfter}
	tries := row.Health.Fail(failure, webhook.Tries{Count: d.Tries, FirstAt: d.FirstTryAt})
	if err := tx.DeliverySetTries(ctx, db.DeliverySetTriesParams{
		WebhookID: row.ID, Position: d.Position, N: d.N, Tries: tries.Count, FirstTryAt: tries.FirstAt, NextTryAt: tries.NextAt,
	}); err != nil {
		return err
	}
	if !wasStuck && row.Health.Stuck() {
		if err := announce(ctx, tx, row, "webhook.failing", result.Failure); err != nil {
			return err
		}
	}
	queuedBefore, minTries := row.Health.Expiry(now)
	dropped, err := tx.DeliveryDeleteExpired(ctx, row.ID, queuedBefore, minTries)
	if err != nil || dropped == 0 {
		return err
	}
	return recordDropped(ctx, tx, row, int(dropped), "events that it had not taken in time were dropped")
}

// recordDropped announces only the first loss until a person dismisses it, so that its event is not the cause of another for ever.
func recordDropped(ctx context.Context, tx *db.Tx, row *db.Webhook, count int, cause string) error {
	row.Health.Dropped += count
	if !row.Health.DroppedSince.IsZero() {
		return nil
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return err
	}
	row.Health.DroppedSince = now
	return announce(ctx, tx, row, "webhook.dropped", cause)
}

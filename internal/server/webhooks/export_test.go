package webhooks

import (
	"context"
	"time"
)

// RestAfterLook makes one look, and returns how long the replica would then leave the database alone if it had been idle for so long.
func (d *Deliverer) RestAfterLook(ctx context.Context, idle time.Duration) (time.Duration, error) {
	untilDue, err := d.look(ctx)
	d.senders.running.Wait()
	if wokeItself := len(d.wake) > 0; wokeItself {
		return 0, err
	}
	wait, _ := d.pace(untilDue, d.started.Add(time.Duration(d.activeAt.Load())+idle))
	return wait, err
}

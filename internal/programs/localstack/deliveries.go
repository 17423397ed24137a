package localstack

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/heddle-run/heddle/internal/rules/webhook"
	"github.com/heddle-run/heddle/internal/server/webhooks"
)

// finishDeliveries waits for webhooks' receivers, and names what they have still not got. No other replica would deliver it.
func (s *Stack) finishDeliveries(hooks *webhooks.Webhooks, finish func()) {
	s.awaitReceivers(hooks)
	finish()
	const readTimeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(s.parts.healthy, readTimeout)
	defer cancel()
	left, err := hooks.Undelivered(ctx)
	if err != nil && !s.Failed() {
		s.Notify("some events may not have reached their webhooks: " + err.Error())
	}
	for _, hook := range left {
		s.Notify(webhook.DescribeUndelivered(hook.ID, hook.Subscription, hook.Health, hook.Pending) + "; the local stack tries again when it next runs")
	}
}

// awaitReceivers listens for signals itself, since the command's context has ended already if a signal is what stops the stack.
func (s *Stack) awaitReceivers(hooks *webhooks.Webhooks) {
	ctx, stop := signal.NotifyContext(s.parts.healthy, os.Interrupt, syscall.SIGTERM)
	defer stop()
	began := time.Now()
	// However the wait ends, what is left is named next.
	_ = s.await(ctx, func() (string, error) {
		left, err := hooks.Undelivered(ctx)
		i := slices.IndexFunc(left, func(hook webhooks.Webhook) bool { return hook.WorthWaiting(began) })
		if i < 0 {
			return "", err
		}
		return fmt.Sprintf("webhook %s to %s to take its last events (Ctrl-C skips this)", left[i].ID, webhook.Origin(left[i].Subscription.URL)), err
	})
}

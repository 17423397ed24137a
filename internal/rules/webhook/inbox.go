package webhook

import (
	"fmt"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/inbox"
)

const itemNoun = "webhook"

// NeedsPerson reports whether the inbox has an item about the webhook.
func (h *Health) NeedsPerson() bool { return h.Stuck() || h.Dropped > 0 }

// Item is the item about a webhook that needs a person. Members read it, so it names only the receiver's origin.
func Item(id string, s Subscription, h Health, pending int) inbox.Item {
	item := inbox.Item{Title: fmt.Sprintf("Webhook %s to %s", id, Origin(s.URL)), Project: s.Project}
	if !h.Stuck() {
		item.ID, item.Kind, item.Since, item.Dismissible = inbox.ID(itemNoun, id, "dropped"), inbox.Failed, h.DroppedSince, true
		item.Detail = countEvents(h.Dropped) + " could not be delivered to this webhook in time, and will not be tried again"
		item.Commands = []string{inbox.Command("inbox", "dismiss", item.ID)}
		return item
	}
	item.ID, item.Kind, item.Since = inbox.ID(itemNoun, id, "failing"), inbox.Stuck, h.StuckSince
	item.Detail = fmt.Sprintf("deliveries to this webhook fail: %s. Still to be delivered: %s", h.LastError, countEvents(pending))
	if h.Dropped > 0 {
		item.Detail += ". Dropped: " + countEvents(h.Dropped)
	}
	item.Commands = []string{inbox.Command("webhook", "test", id), inbox.Command("webhook", "remove", id)}
	return item
}

// DescribeUndelivered says what a replica leaves for a webhook as it stops.
func DescribeUndelivered(id string, s Subscription, h Health, pending int) string {
	text := fmt.Sprintf("webhook %s to %s has yet to get %s", id, Origin(s.URL), countEvents(pending))
	if h.LastError != "" {
		text += " (" + h.LastError + ")"
	}
	return text
}

// OfItem returns the webhook that an item's id is about, or "".
func OfItem(itemID string) string {
	parts := strings.Split(itemID, ":")
	if len(parts) != 3 || parts[0] != itemNoun {
		return ""
	}
	return parts[1]
}

func countEvents(n int) string {
	if n == 1 {
		return "1 event"
	}
	return fmt.Sprintf("%d events", n)
}

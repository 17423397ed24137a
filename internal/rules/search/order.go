package search

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Row holds the fields of a bead that lists are sorted and counted by.
type Row struct {
	ID, Title, Status, Type, Assignee string
	Priority                          int
	Labels                            []string
	CreatedAt, UpdatedAt, ClosedAt    time.Time
}

// Order names a way to sort beads. Ties go by priority, then newest first, then by id.
type Order string

// The orders. Texts are compared in lower case, and the three times come newest first.
const (
	ByID       Order = "id"
	ByPriority Order = "priority"
	ByTitle    Order = "title"
	ByStatus   Order = "status"
	ByType     Order = "type"
	ByAssignee Order = "assignee"
	ByCreated  Order = "created"
	ByUpdated  Order = "updated"
	ByClosed   Order = "closed"
	Oldest     Order = "oldest"
	// Hybrid is bd's policy: the last two days' beads by priority, and then the rest, each oldest first.
	Hybrid Order = "hybrid"
)

const (
	hybridWindow = 48 * time.Hour
	// maxKeyBytes bounds the text in a Key, which travels in a URL as a cursor.
	maxKeyBytes = 1000
)

// Key is a bead's place in an order. Its fields are compared in turn.
type Key struct {
	Text      string `json:",omitempty"`
	Rank      int    `json:",omitempty"`
	TimeUs    int64  `json:",omitempty"`
	Priority  int32
	CreatedUs int64
	ID        string
}

func (k *Key) compare(other *Key) int {
	return cmp.Or(strings.Compare(k.Text, other.Text), cmp.Compare(k.Rank, other.Rank), cmp.Compare(k.TimeUs, other.TimeUs),
		cmp.Compare(k.Priority, other.Priority), cmp.Compare(other.CreatedUs, k.CreatedUs), strings.Compare(k.ID, other.ID))
}

// Sort says how to sort a list.
type Sort struct {
	Order   Order
	Reverse bool
}

// Keys returns the keys of the rows in order, leaving out those up to and including after, unless that is nil.
// Only Hybrid depends on now.
func (s Sort) Keys(rows []Row, after *Key, now time.Time) []*Key {
	compare := (*Key).compare
	if s.Reverse {
		compare = func(a, b *Key) int { return b.compare(a) }
	}
	var keys []*Key
	for i := range rows {
		key := s.Order.key(&rows[i], now)
		if after == nil || compare(key, after) > 0 {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, compare)
	return keys
}

func (o Order) key(r *Row, now time.Time) *Key {
	key := &Key{Priority: int32(r.Priority), CreatedUs: r.CreatedAt.UnixMicro(), ID: r.ID}
	switch o {
	case ByID:
		return &Key{ID: r.ID}
	case ByPriority:
	case ByTitle:
		key.Text = sortText(r.Title)
	case ByStatus:
		key.Text = sortText(r.Status)
	case ByType:
		key.Text = sortText(r.Type)
	case ByAssignee:
		key.Text = sortText(r.Assignee)
	case ByCreated:
		key.TimeUs = -r.CreatedAt.UnixMicro()
	case ByUpdated:
		key.TimeUs = -r.UpdatedAt.UnixMicro()
	case ByClosed:
		key.TimeUs = -r.ClosedAt.UnixMicro()
	case Oldest:
		key.TimeUs = r.CreatedAt.UnixMicro()
	case Hybrid:
		key.Rank, key.TimeUs = r.Priority, r.CreatedAt.UnixMicro()
		if now.Sub(r.CreatedAt) >= hybridWindow {
			key.Rank = bead.LeastUrgent + 1
		}
	}
	return key
}

func sortText(text string) string { return problem.Clean(strings.ToLower(text), maxKeyBytes) }

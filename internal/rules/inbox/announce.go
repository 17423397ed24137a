package inbox

import (
	"fmt"
	"slices"
	"time"
)

const (
	// StuckGrace is how long something must stay stuck to be announced. Agents take a moment to register, or to come back from a restart.
	StuckGrace = 2 * time.Second

	// An item whose cause began longer ago than oldAfter probably came with an import.
	oldAfter = time.Hour
	// MaxOldAnnounced bounds the old items that one look announces one by one.
	MaxOldAnnounced = 20
	// MaxAnnounced bounds all of those, whatever their age.
	MaxAnnounced = 1000
)

// Seen is what the last look saw of an inbox, by the items' ids. It is stored as JSON.
type Seen map[string]Sighting

// Sighting tells one occurrence of an item from the next.
type Sighting struct {
	// Since is zero unless the item is Dated.
	Since    time.Time `json:"since,omitzero"`
	ChangeID int64     `json:"changeId,omitempty"`
	// PendingSince is when it was first seen. It is zero once the item has been announced.
	PendingSince time.Time `json:"pendingSince,omitzero"`
}

// Look is one reading of an inbox.
type Look struct {
	Items []Item
	Now   time.Time
	// Last is true if no other look may follow soon, so that nothing waits out the StuckGrace.
	Last bool
	// AgentsInDoubt is true while an agent is silent and has not been declared offline. What is stuck may then only seem so.
	AgentsInDoubt bool
	// OwnAgentsStopped is true while a controller and its own agents shut down. Work that then waits for those agents is not announced.
	OwnAgentsStopped bool
	// NewsFrom is set for the first look after an upgrade. What is older was in the inbox already, and is not announced.
	NewsFrom time.Time
}

// Compare returns the items that are to be announced, and what has then been seen. An item
// that has left is forgotten, so it is announced again if it returns. It changes nothing in s.
func (s Seen) Compare(look Look) (added []Item, next Seen) {
	next = make(Seen, len(look.Items))
	for _, item := range look.Items {
		if _, repeated := next[item.ID]; repeated {
			continue
		}
		sighting, known := s[item.ID]
		if !known || sighting.ChangeID != item.ChangeID || item.Dated && item.Since.After(sighting.Since) {
			sighting = Sighting{ChangeID: item.ChangeID, PendingSince: look.Now}
			if item.Dated {
				sighting.Since = item.Since
			}
		}
		switch {
		case item.AgentsAway && look.OwnAgentsStopped && !sighting.PendingSince.IsZero():
			continue
		case item.Since.Before(look.NewsFrom):
			sighting.PendingSince = time.Time{}
		case !sighting.PendingSince.IsZero() && look.confirms(item, sighting.PendingSince):
			sighting.PendingSince = time.Time{}
			added = append(added, item)
		}
		next[item.ID] = sighting
	}
	return added, next
}

// confirms reports whether the item is certain enough to announce. Only a stuck one may be a passing state.
func (l Look) confirms(item Item, firstSeen time.Time) bool {
	return item.Kind != Stuck || !l.AgentsInDoubt && (l.Last || l.Now.Sub(firstSeen) >= StuckGrace)
}

// Pending reports whether an item is still to be announced.
func (s Seen) Pending() bool {
	for _, sighting := range s {
		if !sighting.PendingSince.IsZero() {
			return true
		}
	}
	return false
}

// Limit divides new items into those that are announced one by one, and the rest. Both have the oldest first, and the rest are the oldest.
func Limit(added []Item, now time.Time) (each, rest []Item) {
	added = slices.Clone(added)
	slices.SortStableFunc(added, func(a, b Item) int { return a.Since.Compare(b.Since) })
	old := 0
	for old < len(added) && now.Sub(added[old].Since) > oldAfter {
		old++
	}
	cut := max(0, old-MaxOldAnnounced, len(added)-MaxAnnounced)
	return added[cut:], added[:cut]
}

// Summary returns an item that stands for several of one project, or with no project, of the fleet.
func Summary(project string, items []Item) Item {
	summary := Item{
		ID: ID("inbox", "more"), Kind: items[0].Kind, Title: fmt.Sprintf("More items in the inbox: %d", len(items)), Project: project,
		Detail: "too many entered it at once for each to be announced, and these are the oldest", Commands: []string{Command("inbox")},
	}
	if project != "" {
		summary.ID, summary.Commands = ID("inbox", project, "more"), []string{Command("inbox", "--project", project)}
	}
	return summary
}

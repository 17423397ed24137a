package dispatch

import (
	"cmp"

	"github.com/heddle-run/heddle/internal/bead"
)

// Rank is a bead's place in the order of dispatch: by priority, then oldest, then id.
type Rank struct {
	Priority  int
	CreatedUs int64
	ID        string
}

// RankOf gives the bead's place.
func RankOf(t *bead.Tracked) Rank { return Rank{t.Priority, t.CreatedAt.UnixMicro(), t.ID} }

// Compare is negative if r goes first.
func (r Rank) Compare(other Rank) int {
	return cmp.Or(cmp.Compare(r.Priority, other.Priority), cmp.Compare(r.CreatedUs, other.CreatedUs), cmp.Compare(r.ID, other.ID))
}

// Order compares beads by their ranks.
func Order(a, b *bead.Tracked) int { return RankOf(a).Compare(RankOf(b)) }

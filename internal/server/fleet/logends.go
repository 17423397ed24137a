package fleet

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// LogFollower is a reader of a peer's log, who has read up to Position.
type LogFollower struct {
	Peer     peer.ID
	Position int64
}

// LogsChanged reports, with one statement, for which of the followers Output has something to say: there is
// more output, or the peer has ended or is gone. It checks no access, which Output does.
func (f *Fleet) LogsChanged(ctx context.Context, followers []LogFollower) (changed []bool, err error) {
	err = f.db.Read(ctx, func(tx *db.Tx) error {
		rows, err := tx.StreamListLogEnds(ctx, lists.Map(followers, func(l LogFollower) int64 { return int64(l.Peer) }))
		ends := lists.Index(rows, func(r *db.StreamListLogEndsRow) peer.ID { return r.ID })
		changed = lists.Map(followers, func(l LogFollower) bool {
			end := ends[l.Peer]
			return end == nil || end.Ended || end.LogEnd > l.Position
		})
		return err
	})
	return changed, err
}

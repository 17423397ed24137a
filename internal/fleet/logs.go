package fleet

import (
	"bytes"
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/peer"
)

// Output is a stretch of what a peer printed.
type Output struct {
	Data  []byte
	End   int64 // to go on from
	Final bool  // the peer has ended
}

// Output reads what the peer printed after the given position, as far as that is kept.
func (f *Fleet) Output(ctx context.Context, id string, after int64) (out Output, err error) {
	err = f.db.Read(ctx, func(tx *db.Tx) error {
		p, err := visiblePeer(ctx, tx, id)
		if err != nil {
			return err
		}
		out = Output{End: p.LogEnd, Final: p.Outcome != ""}
		if p.LogEnd > after {
			out.Data, err = ReadLog(ctx, tx, p.ID, after)
		}
		return err
	})
	return out, err
}

// ReadLog joins the chunks of a peer's output that end after the given position.
func ReadLog(ctx context.Context, tx *db.Tx, id peer.ID, after int64) ([]byte, error) {
	chunks, err := tx.PeerLogList(ctx, id, after)
	data := bytes.Join(db.Map(chunks, func(c *db.PeerLogListRow) []byte { return c.Data }), nil)
	return data[max(0, len(data)-peer.MaxLogBytes):], err
}

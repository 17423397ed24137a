package fleet

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/logtext"
)

// Output is a stretch of what a peer printed, with a note wherever some of it is missing.
type Output struct {
	Data  []byte
	Next  logtext.Cursor // to go on from
	Final bool           // the peer has ended
}

// Output reads what the peer printed after the cursor.
func (f *Fleet) Output(ctx context.Context, id string, after logtext.Cursor) (out Output, err error) {
	err = f.db.Read(ctx, func(tx *db.Tx) error {
		p, err := visiblePeer(ctx, tx, id)
		if err != nil {
			return err
		}
		out = Output{Next: after, Final: p.Outcome != ""}
		if p.LogEnd <= after.Position() {
			return nil
		}
		chunks, err := logChunks(ctx, tx, p.ID, after.Position())
		out.Data = out.Next.Read(chunks, p.LogEnd, peer.MaxLogBytes)
		return err
	})
	return out, err
}

// ReadLog returns a peer's output from the first line that starts at or after the given position, with a note
// in each gap. It returns nothing of a log that has outlived its retention.
func ReadLog(ctx context.Context, tx *db.Tx, id peer.ID, after int64) ([]byte, error) {
	// The byte before the position says whether a line starts there.
	chunks, err := logChunks(ctx, tx, id, after-1)
	return logtext.Since(chunks, after, peer.MaxLogBytes), err
}

func logChunks(ctx context.Context, tx *db.Tx, id peer.ID, after int64) ([]logtext.Chunk, error) {
	rows, err := tx.PeerLogList(ctx, id, after)
	return db.Map(rows, func(row *db.PeerLogListRow) logtext.Chunk { return logtext.Chunk{End: row.EndOffset, Data: row.Data} }), err
}

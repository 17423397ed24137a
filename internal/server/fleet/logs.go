package fleet

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/logtext"
)

// A log is stored in chunks and read in pages, so that a reader takes little memory and holds no connection between pages.
const (
	maxLogChunk  = 128 << 10
	logPageBytes = 256 << 10
)

// Output is a page of what a peer printed, with a note wherever some of it is missing.
type Output struct {
	Data  []byte
	Next  logtext.Cursor // to go on from
	End   int64          // how much the peer has printed
	Final bool           // the peer has ended
}

// Output reads the page that follows the cursor.
func (f *Fleet) Output(ctx context.Context, id string, after logtext.Cursor) (out Output, err error) {
	err = f.db.Read(ctx, func(tx *db.Tx) error {
		p, err := visiblePeer(ctx, tx, id)
		if err != nil {
			return err
		}
		out = Output{Next: after, End: p.LogEnd, Final: p.Outcome != ""}
		if p.LogEnd <= after.Position() {
			return nil
		}
		chunks, err := logChunks(ctx, tx, p.ID, max(after.Position(), p.LogEnd-peer.MaxLogBytes))
		out.Data = out.Next.Read(chunks, p.LogEnd, peer.MaxLogBytes)
		return err
	})
	return out, err
}

// FindTail returns the cursor from which a peer's log has at most so many lines and so many bytes. 0 sets no bound.
func (f *Fleet) FindTail(ctx context.Context, id string, lines int, bytes int64) (start logtext.Cursor, err error) {
	if lines == 0 && bytes == 0 {
		return start, nil
	}
	err = f.db.Read(ctx, func(tx *db.Tx) error {
		p, err := visiblePeer(ctx, tx, id)
		if err != nil {
			return err
		}
		search := logtext.NewTailSearch(p.LogEnd, lines, bytes)
		for !search.Done() {
			rows, err := tx.PeerLogListBackwards(ctx, p.ID, search.Position(), logPageBytes)
			if err != nil || len(rows) == 0 {
				return err
			}
			for _, row := range rows {
				search.Add(logtext.Chunk{End: row.EndOffset, Data: row.Data})
			}
		}
		start = search.Cursor()
		return nil
	})
	return start, err
}

// ReadLog returns up to a page of a peer's output from the first line that starts at or after the given position, with a note
// in each gap. It returns nothing of a log that has outlived its retention.
func ReadLog(ctx context.Context, tx *db.Tx, id peer.ID, after int64) ([]byte, error) {
	// The byte before the position says whether a line starts there.
	chunks, err := logChunks(ctx, tx, id, after-1)
	return logtext.Since(chunks, after, peer.MaxLogBytes), err
}

func logChunks(ctx context.Context, tx *db.Tx, id peer.ID, after int64) ([]logtext.Chunk, error) {
	rows, err := tx.PeerLogList(ctx, id, after, logPageBytes)
	return lists.Map(rows, func(row *db.PeerLogListRow) logtext.Chunk { return logtext.Chunk{End: row.EndOffset, Data: row.Data} }), err
}

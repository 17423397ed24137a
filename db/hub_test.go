package db_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/testkit"
)

// edgeReads counts the blocks and the entries of the edges' indexes that the session has read so far.
func (s session) edgeReads() int {
	s.exec("SELECT pg_stat_force_next_flush()")
	return testkit.Must(strconv.Atoi(s.column(`SELECT sum(pg_stat_get_blocks_fetched(indexrelid) + pg_stat_get_tuples_returned(indexrelid))::text
		FROM pg_index WHERE indrelid = 'edges'::regclass`)[0]))
}

func TestStatisticsOfAHubDoNotMakeEachLookUpReadAllEdges(t *testing.T) {
	t.Parallel()
	for name, ends := range map[string]string{"all wait on one": "n::text, 'hub'", "one waits on all": "'hub', n::text"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, ctx := newSession(t, ""), t.Context()
			s.exec("ALTER TABLE edges SET (autovacuum_enabled = false)")
			s.exec(`INSERT INTO edges (project_id, bead_id, target_id, position, type, metadata, created_by)
				SELECT 1, ` + ends + `, 0, 'blocks', '', '' FROM generate_series(0, 19999) n; ANALYZE edges`)
			var ids []string
			for n := range 200 {
				ids = append(ids, fmt.Sprint(n))
			}

			for statement, run := range map[string]func(*db.Tx){
				"EdgeList":             func(tx *db.Tx) { testkit.Must(tx.EdgeList(ctx, 1, ids)) },
				"BeadGetCounts":        func(tx *db.Tx) { testkit.Must(tx.BeadGetCounts(ctx, 1, ids)) },
				"EdgeListIncoming":     func(tx *db.Tx) { testkit.Must(tx.EdgeListIncoming(ctx, 1, ids, nil)) },
				"EdgeListLiveChildren": func(tx *db.Tx) { testkit.Must(tx.EdgeListLiveChildren(ctx, 1, ids)) },
			} {
				before := s.edgeReads()
				if err := s.WriteWithKeptPlans(ctx, func(tx *db.Tx) error { run(tx); return nil }); err != nil {
					t.Fatal(err)
				}
				if each := (s.edgeReads() - before) / len(ids); each < 1 || each > 5 {
					t.Errorf("%s read %d blocks and entries for each bead, want one descent of an index", statement, each)
				}
			}
		})
	}
}

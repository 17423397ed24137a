package filestore_test

import (
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/s3test"
)

// copyOf returns a site with the installation's row of another, as a restore gives it, and with the same bucket.
func copyOf(original *site) *site {
	t := original.t
	restored := newSite(t, original.s3)
	restored.Replicas[0].Stop()
	defer restored.Replicas[0].Start()
	var row string
	testkit.Must(0, original.db.Pool().QueryRow(t.Context(), "SELECT i::text FROM installation i").Scan(&row))
	testkit.Must(restored.db.Pool().Exec(t.Context(), "DELETE FROM installation"))
	testkit.Must(restored.db.Pool().Exec(t.Context(), "INSERT INTO installation SELECT ($1::text::installation).*", row))
	return restored
}

func TestNoObjectIsDeletedWhileACopyOfTheDatabaseUsesTheBucket(t *testing.T) {
	t.Parallel()
	s := newSite(t, s3test.Start(t))
	s.send("f", "content")
	restored := copyOf(s)
	for range 6 {
		restored.wait(week)
		restored.collect()
		s.wait(week)
		s.collect()
		s.expectBytes(7)
	}
	s.wait(31 * 24 * time.Hour)
	s.collect()
	s.expectBytes(0)
}

func TestAMarkThatWasStoredAndNeverWrittenStopsNoDeletion(t *testing.T) {
	t.Parallel()
	s := newSite(t, s3test.Start(t))
	s.send("f", "content")
	s.wait(time.Hour)
	s.collect()
	testkit.Must(s.db.Pool().Exec(t.Context(), "UPDATE installation SET bucket_mark_found = bucket_mark, bucket_mark = 'unwritten'"))
	s.collectAll()
	s.expectBytes(0)
}

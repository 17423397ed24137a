package filestore_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/s3test"
)

func TestAPartThatASenderWasToldIsPresentOutlivesTheSetThatHadIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	shared := s.send("shared", "shared")
	old := s.createSet(shared, s.send("other", "other")).OK().Get("id").String()
	s.Replicas[0].Stop() // It may still be in its first round.
	s.wait(week)
	if missing := testkit.Must(s.store().Missing(t.Context(), []string{string(shared.SHA256)})); len(missing) != 0 {
		t.Fatal("the part is not stored")
	}
	s.wait(59 * time.Minute)
	s.collect()
	s.Get("/file-sets/"+old).Refused(http.StatusNotFound, "file_set_not_found")
	s.expectBytes(len("shared"))
	s.createSet(shared).OK()
}

func TestASetThatATransactionIsAboutToUseIsNotCollected(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	id := s.createSet(s.send("f", "content")).OK().Get("id").String()
	if err := s.db.Write(t.Context(), db.Long, func(tx *db.Tx) error {
		_, found, err := filestore.Use(t.Context(), tx, files.SetID(id))
		if !found {
			t.Error("the set was not found")
		}
		s.collectAll()
		s.wait(-2 * week) // The restarted replica's own round may come after the commit, when nothing holds the set.
		return err
	}); err != nil {
		t.Fatal(err)
	}
	s.Get("/file-sets/" + id).OK()
	s.expectPart("content")

	s.collectAll()
	s.expectBytes(0)
	if n := s.number("SELECT (SELECT count(*) FROM set_files) + (SELECT count(*) FROM set_parts) + (SELECT count(*) FROM parts) + (SELECT count(*) FROM loose_blobs)"); n != 0 {
		t.Errorf("%d rows are left", n)
	}
}

// hook is a reader of nothing that runs a function when it is reached.
type hook func()

func (h hook) Read([]byte) (int, error) {
	h()
	return 0, io.EOF
}

func TestAPartWhoseChunksWereLostOrCollectedMeanwhileIsNotAccepted(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	content := noise(700_000)
	for _, meanwhile := range []hook{s.collectAll, func() { testkit.Must(s.db.Pool().Exec(t.Context(), "DELETE FROM blob_chunks")) }} {
		body := io.MultiReader(strings.NewReader(content[:300_000]), meanwhile, strings.NewReader(content[300_000:]))
		if err := s.store().PutPart(t.Context(), files.DigestOf([]byte(content)), int64(len(content)), body); err == nil {
			t.Error("the part was accepted")
		}
	}
	broken := errors.New("the client went")
	if err := s.store().PutPart(t.Context(), files.DigestOf([]byte(content)), 700_000, iotest.ErrReader(broken)); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	s.collectAll()
	s.expectBytes(0)
}

func TestAnObjectIsDeletedAfterACrashBetweenTheBucketAndTheDatabase(t *testing.T) {
	t.Parallel()
	s := newSite(t, s3test.Start(t))
	testkit.Must(s.db.Pool().Exec(t.Context(), "ALTER TABLE parts ADD CHECK (size <> 7)"))
	if s.store().PutPart(t.Context(), files.DigestOf([]byte("content")), 7, strings.NewReader("content")) == nil {
		t.Fatal("the part was recorded")
	}
	s.expectBytes(7)
	s.collectAll()
	s.expectBytes(0)
}

func TestDeletedContentStaysInABucketForAWeek(t *testing.T) {
	t.Parallel()
	s := newSite(t, s3test.Start(t))
	s.send("f", "content")
	s.wait(2 * time.Hour)
	s.collect()
	s.Get(partPath("content")).Refused(http.StatusNotFound, "part_not_found")
	s.wait(week - time.Hour)
	s.collect()
	s.expectBytes(7)

	s.send("f", "content") // The deletion that is due must not take this with it.
	s.Replicas[0].Stop()
	testkit.Must(s.db.Pool().Exec(t.Context(), "UPDATE loose_blobs SET created_at = created_at - interval '2 hours'"))
	s.collect()
	s.expectBytes(7)
	s.expectPart("content")
}

package filestore_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/server/retention"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
	"github.com/heddle-run/heddle/internal/testkit/s3test"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// site is an installation. A replica takes the bucket that the site has when it starts.
type site struct {
	*controllertest.Cluster
	t  *testing.T
	db *db.DB
	s3 *s3test.Server // It is nil for a site that keeps files in its database.
}

func newSite(t *testing.T, s3 *s3test.Server) *site {
	t.Helper()
	s := &site{t: t, s3: s3}
	s.Cluster = controllertest.Start(t, controllertest.Options{Configure: func(cfg *controller.Config) { cfg.BucketConfig = s.bucketConfig() }})
	s.db = testkit.Must(db.Open(t.Context(), s.DatabaseURL))
	t.Cleanup(s.db.Close)
	return s
}

// inBothPlaces runs a test with the database, and with a bucket.
func inBothPlaces(t *testing.T, test func(s *site)) {
	t.Helper()
	t.Parallel()
	t.Run("database", func(t *testing.T) { test(newSite(t, nil)) })
	t.Run("bucket", func(t *testing.T) { test(newSite(t, s3test.Start(t))) })
}

func (s *site) bucketConfig() filestore.BucketConfig {
	if s.s3 == nil {
		return filestore.BucketConfig{}
	}
	return s.s3.Config
}

func (s *site) restartWith(s3 *s3test.Server) {
	s.Replicas[0].Stop()
	s.s3 = s3
	s.Replicas[0].Start()
}

// store returns a store of the test's own, like the replica's.
func (s *site) store() *filestore.Store {
	installation := testkit.Must(db.New(s.db.Pool()).InstallationGet(s.t.Context()))
	return filestore.New(s.db, testkit.Must(filestore.OpenBucket(s.t.Context(), s.bucketConfig(), installation.ID, slog.New(slog.DiscardHandler))))
}

func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(content) // It never fails.
	return string(content)
}

func partPath(content string) string { return "/parts/" + string(files.DigestOf([]byte(content))) }

// send stores a file's parts, and returns the file.
func (s *site) send(path, content string) files.File {
	s.t.Helper()
	f := files.File{Path: path, Size: int64(len(content)), SHA256: files.DigestOf([]byte(content))}
	for part := range slices.Chunk([]byte(content), files.PartBytes) {
		s.Put(partPath(string(part)), string(part)).OK()
		f.Parts = append(f.Parts, files.DigestOf(part))
	}
	return f
}

func (s *site) createSet(set ...files.File) *controllertest.Reply {
	return s.Post("/file-sets", files.Manifest{Files: set})
}

func (s *site) expectPart(content string) {
	s.t.Helper()
	if got := s.Get(partPath(content)).OK().Body; got != content {
		s.t.Errorf("a part of %d bytes came back as %d others", len(content), len(got))
	}
}

// wait makes everything in the store that much older.
func (s *site) wait(d time.Duration) {
	testkit.Must(s.db.Pool().Exec(s.t.Context(), fmt.Sprintf(`
		UPDATE parts SET used_at = used_at - %[1]s; UPDATE file_sets SET used_at = used_at - %[1]s;
		UPDATE installation SET bucket_marked_at = bucket_marked_at - %[1]s, bucket_shared_at = bucket_shared_at - %[1]s;
		UPDATE loose_blobs SET created_at = created_at - %[1]s`, fmt.Sprintf("interval '%d seconds'", int(d.Seconds())))))
}

// collect makes a round of retention with the replica stopped, since that may be in a round of its own.
func (s *site) collect() {
	s.t.Helper()
	s.Replicas[0].Stop()
	defer s.Replicas[0].Start()
	if err := retention.New(s.db, s.store(), retention.Policy{}).Prune(s.t.Context()); err != nil {
		s.t.Fatal(err)
	}
}

const week = 7*24*time.Hour + time.Minute

// collectAll lets enough time pass for all that is unused to be deleted, in a bucket too.
func (s *site) collectAll() {
	s.t.Helper()
	for range 2 {
		s.wait(week)
		s.collect()
	}
}

func (s *site) number(query string) (n int) {
	s.t.Helper()
	if err := s.db.Pool().QueryRow(s.t.Context(), query).Scan(&n); err != nil {
		s.t.Fatal(err)
	}
	return n
}

// expectBytes checks how much content the database and the bucket really hold together.
func (s *site) expectBytes(want int) {
	s.t.Helper()
	got := s.number("SELECT coalesce(sum(length(data)), 0) FROM blob_chunks")
	if s.s3 != nil {
		for _, path := range s.s3.Objects() {
			got += int(testkit.Must(os.Stat(path)).Size())
		}
	}
	if got != want {
		s.t.Errorf("%d bytes are held, not %d", got, want)
	}
}

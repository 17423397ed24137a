package filestore_test

import (
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/testkit/s3test"
)

func TestABucketThatCannotBeUsedIsExplainedAtTheStartWithoutItsKeys(t *testing.T) {
	t.Parallel()
	good, stopped := s3test.Start(t).Config, s3test.Start(t)
	stopped.Stop()
	for cause, change := range map[string]func(*filestore.BucketConfig){
		"SignatureDoesNotMatch":       func(c *filestore.BucketConfig) { c.SecretAccessKey += "2" },
		"access key ID":               func(c *filestore.BucketConfig) { c.AccessKeyID += "2" },
		"NoSuchBucket":                func(c *filestore.BucketConfig) { c.Bucket = "absent" },
		"region":                      func(c *filestore.BucketConfig) { c.Region = "elsewhere" },
		"connection refused":          func(c *filestore.BucketConfig) { c.Endpoint = stopped.Config.Endpoint },
		"HEDDLE_S3_BUCKET is not set": func(c *filestore.BucketConfig) { c.Bucket = "" },
		"only the name":               func(c *filestore.BucketConfig) { c.Bucket = "s3://results" },
		"HEDDLE_S3_SECRET_ACCESS_KEY": func(c *filestore.BucketConfig) { c.SecretAccessKey = "" },
		"HEDDLE_S3_ENDPOINT must be a": func(c *filestore.BucketConfig) {
			c.Endpoint = strings.Replace(c.Endpoint, "//", "//id:"+c.SecretAccessKey+"@", 1)
		},
	} {
		cfg := good
		change(&cfg)
		_, err := filestore.OpenBucket(t.Context(), cfg, "id", slog.New(slog.DiscardHandler))
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), good.SecretAccessKey) || strings.Contains(err.Error(), good.AccessKeyID) {
			t.Errorf("want %q and no key, got %v", cause, err)
		}
	}
}

func TestMovingToABucketLosesNothingAndAReplicaWithoutItSaysSo(t *testing.T) {
	t.Parallel()
	s, s3 := newSite(t, nil), s3test.Start(t)
	old := s.send("old", "from before")
	s.restartWith(s3)
	s.createSet(old, s.send("new", "from after")).OK()
	s.expectPart("from before")
	s.expectPart("from after")
	if len(s3.Objects()) != 1 {
		t.Errorf("the bucket has %q", s3.Objects())
	}

	s.restartWith(nil)
	s.expectPart("from before")
	s.Get(partPath("from after")).Refused(http.StatusServiceUnavailable, "bucket_unavailable", `"results"`, "no HEDDLE_S3_BUCKET")
	s.collectAll() // It cannot delete the object, so it must not forget it.
	s.restartWith(s3)
	s.collectAll()
	s.expectBytes(0)
}

func TestInstallationsThatShareABucketLeaveEachOthersPartsAlone(t *testing.T) {
	t.Parallel()
	s3 := s3test.Start(t)
	a, b := newSite(t, s3), newSite(t, s3)
	a.send("f", "the same")
	b.send("f", "the same")
	a.collectAll()
	a.Get(partPath("the same")).Refused(http.StatusNotFound, "part_not_found")
	b.expectPart("the same")
	b.expectBytes(len("the same"))
}

func TestAnObjectThatTheBucketLostIsNamedAndStoredAgainByTheNextSender(t *testing.T) {
	t.Parallel()
	s := newSite(t, s3test.Start(t))
	f := s.send("f", "precious")
	if err := os.Remove(s.s3.Objects()[0]); err != nil {
		t.Fatal(err)
	}
	s.Get(partPath("precious")).Refused(http.StatusNotFound, "part_not_found", "has lost the object heddle/")
	s.Post("/parts/missing", map[string][]files.Digest{"parts": f.Parts}).Has("parts", f.Parts)
	s.send("f", "precious")
	s.expectPart("precious")
	s.Post("/parts/missing", map[string][]files.Digest{"parts": f.Parts}).Has("parts.#", 0)
}

func TestABucketThatIsDownGivesErrorsThatAreWorthARetry(t *testing.T) {
	t.Parallel()
	s := newSite(t, s3test.Start(t))
	s.send("f", "stored")
	s.s3.Stop()
	s.Get(partPath("stored")).Refused(http.StatusServiceUnavailable, "bucket_unavailable", "does not answer")
	s.Put(partPath("new"), "new").Refused(http.StatusServiceUnavailable, "bucket_unavailable")
	s.Get(partPath("new")).Refused(http.StatusNotFound, "part_not_found")
}

package filestore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// BucketConfig names an S3-compatible bucket. Its zero value names none.
type BucketConfig struct {
	Bucket          string `envconfig:"HEDDLE_S3_BUCKET" desc:"Keeps files in this S3-compatible bucket, which must exist, and not in the database."`
	Endpoint        string `envconfig:"HEDDLE_S3_ENDPOINT" desc:"The URL of the bucket's server."`
	Region          string `envconfig:"HEDDLE_S3_REGION" unset:"asked of the server" desc:"The bucket's region."`
	AccessKeyID     string `envconfig:"HEDDLE_S3_ACCESS_KEY_ID" desc:"A key that may put, get and delete objects, and list the bucket. Instance roles are not used. HEDDLE_S3_ACCESS_KEY_ID_FILE may name a file that holds it."`
	SecretAccessKey string `envconfig:"HEDDLE_S3_SECRET_ACCESS_KEY" desc:"That key's secret. HEDDLE_S3_SECRET_ACCESS_KEY_FILE may name a file that holds it."`
}

// DefaultEndpoint is the server of a bucket that names none.
const DefaultEndpoint = "https://s3.amazonaws.com"

// bucketTimeout bounds the wait for a reply's headers, and the whole check at the start.
const bucketTimeout = 20 * time.Second

// Bucket is where parts are kept in place of the database.
type Bucket struct {
	s3           *minio.Core
	name, prefix string
	hideKeys     *strings.Replacer
	logger       *slog.Logger
	failures     db.FailureLog
}

// OpenBucket checks that an object can be written, read and deleted. It returns nil if cfg names no bucket.
// An installation keeps its objects under its own id, so that several can share a bucket.
func OpenBucket(ctx context.Context, cfg BucketConfig, installation string, logger *slog.Logger) (*Bucket, error) {
	if cfg == (BucketConfig{}) {
		return nil, nil
	}
	s3, err := cfg.client()
	if err != nil {
		return nil, err
	}
	b := &Bucket{
		s3: s3, name: cfg.Bucket, prefix: "heddle/" + installation + "/", logger: logger,
		hideKeys: strings.NewReplacer(cfg.SecretAccessKey, "(hidden)", cfg.AccessKeyID, "(hidden)"),
		failures: db.FailureLog{Logger: logger, Message: "the bucket fails; transfers are tried again"},
	}
	if action, err := b.check(ctx); err != nil {
		return nil, fmt.Errorf("cannot %s the bucket %q at %s: %s. Check the HEDDLE_S3_* settings", action, b.name, s3.EndpointURL().Host, b.describe(err))
	}
	return b, nil
}

func (cfg BucketConfig) client() (*minio.Core, error) {
	endpoint, err := url.Parse(cmp.Or(cfg.Endpoint, DefaultEndpoint))
	switch {
	case cfg.Bucket == "":
		return nil, errors.New("HEDDLE_S3_BUCKET is not set, and other HEDDLE_S3_* variables are: set it, or none of them")
	case s3utils.CheckValidBucketName(cfg.Bucket) != nil:
		return nil, errors.New("HEDDLE_S3_BUCKET must be only the name of a bucket, such as results")
	case cfg.AccessKeyID == "" || cfg.SecretAccessKey == "":
		return nil, errors.New("HEDDLE_S3_BUCKET needs HEDDLE_S3_ACCESS_KEY_ID and HEDDLE_S3_SECRET_ACCESS_KEY")
	case err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.TrimSuffix(endpoint.String(), "/") != endpoint.Scheme+"://"+endpoint.Host:
		// The value is not quoted, since it may hold a password.
		return nil, errors.New("HEDDLE_S3_ENDPOINT must be a URL with only a host and a port, such as https://s3.example.com:9000")
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.ResponseHeaderTimeout, transport.MaxIdleConnsPerHost = bucketTimeout, 64
	s3, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: credentials.NewStaticV4(cfg.AccessKeyID, cfg.SecretAccessKey, ""), Region: cfg.Region, Secure: secure, Transport: transport,
		MaxRetries: 1, // A part streams through, so only its sender can try again.
	})
	if err != nil {
		return nil, fmt.Errorf("HEDDLE_S3_ENDPOINT: %w", err)
	}
	return s3, nil
}

// check returns the first action that fails.
func (b *Bucket) check(ctx context.Context) (action string, err error) {
	ctx, cancel := context.WithTimeout(ctx, bucketTimeout)
	defer cancel()
	blob := "check-" + rand.Text()
	if err := b.putObject(ctx, blob, files.DigestOf([]byte(blob)), int64(len(blob)), strings.NewReader(blob)); err != nil {
		return "write to", err
	}
	content, _, _, readErr := b.s3.GetObject(ctx, b.name, b.key(blob), minio.GetObjectOptions{})
	if readErr == nil {
		content.Close()
	}
	err = b.s3.RemoveObject(ctx, b.name, b.key(blob), minio.RemoveObjectOptions{})
	if readErr != nil {
		return "read from", readErr
	}
	return "delete from", err
}

func (b *Bucket) key(blob string) string { return b.prefix + blob }

// putObject signs the digest that is already known, which has the bucket verify the content at no cost here.
func (b *Bucket) putObject(ctx context.Context, blob string, digest files.Digest, size int64, content io.Reader) error {
	_, err := b.s3.PutObject(ctx, b.name, b.key(blob), content, size, "", string(digest), minio.PutObjectOptions{DisableContentSha256: true})
	return err
}

func (b *Bucket) put(ctx context.Context, blob string, digest files.Digest, size int64, content io.Reader) error {
	lent := &lentReader{content: content}
	err := b.putObject(ctx, blob, digest, size, lent)
	read, readErr := lent.takeBack()
	switch {
	case readErr != nil:
		return readErr
	case err == nil && read < size:
		err = errors.New("it accepted an object before all of it was sent")
	}
	return b.outcome(ctx, err)
}

// lentReader is a request's body, lent to an HTTP client. That may go on reading after its call has returned, when the body is no longer ours.
type lentReader struct {
	mu      sync.Mutex
	content io.Reader
	read    int64
	err     error
}

func (r *lentReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.content == nil {
		return 0, io.ErrClosedPipe
	}
	n, err := r.content.Read(p)
	r.read += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// takeBack ends the reading, and returns how that went.
func (r *lentReader) takeBack() (read int64, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.content = nil
	return r.read, r.err
}

var errNoObject = errors.New("the bucket has no such object")

func (b *Bucket) open(ctx context.Context, blob string, offset int64) (io.ReadCloser, error) {
	var options minio.GetObjectOptions
	if offset > 0 {
		options.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	content, _, _, err := b.s3.GetObject(ctx, b.name, b.key(blob), options)
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, errNoObject
	}
	return content, b.outcome(ctx, err)
}

// remove succeeds for an object that is already gone.
func (b *Bucket) remove(ctx context.Context, blob string) error {
	err := b.s3.RemoveObject(ctx, b.name, b.key(blob), minio.RemoveObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil
	}
	return b.outcome(ctx, err)
}

// outcome logs the first of a series of failures, and returns the error for a caller of the API, which names no host.
func (b *Bucket) outcome(ctx context.Context, err error) error {
	if err == nil {
		b.failures.Record(ctx, nil)
		return nil
	}
	b.failures.Record(ctx, errors.New(b.describe(err)))
	return bucketProblem("the bucket %q cannot be used: %s", b.name, cmp.Or(minio.ToErrorResponse(err).Code, "it does not answer"))
}

// describe returns an error's text without the keys, which a server may quote.
func (b *Bucket) describe(err error) string {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	text := strings.TrimSuffix(err.Error(), ".")
	if code := minio.ToErrorResponse(err).Code; code != "" {
		text += " (" + code + ")"
	}
	return b.hideKeys.Replace(text)
}

func bucketProblem(format string, args ...any) error {
	return problem.New(problem.Unavailable, "bucket_unavailable", format, args...)
}

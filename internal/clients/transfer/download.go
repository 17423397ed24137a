package transfer

import (
	"context"
	"crypto/sha256"
	"io"
	"os"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/files"
)

const (
	downloadsAtOnce = 8
	// resumeFor is how long a download is tried again while it gets no further.
	resumeFor = 30 * time.Second
)

// Opener returns a file's content from an offset on.
type Opener func(ctx context.Context, f files.File, offset int64) (io.ReadCloser, error)

// Download is Fetch for those who may read whole files but not parts, so the set need not list any.
// It resumes a file that breaks off, and verifies each against its SHA256.
func Download(ctx context.Context, set files.Set, dir string, open Opener) error {
	return writeAll(ctx, set, dir, downloadsAtOnce, func(ctx context.Context, f files.File, to *os.File) error {
		hash := sha256.New()
		for done := int64(0); done < f.Size; {
			if err := retry(ctx, transientFor(resumeFor), func() error {
				n, err := downloadRest(ctx, f, done, io.MultiWriter(to, hash), open)
				done += n
				switch {
				case n > 0 && client.Transient(err):
					return nil
				case n == 0 && err == nil:
					return interrupted(io.ErrUnexpectedEOF)
				}
				return err
			}); err != nil {
				return err
			}
		}
		if files.FromSum(hash.Sum(nil)) != f.SHA256 {
			return files.ErrMismatch
		}
		return nil
	})
}

func downloadRest(ctx context.Context, f files.File, offset int64, to io.Writer, open Opener) (int64, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	body, err := open(ctx, f, offset)
	if err != nil {
		return 0, err
	}
	defer body.Close()
	return copyReply(to, io.LimitReader(body, f.Size-offset), cancel)
}

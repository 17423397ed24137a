package files

import (
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Limits bounds a set. One file may have all of its bytes.
type Limits struct {
	Files int
	Bytes int64
}

// The most that any set may hold.
const (
	MaxFiles = 20_000
	MaxBytes = 64 << 30
	// MaxPathsBytes bounds all of a set's paths together, and with them the memory that its list takes.
	MaxPathsBytes = 4 << 20
)

var (
	// OutputLimits bounds what a peer leaves.
	OutputLimits = Limits{Files: MaxFiles, Bytes: MaxBytes}
	// UploadLimits is lower, because an upload is read at each apply and copied for each peer.
	UploadLimits = Limits{Files: 10_000, Bytes: 4 << 30}
)

// CodeOverLimit is the code of the problem that a passed limit gives.
const CodeOverLimit = "too_large"

// Check refuses totals that are over the limits. They may be the totals so far.
func (l Limits) Check(count int, bytes int64) error {
	switch {
	case count > l.Files:
		return problem.New(problem.TooLarge, CodeOverLimit, "there are more than %d files, which is the limit: pack them into an archive", l.Files)
	case bytes > l.Bytes:
		return problem.New(problem.TooLarge, CodeOverLimit, "the files hold more than %s, which is the limit", Size(l.Bytes))
	}
	return nil
}

// Tally adds up files one at a time, so that a limit is found before the rest are looked at.
type Tally struct {
	Limits Limits

	count, pathBytes int
	bytes            int64
}

// Add counts a file, and refuses it if a limit is then passed.
func (t *Tally) Add(path string, size int64) error {
	t.count++
	t.pathBytes += len(path)
	t.bytes += min(size, MaxBytes+1) // A sparse file may be large enough to overflow the sum.
	if t.pathBytes > MaxPathsBytes {
		return problem.New(problem.TooLarge, CodeOverLimit, "the files' paths are longer than %d MiB in all, which is the limit: pack them into an archive", MaxPathsBytes>>20)
	}
	return t.Limits.Check(t.count, t.bytes)
}

// Package output owns a peer's output: it makes a coder's readable, and keeps what is yet to be sent on disk, at offsets that never change.
// One process may write a spool while another reads it. The package knows nothing of runtimes or the controller.
package output

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/logtext"
)

// A spool is the files output.N, where N counts from 0 and each but the last holds segmentBytes.
const (
	segmentPrefix = "output."
	segmentBytes  = 1 << 20
	// maxSegments hold as much as the controller keeps of a log, even when the last one is empty.
	maxSegments = peer.MaxLogBytes/segmentBytes + 1
)

// Spool is the output in one peer's folder.
type Spool string

func (s Spool) segment(n int64) string {
	return filepath.Join(string(s), segmentPrefix+strconv.FormatInt(n, 10))
}

// segments returns the numbers of those that are on disk, in order.
func (s Spool) segments() ([]int64, error) {
	entries, err := os.ReadDir(string(s))
	var numbers []int64
	for _, entry := range entries {
		if digits, ok := strings.CutPrefix(entry.Name(), segmentPrefix); ok {
			if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
				numbers = append(numbers, n)
			}
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// Bounds returns the position of the first byte that the spool still has, and how many bytes were ever written.
func (s Spool) Bounds() (start, end int64, err error) {
	numbers, err := s.segments()
	if len(numbers) == 0 {
		return 0, 0, err
	}
	last := numbers[len(numbers)-1]
	info, err := os.Stat(s.segment(last))
	if err != nil {
		return 0, 0, err
	}
	return numbers[0] * segmentBytes, last*segmentBytes + info.Size(), nil
}

// End returns how many bytes were ever written.
func (s Spool) End() (int64, error) {
	_, end, err := s.Bounds()
	return end, err
}

// Release frees the disk of output that the controller has, which is all before the position. The last segment's worth
// stays, since the spool's end is read from it.
func (s Spool) Release(position int64) error {
	first := position/segmentBytes - 1
	if first <= 0 {
		return nil
	}
	numbers, err := s.segments()
	for _, n := range numbers {
		if n < first {
			err = errors.Join(err, s.remove(n))
		}
	}
	return err
}

func (s Spool) remove(segment int64) error {
	if err := os.Remove(s.segment(segment)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Read returns size bytes from a position, or fails if they are no longer kept.
func (s Spool) Read(from, size int64) ([]byte, error) {
	text := make([]byte, size)
	for done := int64(0); done < size; {
		at := from + done
		part := text[done:min(size, done+segmentBytes-at%segmentBytes)]
		file, err := os.Open(s.segment(at / segmentBytes))
		if err != nil {
			return nil, err
		}
		_, err = file.ReadAt(part, at%segmentBytes)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		done += int64(len(part))
	}
	return text, nil
}

// Sync makes the spool durable.
func (s Spool) Sync() error {
	numbers, err := s.segments()
	if err != nil {
		return err
	}
	for _, n := range numbers {
		file, err := os.Open(s.segment(n))
		if errors.Is(err, fs.ErrNotExist) { // It was released meanwhile.
			continue
		} else if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Writer adds to a spool.
type Writer struct {
	spool    Spool
	file     *os.File // the segment that end falls in, once it is needed
	end      int64
	position int64
	// lost counts the bytes that could not be written, and for which the spool has no gap note yet.
	lost int64
}

var _ io.WriteCloser = (*Writer)(nil)

// Append opens the spool at its end.
func (s Spool) Append() (*Writer, error) {
	end, err := s.End()
	return &Writer{spool: s, end: end, position: end}, err
}

// Position is where the next byte written belongs.
func (w *Writer) Position() int64 { return w.position }

// Rewind declares that the output is about to be replayed from an earlier position. Write then skips the bytes that the
// spool already has.
func (w *Writer) Rewind(position int64) { w.position = min(position, w.end) }

// Write adds output. After a failed write, as on a full disk, the next successful one first notes how much is missing.
func (w *Writer) Write(p []byte) (int, error) {
	if w.lost > 0 {
		if err := w.NoteGap(logtext.Bytes(w.lost), "its host could not write it to disk"); err != nil {
			w.lost += int64(len(p))
			return 0, err
		}
	}
	n, err := w.write(p)
	w.lost = int64(len(p) - n)
	return n, err
}

// NoteGap adds a line to the end of the spool that says how much output is missing there, and why.
func (w *Writer) NoteGap(amount, cause string) error {
	last, err := w.spool.Read(max(w.end-1, 0), min(w.end, 1))
	if err != nil {
		return err
	}
	w.position = w.end
	_, err = w.write(logtext.Note(amount, cause, len(last) > 0 && last[0] != '\n'))
	return err
}

func (w *Writer) write(p []byte) (int, error) {
	seen := min(int64(len(p)), w.end-w.position)
	w.position += seen
	for rest := p[seen:]; len(rest) > 0; {
		if w.file == nil {
			if err := w.open(); err != nil {
				return len(p) - len(rest), err
			}
		}
		n, err := w.file.Write(rest[:min(int64(len(rest)), segmentBytes-w.end%segmentBytes)])
		w.end += int64(n)
		w.position = w.end
		rest = rest[n:]
		if err == nil && w.end%segmentBytes == 0 {
			err = w.Close()
		}
		if err != nil {
			return len(p) - len(rest), err
		}
	}
	return len(p), nil
}

func (w *Writer) open() (err error) {
	n := w.end / segmentBytes
	if err := w.spool.remove(n - maxSegments); err != nil {
		return err
	}
	w.file, err = os.OpenFile(w.spool.segment(n), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return err
}

// Close closes the segment being written.
func (w *Writer) Close() error {
	if w.file == nil {
		return nil
	}
	defer func() { w.file = nil }()
	return w.file.Close()
}

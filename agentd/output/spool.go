// Package output owns a peer's output: it masks secrets, and keeps the tail on disk, at offsets that never change. One
// process may write a spool while another reads it. The package knows nothing of runtimes or the controller.
package output

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/internal/support/logtext"
)

// Kept is how many of the last bytes of output a spool always has. It never holds more than twice that.
const Kept = 1 << 20

// A spool is the files output.N, where N counts from 0 and each but the last holds Kept bytes.
const segmentPrefix = "output."

// Spool is the output in one peer's folder.
type Spool string

func (s Spool) segment(n int64) string {
	return filepath.Join(string(s), segmentPrefix+strconv.FormatInt(n, 10))
}

// End returns how many bytes were ever written.
func (s Spool) End() (int64, error) {
	entries, err := os.ReadDir(string(s))
	last := int64(-1)
	for _, entry := range entries {
		if digits, ok := strings.CutPrefix(entry.Name(), segmentPrefix); ok {
			if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
				last = max(last, n)
			}
		}
	}
	if last < 0 {
		return 0, err
	}
	info, err := os.Stat(s.segment(last))
	if err != nil {
		return 0, err
	}
	return last*Kept + info.Size(), nil
}

// Read returns size bytes from a position, or fails if they are no longer kept.
func (s Spool) Read(from, size int64) ([]byte, error) {
	text := make([]byte, size)
	for done := int64(0); done < size; {
		at := from + done
		part := text[done:min(size, done+Kept-at%Kept)]
		file, err := os.Open(s.segment(at / Kept))
		if err != nil {
			return nil, err
		}
		_, err = file.ReadAt(part, at%Kept)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		done += int64(len(part))
	}
	return text, nil
}

// Sync makes the spool durable.
func (s Spool) Sync() error {
	end, err := s.End()
	if err != nil || end == 0 {
		return err
	}
	last := (end - 1) / Kept
	for n := max(0, last-1); n <= last; n++ {
		file, err := os.Open(s.segment(n))
		if err != nil {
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
		n, err := w.file.Write(rest[:min(int64(len(rest)), Kept-w.end%Kept)])
		w.end += int64(n)
		w.position = w.end
		rest = rest[n:]
		if err == nil && w.end%Kept == 0 {
			err = w.Close()
		}
		if err != nil {
			return len(p) - len(rest), err
		}
	}
	return len(p), nil
}

func (w *Writer) open() (err error) {
	n := w.end / Kept
	if err := os.Remove(w.spool.segment(n - 2)); err != nil && !errors.Is(err, fs.ErrNotExist) {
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

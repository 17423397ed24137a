package output

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/redact"
	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/support/logtext"
)

const (
	// MaxLogLine is the longest line of a coder's log.
	MaxLogLine = 16 << 10
	// usageFile, in a peer's folder, has what a coder has used so far.
	usageFile = "usage.json"
)

// Stream takes a worker's standard output or its standard error.
type Stream interface {
	io.Writer
	// Flush passes on what is held back. Call it only when the stream has ended.
	Flush() error
	// Holding reports whether any bytes are held back.
	Holding() bool
}

// Transcript reads a coder's output, and writes it to a log as readable lines, masked. The same output always gives the
// same log. A failure to write does not stop the reading, on which the coder's report depends.
type Transcript struct {
	Stdout, Stderr Stream

	dir    string
	log    io.Writer
	reader *coder.Reader
	mask   redact.Mask
	// savedUsage is the content of usageFile.
	savedUsage []byte
	writeErr   error
}

// NewTranscript goes on from a reader's state, for the peer whose folder is dir. It is not safe for concurrent use.
func NewTranscript(dir string, log io.Writer, reader *coder.Reader, secrets []string) *Transcript {
	t := &Transcript{dir: dir, log: log, reader: reader, mask: redact.NewMask(secrets), savedUsage: []byte("{}")}
	reader.Mask = t.mask
	t.Stdout, t.Stderr = &lineStream{t: t, read: reader.Line}, &lineStream{t: t, read: reader.Stderr}
	return t
}

// End reads what is left of the output, and returns the coder's report. now is in the coder's time zone.
// The error is the first failure to write the log.
func (t *Transcript) End(exitCode int, now time.Time) (*coder.Report, error) {
	_, _ = t.Stdout.Flush(), t.Stderr.Flush() // they never fail
	t.write(t.reader.Flush())
	report := t.reader.End(exitCode, now)
	report.Answer, report.Message = t.mask.Text(report.Answer), t.mask.Text(report.Message)
	return &report, t.writeErr
}

// write masks the lines before it cuts the long ones, since a part of a secret would not be recognised.
func (t *Transcript) write(lines []string) {
	if len(lines) == 0 {
		return
	}
	var text []byte
	for line := range bytes.Lines(t.mask([]byte(strings.Join(lines, "\n") + "\n"))) {
		if len(line) <= MaxLogLine {
			text = append(text, line...)
			continue
		}
		kept := bytes.ToValidUTF8(line[:MaxLogLine], nil)
		text = append(append(text, kept...), logtext.Note(logtext.Bytes(int64(len(line)-1-len(kept))), "the line was too long", true)...)
	}
	_, err := t.log.Write(text)
	t.writeErr = cmp.Or(t.writeErr, err)
}

// saveUsage keeps the usage so far, for a coder whose end is never seen, as when its container is removed.
func (t *Transcript) saveUsage() {
	text, err := json.Marshal(t.reader.Usage)
	if err == nil && !bytes.Equal(text, t.savedUsage) && Replace(filepath.Join(t.dir, usageFile), text) == nil {
		t.savedUsage = text
	}
}

// LastUsage returns the last usage that was read of the coder whose folder is dir. It is empty if that is unknown.
func LastUsage(dir string) (used usage.Reported) {
	text, err := os.ReadFile(filepath.Join(dir, usageFile))
	if err != nil || json.Unmarshal(text, &used) != nil {
		return usage.Reported{}
	}
	return used
}

// Replace writes a file that has one writer and changes often. The death of a process leaves the old content or the
// new. It is not synced, so a loss of power may leave neither.
func Replace(path string, content []byte) error {
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// lineStream cuts a stream into lines for a coder's reader. It drops what a line has beyond the reader's limit.
type lineStream struct {
	t    *Transcript
	read func([]byte) []string
	line []byte
}

func (s *lineStream) Write(p []byte) (int, error) {
	var log []string
	for part := range bytes.Lines(p) {
		s.line = append(s.line, part[:min(len(part), coder.MaxLineBytes-len(s.line))]...)
		if part[len(part)-1] == '\n' {
			log = append(log, s.read(s.line)...)
			s.line = nil
		}
	}
	s.t.write(log)
	s.t.saveUsage()
	return len(p), nil
}

func (s *lineStream) Flush() error {
	if s.Holding() {
		_, _ = s.Write([]byte("\n")) // it never fails
	}
	return nil
}

func (s *lineStream) Holding() bool { return len(s.line) > 0 }

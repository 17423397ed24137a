// Package beadsfile owns bd's file format, one JSON object a line. It reads
// untidy files into beads that can be stored, and writes a bead back changing
// only what changed in it. It judges one line at a time: it knows nothing of
// the graph, of SQL or of the file system.
package beadsfile

import (
	"bufio"
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"
	"unique"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Limits on a file.
const (
	MaxLineBytes = 16 << 20
	MaxFileBytes = 512 << 20
	// MaxLines bounds memory, since the shortest line costs some fifty times its size to hold.
	MaxLines = 1_000_000

	maxWarnings = 10_000
)

// Entry is a bead's line, read in full.
type Entry struct {
	Version
	Line int
}

// Line is the summary of a validated bead's line that is kept in memory.
type Line struct {
	ID        string
	Status    bead.Status
	Number    int
	CreatedAt time.Time
	CreatedBy string
}

// Skimmed is the content of a file, in order. Its beads are only summarised, so that a caller can parse a few at a
// time. A union merge leaves several lines for one bead or memory.
type Skimmed struct {
	Beads     []Line
	Records   []Record
	Deletions []Deletion
	Warnings  []string
	// Unreadable maps a line's number to the index in Warnings of the warning about its bead's Unreadable. Whether the
	// bead is held for it depends on what is stored.
	Unreadable map[int]int

	deflated []byte // the file's text, which would otherwise be most of an import's memory
}

// Sources reads the given lines again, in the order of their numbers.
func (s *Skimmed) Sources(wanted []Line) iter.Seq2[Line, []byte] {
	wanted = slices.SortedFunc(slices.Values(wanted), func(a, b Line) int { return a.Number - b.Number })
	return func(yield func(Line, []byte) bool) {
		lines, at := scanLines(flate.NewReader(bytes.NewReader(s.deflated))), 0
		for _, l := range wanted {
			for ; at < l.Number; at++ {
				lines.Scan()
			}
			if !yield(l, bytes.Clone(sourceOf(lines))) {
				return
			}
		}
	}
}

// Entries is like Sources, but parses each line. Skim has already checked that they all parse.
func (s *Skimmed) Entries(wanted []Line) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for l, source := range s.Sources(wanted) {
			if v, _ := Parse(source); !yield(&Entry{Version: v, Line: l.Number}) {
				return
			}
		}
	}
}

func scanLines(text io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 64<<10), MaxLineBytes+len("\r\n"))
	return lines
}

// sourceOf returns the current line without a byte-order mark. Concatenated files have such marks after the first line
// too.
func sourceOf(lines *bufio.Scanner) []byte { return bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")) }

// Skim checks a whole file. What is wrong with the file is a *problem.Error
// that names the line; an error of r is passed on, wrapped.
func Skim(r io.Reader) (*Skimmed, error) {
	limited := &io.LimitedReader{R: r, N: MaxFileBytes + 1}
	var deflated bytes.Buffer
	deflater, _ := flate.NewWriter(&deflated, flate.BestSpeed) // only a wrong level fails
	lines := scanLines(io.TeeReader(Decode(limited), deflater))

	c := collector{Skimmed: Skimmed{Unreadable: map[int]int{}}, unstamped: map[string]int{}}
	line := 1
	// A line that a failed or limited read cut short must not be blamed for it.
	for ; lines.Scan() && lines.Err() == nil && limited.N > 0; line++ {
		source := sourceOf(lines)
		if len(source) > MaxLineBytes {
			return nil, lineTooLong(line)
		}
		if line > MaxLines {
			return nil, problem.New(problem.TooLarge, "too_large", "line %d: the file is over the limit of %d lines", line, MaxLines)
		}
		if len(bytes.TrimSpace(source)) == 0 {
			continue
		}
		if err := c.add(line, source); err != nil {
			return nil, problem.Invalidf("line %d: %v", line, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, lineTooLong(line)
	case err != nil:
		return nil, fmt.Errorf("read line %d: %w", line, err)
	case limited.N == 0:
		return nil, problem.New(problem.TooLarge, "too_large", "line %d: the file is over the limit of %d MiB", line, MaxFileBytes>>20)
	}
	err := deflater.Close()
	skimmed := c.Skimmed // a copy, so that the collector's maps can be freed
	skimmed.deflated = deflated.Bytes()
	return &skimmed, err
}

// Decode returns a file's text as UTF-8, without a byte-order mark.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

func lineTooLong(line int) error {
	return problem.New(problem.TooLarge, "too_large", "line %d: it is over the limit of %d MiB for a line", line, MaxLineBytes>>20)
}

// collector builds a Skimmed.
type collector struct {
	Skimmed
	unstamped map[string]int // by id: a line that has no stamps
	scratch   object
}

func (c *collector) add(line int, source []byte) (err error) {
	c.scratch, err = parseLine(c.scratch[:0], source)
	if err != nil {
		return err
	}
	if isBead(c.scratch) {
		return c.addBead(line)
	}
	if entry, ok := deletion(c.scratch); ok {
		c.Deletions = append(c.Deletions, entry)
	} else {
		c.Records = append(c.Records, Record{Key: recordKey(c.scratch, source), Line: line, Source: bytes.Clone(source)})
	}
	return nil
}

func (c *collector) addBead(line int) error {
	var d decoder
	v, err := d.version(c.scratch)
	if err != nil {
		return err
	}
	if at := len(c.Warnings) + d.unreadableAt; d.unreadable != "" && at < maxWarnings {
		c.Unreadable[line] = at
	}
	for _, warning := range d.warnings {
		c.warn(line, "%s: %s", v.ID, warning)
	}
	// The version's strings point into a copy of the whole line. They are cloned or interned so as not to keep it
	// alive.
	l := Line{ID: strings.Clone(v.ID), Status: unique.Make(v.Status).Value(), Number: line, CreatedAt: v.CreatedAt, CreatedBy: unique.Make(v.CreatedBy).Value()}
	c.Beads = append(c.Beads, l)
	if v.Stamped {
		return nil
	}
	if earlier, twice := c.unstamped[l.ID]; twice {
		c.warn(line, "%s is also on line %d", l.ID, earlier)
	}
	c.unstamped[l.ID] = line
	return nil
}

func (c *collector) warn(line int, format string, args ...any) {
	if len(c.Warnings) < maxWarnings {
		c.Warnings = append(c.Warnings, fmt.Sprintf("line %d: ", line)+fmt.Sprintf(format, args...))
	}
}

// Package beadsfile owns bd's file format, one JSON object a line. It reads
// untidy files into beads that can be stored, and writes a bead back changing
// only what changed in it. It judges one line at a time: it knows nothing of
// the graph, of SQL or of the file system.
package beadsfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/problem"
)

// Limits on a file.
const (
	MaxLineBytes = 16 << 20
	MaxFileBytes = 512 << 20
	// MaxLines bounds memory, since the shortest line costs some fifty times its size to hold.
	MaxLines = 1_000_000

	maxWarnings = 10_000
)

// Entry is a bead and the line that it came from.
type Entry struct {
	bead.Bead
	Line   int
	Source []byte // as written, without a byte-order mark or a line ending
}

// File is what a file holds, in its order, with each id and key once.
type File struct {
	Beads    []Entry
	Records  []Record
	Repeats  []Entry // the lines that lost to another with the same id
	Warnings []string
}

// Line is a bead's line that has been checked, and takes little more room than its text.
type Line struct {
	ID     string
	Status bead.Status
	Number int
	Source []byte

	updatedAt time.Time
}

// Skimmed is a File whose beads are still lines, for a reader that wants a few at a time.
type Skimmed struct {
	Beads, Repeats []Line
	Records        []Record
	Warnings       []string
}

// Read is Skim, with every bead read in full.
func Read(r io.Reader) (*File, error) {
	s, err := Skim(r)
	if err != nil {
		return nil, err
	}
	return &File{Beads: Entries(s.Beads), Records: s.Records, Repeats: Entries(s.Repeats), Warnings: s.Warnings}, nil
}

// Entries reads the lines in full.
func Entries(lines []Line) []Entry {
	entries := make([]Entry, len(lines))
	for i, l := range lines {
		b, _ := Parse(l.Source) // Skim has done so once
		entries[i] = Entry{Bead: b, Line: l.Number, Source: l.Source}
	}
	return entries
}

// Skim checks a whole file. What is wrong with the file is a *problem.Error
// that names the line; an error of r is passed on, wrapped.
func Skim(r io.Reader) (*Skimmed, error) {
	limited := &io.LimitedReader{R: r, N: MaxFileBytes + 1}
	lines := bufio.NewScanner(Decode(limited))
	lines.Buffer(make([]byte, 64<<10), MaxLineBytes+len("\r\n"))

	c := collector{beads: map[string]int{}, records: map[string]int{}}
	line := 1
	// A line that a failed or limited read cut short must not be blamed for it.
	for ; lines.Scan() && lines.Err() == nil && limited.N > 0; line++ {
		// Files that were joined have byte-order marks further in.
		source := bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))
		if len(source) > MaxLineBytes {
			return nil, lineTooLong(line)
		}
		if line > MaxLines {
			return nil, problem.New(problem.TooLarge, "too_large", "line %d: the file is over the limit of %d lines", line, MaxLines)
		}
		if len(bytes.TrimSpace(source)) == 0 {
			continue
		}
		if err := c.add(line, bytes.Clone(source)); err != nil {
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
	skimmed := c.Skimmed // a copy, which lets go of the collector's maps
	return &skimmed, nil
}

// Decode returns a file's text as UTF-8, without a byte-order mark.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

func lineTooLong(line int) error {
	return problem.New(problem.TooLarge, "too_large", "line %d: it is over the limit of %d MiB for a line", line, MaxLineBytes>>20)
}

// collector builds a Skimmed. A union merge leaves two lines for one bead or
// memory, so it remembers where each one is.
type collector struct {
	Skimmed
	beads, records map[string]int
	scratch        object
}

func (c *collector) add(line int, source []byte) (err error) {
	if c.scratch, err = parseLine(c.scratch[:0], source); err != nil {
		return err
	}
	if !isBead(c.scratch) {
		c.addRecord(Record{Key: recordKey(c.scratch, source), Line: line, Source: source})
		return nil
	}
	var d decoder
	b := d.bead(c.scratch)
	if d.err != nil {
		return d.err
	}
	for _, oddity := range d.oddities {
		c.warn(line, "%s: %s", b.ID, oddity)
	}
	// Its strings point into a copy of the whole line, which they would keep alive.
	c.addBead(Line{ID: strings.Clone(b.ID), Status: bead.Status(strings.Clone(string(b.Status))), Number: line, Source: source, updatedAt: b.UpdatedAt})
	return nil
}

func (c *collector) addBead(l Line) {
	at, seen := c.beads[l.ID]
	if !seen {
		c.beads[l.ID] = len(c.Beads)
		c.Beads = append(c.Beads, l)
		return
	}
	kept := &c.Beads[at]
	earlier, later := kept.Number, l.Number
	if !l.updatedAt.Before(kept.updatedAt) {
		*kept, l = l, *kept
	}
	c.Repeats = append(c.Repeats, l)
	c.warn(later, "%s is also on line %d; line %d was updated last and is kept", l.ID, earlier, kept.Number)
}

func (c *collector) addRecord(record Record) {
	at, seen := c.records[record.Key]
	if !seen {
		c.records[record.Key] = len(c.Records)
		c.Records = append(c.Records, record)
		return
	}
	if kept := &c.Records[at]; !SameJSON(kept.Source, record.Source) {
		c.warn(record.Line, "%s is also on line %d; the later one is kept", record.Key, kept.Line)
		*kept = record
	}
}

func (c *collector) warn(line int, format string, args ...any) {
	if len(c.Warnings) < maxWarnings {
		c.Warnings = append(c.Warnings, fmt.Sprintf("line %d: ", line)+fmt.Sprintf(format, args...))
	}
}

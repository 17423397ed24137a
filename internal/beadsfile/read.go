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

// Line is what is kept at hand of a bead's line that has been checked.
type Line struct {
	ID     string
	Status bead.Status
	Number int

	updatedAt time.Time
}

// Skimmed is a File whose beads are not yet read in full, for a reader that wants a few at a time.
type Skimmed struct {
	Beads, Repeats []Line
	Records        []Record
	Warnings       []string
	// Unreadable gives, by a line's number, the place in Warnings of the one about its bead's Unreadable.
	// Whether that holds the bead depends on what is stored.
	Unreadable map[int]int

	deflated []byte // the file's text, which would otherwise be most of an import's memory
}

// Read is Skim, with every bead read in full.
func Read(r io.Reader) (*File, error) {
	s, err := Skim(r)
	if err != nil {
		return nil, err
	}
	byNumber := map[int]Entry{}
	for entry := range s.entries(slices.Concat(s.Beads, s.Repeats)) {
		byNumber[entry.Line] = entry
	}
	inFull := func(lines []Line) []Entry {
		entries := make([]Entry, len(lines))
		for i, l := range lines {
			entries[i] = byNumber[l.Number]
		}
		return entries
	}
	return &File{Beads: inFull(s.Beads), Records: s.Records, Repeats: inFull(s.Repeats), Warnings: s.Warnings}, nil
}

// Chunks reads the beads in full, n at a time. A chunk is good until the next is read.
func (s *Skimmed) Chunks(n int) iter.Seq[[]Entry] {
	return func(yield func([]Entry) bool) {
		var chunk []Entry
		left := len(s.Beads)
		for entry := range s.entries(s.Beads) {
			if chunk, left = append(chunk, entry), left-1; len(chunk) == n || left == 0 {
				if !yield(chunk) {
					return
				}
				chunk = chunk[:0]
			}
		}
	}
}

// entries reads the given lines again, in the order of their numbers. Skim has seen to it that nothing fails.
func (s *Skimmed) entries(wanted []Line) iter.Seq[Entry] {
	numbers := make([]int, len(wanted))
	for i, l := range wanted {
		numbers[i] = l.Number
	}
	slices.Sort(numbers)
	return func(yield func(Entry) bool) {
		lines, at := scanLines(flate.NewReader(bytes.NewReader(s.deflated))), 0
		for _, number := range numbers {
			for ; at < number; at++ {
				lines.Scan()
			}
			source := bytes.Clone(sourceOf(lines))
			if b, _ := Parse(source); !yield(Entry{Bead: b, Line: number, Source: source}) {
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

// sourceOf gives the current line. Files that were joined have byte-order marks further in.
func sourceOf(lines *bufio.Scanner) []byte { return bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")) }

// Skim checks a whole file. What is wrong with the file is a *problem.Error
// that names the line; an error of r is passed on, wrapped.
func Skim(r io.Reader) (*Skimmed, error) {
	limited := &io.LimitedReader{R: r, N: MaxFileBytes + 1}
	var deflated bytes.Buffer
	deflater, _ := flate.NewWriter(&deflated, flate.BestSpeed) // only a wrong level fails
	lines := scanLines(io.TeeReader(Decode(limited), deflater))

	c := collector{Skimmed: Skimmed{Unreadable: map[int]int{}}, beads: map[string]int{}, records: map[string]int{}}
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
	skimmed := c.Skimmed // a copy, which lets go of the collector's maps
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
		c.addRecord(Record{Key: recordKey(c.scratch, source), Line: line, Source: bytes.Clone(source)})
		return nil
	}
	var d decoder
	b := d.bead(c.scratch)
	if d.err != nil {
		return d.err
	}
	if at := len(c.Warnings) + d.unreadableAt; d.unreadable != "" && at < maxWarnings {
		c.Unreadable[line] = at
	}
	for _, oddity := range d.oddities {
		c.warn(line, "%s: %s", b.ID, oddity)
	}
	// Its strings point into a copy of the whole line, which they would keep alive.
	c.addBead(Line{ID: strings.Clone(b.ID), Status: bead.Status(strings.Clone(string(b.Status))), Number: line, updatedAt: b.UpdatedAt})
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

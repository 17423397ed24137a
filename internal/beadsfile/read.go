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

// Read reads a whole file. What is wrong with the file is a *problem.Error
// that names the line; an error of r is passed on, wrapped.
func Read(r io.Reader) (*File, error) {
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
	c.Beads = make([]Entry, len(c.entries))
	for i, entry := range c.entries {
		c.Beads[i] = *entry
	}
	return &c.File, nil
}

// Decode returns a file's text as UTF-8, without a byte-order mark.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

func lineTooLong(line int) error {
	return problem.New(problem.TooLarge, "too_large", "line %d: it is over the limit of %d MiB for a line", line, MaxLineBytes>>20)
}

// collector builds a File. A union merge leaves two lines for one bead or
// memory, so it remembers where each one is.
type collector struct {
	File
	entries        []*Entry // entries are large, and a growing slice would copy each many times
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
	entry := Entry{Bead: d.bead(c.scratch), Line: line, Source: source}
	if d.err != nil {
		return d.err
	}
	for _, oddity := range d.oddities {
		c.warn(line, "%s: %s", entry.ID, oddity)
	}
	c.addBead(&entry)
	return nil
}

func (c *collector) addBead(entry *Entry) {
	at, seen := c.beads[entry.ID]
	if !seen {
		c.beads[entry.ID] = len(c.entries)
		c.entries = append(c.entries, entry)
		return
	}
	kept := c.entries[at]
	earlier, later := kept.Line, entry.Line
	if !entry.UpdatedAt.Before(kept.UpdatedAt) {
		*kept, *entry = *entry, *kept
	}
	c.Repeats = append(c.Repeats, *entry)
	c.warn(later, "%s is also on line %d; line %d was updated last and is kept", entry.ID, earlier, kept.Line)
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

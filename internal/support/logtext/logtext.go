// Package logtext owns how a peer's log reads when parts of it were dropped. It does no I/O.
package logtext

import (
	"bytes"
	"fmt"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// maxFragment is the most that is dropped of a line whose start is missing. A longer remainder is worth showing.
const maxFragment = 64 << 10

// Note is the line that stands in a log where output is missing. The amount is a phrase, such as "12 bytes".
// If the log so far ends in the middle of a line, the note ends that line first.
func Note(amount, cause string, midLine bool) []byte {
	note := fmt.Sprintf("[heddle: %s of output dropped here: %s]\n", amount, cause)
	if midLine {
		note = "\n" + note
	}
	return []byte(note)
}

var notePattern = lazyregexp.New(`(?m)^\[heddle: .* of output dropped here: .*\]$`)

// HasNote reports whether a log says that output is missing from it.
func HasNote(log []byte) bool { return notePattern().Match(log) }

// Bytes is an amount for Note.
func Bytes(n int64) string {
	if n == 1 {
		return "1 byte"
	}
	return fmt.Sprintf("%d bytes", n)
}

// Chunk is a stored part of a peer's output. End is its position in all that the peer printed.
type Chunk struct {
	End  int64
	Data []byte
}

func (c Chunk) start() int64 { return c.End - int64(len(c.Data)) }

// Cursor is how far a reader has come in a log. The zero value is the start.
type Cursor struct {
	position int64
	midLine  bool
}

// Position is how much of the peer's output the reader is past.
func (c *Cursor) Position() int64 { return c.position }

// Read returns the text from the cursor to the end of the chunks, with a note for each gap, and moves the cursor there. The chunks
// are the next of a log whose last limit bytes before end are kept. With none, the log has been pruned.
func (c *Cursor) Read(chunks []Chunk, end, limit int64) []byte {
	var text []byte
	for _, run := range join(chunks) {
		from := max(c.position, end-limit, run.start())
		if from >= run.End {
			continue
		}
		data := run.Data[from-run.start():]
		if from > c.position {
			var partial bool
			data, partial = fromLineStart(run, from)
			text = append(text, c.note(run.End-int64(len(data)), c.position == 0 || end-limit >= run.start(), partial)...)
		}
		text = append(text, data...)
		c.position, c.midLine = run.End, !bytes.HasSuffix(data, []byte("\n"))
	}
	if len(chunks) == 0 && c.position < end {
		text = append(text, Note(Bytes(end-c.position), "the log has outlived its retention", c.midLine)...)
		c.position, c.midLine = end, false
	}
	return text
}

func (c *Cursor) note(until int64, onlyEndKept, partial bool) []byte {
	cause := "it was printed faster than it could be sent"
	if onlyEndKept {
		cause = "only the end of a log is kept"
	}
	if partial {
		cause += "; the next line may lack its start"
	}
	return Note(Bytes(until-c.position), cause, c.midLine)
}

// Since returns the text from the first line that starts at or after a position.
// What lies before that was not asked for, so it gets no note.
func Since(chunks []Chunk, position, limit int64) []byte {
	runs := join(chunks)
	if len(runs) == 0 {
		return nil
	}
	cursor := Cursor{position: max(position, 0)}
	if first := runs[0]; position > 0 && first.start() <= position && position < first.End {
		data, _ := fromLineStart(first, position)
		cursor.position = first.End - int64(len(data))
	}
	return cursor.Read(runs, runs[len(runs)-1].End, limit)
}

// fromLineStart returns a run's data from a position, without the remainder of a line that began earlier. If that
// remainder is long, or is all of the data, it is kept and partial is true.
func fromLineStart(run Chunk, from int64) (data []byte, partial bool) {
	skipped := from - run.start()
	data = run.Data[skipped:]
	if skipped > 0 && run.Data[skipped-1] == '\n' {
		return data, false
	}
	fragment, rest, _ := bytes.Cut(data, []byte("\n"))
	if len(rest) == 0 || len(fragment) > maxFragment {
		return data, true
	}
	return rest, false
}

// join merges the chunks that have no gap between them.
func join(chunks []Chunk) []Chunk {
	var runs []Chunk
	for _, chunk := range chunks {
		if len(runs) == 0 || runs[len(runs)-1].End != chunk.start() {
			runs = append(runs, Chunk{})
		}
		run := &runs[len(runs)-1]
		run.End, run.Data = chunk.End, append(run.Data, chunk.Data...)
	}
	return runs
}

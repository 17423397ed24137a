package logtext

import "bytes"

// TailSearch looks for where the tail of a log starts, a chunk at a time, from the last to the first.
type TailSearch struct {
	end, floor int64
	// position is how far back it has looked.
	position int64
	// lines counts the starts of lines that it has yet to pass. It is negative if there is no bound on them.
	lines int
	// lineStart is the earliest that it has passed, or end.
	lineStart int64
	done      bool
}

// NewTailSearch looks for a tail of at most so many lines and so many bytes, in a log of end bytes. 0 sets no bound.
func NewTailSearch(end int64, lines int, bytes int64) *TailSearch {
	s := &TailSearch{end: end, position: end, lines: -1, lineStart: end}
	if lines > 0 {
		s.lines = lines
	}
	if bytes > 0 {
		s.floor = max(end-bytes, 0)
	}
	return s
}

// Position is where the next chunk ends, at the latest.
func (s *TailSearch) Position() int64 { return s.position }

// Done reports whether the start is found. If the chunks run out first, the tail is the whole log.
func (s *TailSearch) Done() bool { return s.done }

// Add looks through the chunk before those that it has seen.
func (s *TailSearch) Add(c Chunk) {
	s.position = c.start()
	for data := c.Data; !s.done; {
		i := bytes.LastIndexByte(data, '\n')
		start := c.start() + int64(i) + 1
		switch {
		case start < s.floor:
			s.done = true
		case i < 0:
			return
		case start < s.end: // The log's last newline starts no line.
			s.lineStart = start
			s.lines--
			s.done = s.lines == 0
		}
		data = data[:max(i, 0)]
	}
}

// Cursor returns the start of the tail. That is the start of a line, unless the last line alone is too long.
func (s *TailSearch) Cursor() Cursor {
	if s.lineStart == s.end {
		return Cursor{position: s.floor}
	}
	return Cursor{position: s.lineStart}
}

package redact

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// Search finds whether a stream of any length holds one of a Matcher's secrets. Write the stream to it.
type Search struct {
	matcher *Matcher
	// anchors says which anchors any secret has. Looking one up is the only work for nearly every byte.
	anchors [1 << 16]bool
	longest int
	// held is the end of the stream, in which a secret may have begun.
	held []byte
	// missed is the last text that had a secret's anchor and length. Without it, a file of zeros could cost a digest for each byte.
	missed     []byte
	missedSize int
	found      bool
}

// NewSearch returns a search, which has no limit on its work.
func (m *Matcher) NewSearch() *Search {
	s := &Search{matcher: m}
	for key, lengths := range m.lengths {
		s.anchors[binary.BigEndian.Uint16(key.anchor[:])] = true
		s.longest = max(s.longest, slices.Max(lengths))
	}
	return s
}

// Write searches the next bytes of the stream, and never fails.
func (s *Search) Write(p []byte) (int, error) {
	if !s.found {
		s.held = append(s.held, p...)
		decided := max(0, len(s.held)-s.longest)
		s.found = s.startsIn(decided)
		s.held = s.held[:copy(s.held, s.held[decided:])]
	}
	return len(p), nil
}

// End reports whether the stream held a secret, and begins a new stream.
func (s *Search) End() bool {
	found := s.found || s.startsIn(len(s.held))
	s.held, s.found = s.held[:0], false
	return found
}

// startsIn reports whether a secret starts in the first n bytes that are held.
func (s *Search) startsIn(n int) bool {
	// The padding lets a whole word be read at each position.
	s.held = slices.Grow(s.held, headBytes)
	text, multiplier := s.held[:len(s.held)+headBytes], s.matcher.hasher.multiplier
	for _, size := range s.matcher.heads {
		mask := uint64(math.MaxUint64) >> (8 * (headBytes - size))
		for at := range n {
			start := binary.LittleEndian.Uint64(text[at:]) & mask
			if s.anchors[(start*multiplier)>>48] && s.startsWith(s.held[at:], size) {
				return true
			}
		}
	}
	return false
}

func (s *Search) startsWith(text []byte, size int) bool {
	m := s.matcher
	if size > len(text) {
		return false
	}
	lengths := m.lengths[head{m.hasher.anchor(text[:size]), uint16(size)}]
	if len(lengths) == 0 {
		return false
	}
	text = text[:min(len(text), lengths[0])]
	if size == s.missedSize && bytes.Equal(text, s.missed) {
		return false
	}
	for _, length := range lengths {
		if length <= len(text) && m.digests[m.hasher.digest(text[:length])] {
			return true
		}
	}
	s.missed, s.missedSize = append(s.missed[:0], text...), size
	return false
}

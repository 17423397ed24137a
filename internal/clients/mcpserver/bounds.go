package mcpserver

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/heddle-run/heddle/client"
)

// These keep a reply short, as an assistant pays for each byte and some cut a long one without saying so.
const (
	defaultItems = 20
	maxItems     = 100
	maxTitle     = 200    // bytes, in a list
	maxDetail    = 1000   // bytes of a cause or a comment
	maxText      = 4000   // bytes of each of a bead's texts
	maxPage      = 24_000 // bytes of a list, a diff, a log, or a text that is read by itself
)

var errNegativeOffset = errors.New("offset cannot be negative")

// paging is the arguments of every list.
type paging struct {
	Limit  int `json:"limit,omitempty" jsonschema:"Default 20, at most 100"`
	Offset int `json:"offset,omitempty"`
}

func (p paging) size() int {
	if p.Limit <= 0 {
		return defaultItems
	}
	return min(p.Limit, maxItems)
}

// pageSize is what to ask of the API, so that one request usually shows whether there are more.
func (p paging) pageSize() *int {
	return new(min(min(max(p.Offset, 0), client.MaxLimit)+p.size()+1, client.MaxLimit))
}

// listing is a part of a list.
type listing[T any] struct {
	Items []T    `json:"items,omitempty"`
	Total int    `json:"total"`
	More  string `json:"more,omitempty"`
}

// take reads the part of a list that was asked for, or as much of it as fits a page. It calls count only if items follow.
func take[In, Out any](all iter.Seq2[In, error], p paging, brief func(In) Out, count func() (int, error)) (l listing[Out], _ error) {
	if p.Offset < 0 {
		return l, errNegativeOffset
	}
	bytes := 0
	for item, err := range all {
		if err != nil {
			return l, err
		}
		if l.Total < p.Offset {
			l.Total++
			continue
		}
		short := brief(item)
		text, err := compactJSON(short)
		if err != nil {
			return l, err
		}
		bytes += len(text)
		if len(l.Items) == p.size() || len(l.Items) > 0 && bytes > maxPage {
			next := l.Total
			total, err := count()
			l.Total = max(total, next+1) // The list may have changed meanwhile.
			l.More = fmt.Sprintf("%d more: call again with offset %d", l.Total-next, next)
			return l, err
		}
		l.Items = append(l.Items, short)
		l.Total++
	}
	return l, nil
}

// takeOf is take for a list that is at hand.
func takeOf[In, Out any](all []In, p paging, brief func(In) Out) (listing[Out], error) {
	items := func(yield func(In, error) bool) {
		for _, item := range all {
			if !yield(item, nil) {
				return
			}
		}
	}
	return take(items, p, brief, func() (int, error) { return len(all), nil })
}

// few keeps the first names of a list, and counts the others in a last item.
func few(names []string) []string {
	if len(names) <= defaultItems {
		return names
	}
	return append(names[:defaultItems:defaultItems], fmt.Sprintf("[%d more]", len(names)-defaultItems))
}

// runeStart moves an index back to the start of its character.
func runeStart(text string, i int) int {
	for start := i; start > i-utf8.UTFMax && start >= 0 && start < len(text); start-- {
		if _, size := utf8.DecodeRuneInString(text[start:]); size > 1 && start+size > i {
			return start
		}
	}
	return i
}

// clip keeps the start of a long text, and says how much it left out.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := runeStart(text, limit)
	return fmt.Sprintf("%s… [%d more bytes]", text[:end], len(text)-end)
}

// page returns a page of a text, which ends with a line if it can, and says how to get the next.
func page(text string, offset int) (part, more string, _ error) {
	switch {
	case offset < 0:
		return "", "", errNegativeOffset
	case offset > len(text):
		return "", "", fmt.Errorf("offset %d is past the end, which is at %d", offset, len(text))
	}
	start := runeStart(text, offset)
	if len(text)-start <= maxPage {
		return text[start:], "", nil
	}
	end := runeStart(text, start+maxPage)
	if i := strings.LastIndexByte(text[start:end], '\n'); i >= 0 {
		end = start + i + 1
	}
	return text[start:end], fmt.Sprintf("%d more bytes: call again with offset %d", len(text)-end, end), nil
}

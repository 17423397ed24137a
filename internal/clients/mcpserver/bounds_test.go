package mcpserver

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzThePagesOfATextAreBoundedAndMakeItUp(f *testing.F) {
	for _, piece := range []string{"a", "a line\n", "名前x", "\x80", "\n\x80\x80", "\n"} {
		f.Add(piece, uint16(60_000))
	}
	f.Fuzz(func(t *testing.T, piece string, length uint16) {
		text := strings.Repeat(piece, int(length)/max(len(piece), 1))
		var whole strings.Builder
		for offset := 0; ; {
			part, more, err := page(text, offset)
			if err != nil || len(part) > maxPage || utf8.ValidString(text) && !utf8.ValidString(part) {
				t.Fatalf("the page at %d has %d bytes, or a broken character: %v", offset, len(part), err)
			}
			whole.WriteString(part)
			if more == "" {
				break
			}
			var left int
			if _, err := fmt.Sscanf(more, "%d more bytes: call again with offset %d", &left, &offset); err != nil || part == "" {
				t.Fatalf("a page of %d bytes ends with %q: %v", len(part), more, err)
			}
		}
		if whole.String() != text {
			t.Errorf("the pages have %d bytes, and differ from the text's %d", whole.Len(), len(text))
		}
	})
}

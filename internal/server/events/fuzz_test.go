package events

import (
	"testing"
)

func FuzzACursorThatIsAcceptedIsCanonicalAndWithinTheFeed(f *testing.F) {
	f.Add("12.3")
	f.Add("+012.-1x")
	f.Fuzz(func(t *testing.T, text string) {
		end := Cursor{Position: 1000}
		c, err := parseCursor(text, end)
		if err == nil && (end.Before(c) || c.N < 0 || text != "" && text != "now" && c.String() != text) {
			t.Fatalf("%q was read as %s", text, c)
		}
	})
}

package retention_test

import (
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/server/retention"
)

func FuzzAnAgeThatIsAcceptedIsAboveZeroOrForever(f *testing.F) {
	for _, text := range []string{"30d", "65535d", "0d", "-1ns", " forever ", "12h"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var age retention.Age
		if age.UnmarshalText([]byte(text)) == nil && age <= 0 && (age != retention.Forever || strings.TrimSpace(text) != "forever") {
			t.Fatalf("%q was read as %d", text, age)
		}
	})
}

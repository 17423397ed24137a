package retention_test

import (
	"testing"

	"github.com/heddle-run/heddle/internal/server/retention"
)

func FuzzAnAgeIsPositiveOrForeverAndReadsBackTheSame(f *testing.F) {
	for _, text := range []string{"30d", "12h", "36h", "forever", "0", "-1ns", "65535d"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var age, again retention.Age
		if age.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := again.UnmarshalText([]byte(age.String())); err != nil || again != age || age <= 0 && age != retention.Forever {
			t.Fatalf("%d is written as %q, and read back as %d: %v", age, age, again, err)
		}
	})
}

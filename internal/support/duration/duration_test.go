package duration

import "testing"

func FuzzADurationIsInRangeAndReadsBackTheSame(f *testing.F) {
	for _, text := range []string{"1h 30m", "10m0s", "2h0m", "1.5us", "0", "-1s", "87601h"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(d.String()); err != nil || again != d || d < 0 || d > Max {
			t.Errorf("%q is %d, whose text %q is %d (%v)", text, d, d, again, err)
		}
	})
}

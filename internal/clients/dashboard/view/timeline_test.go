package view

import (
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
)

func TestTimesSinceARunsStartAreShort(t *testing.T) {
	for ms, want := range map[int64]string{0: "0s", 250: "0.25s", 1449: "1.4s", 59_990: "1m", 90_400: "1m 30s", 7_200_000: "2h", 90_060_000: "1d 1h 1m"} {
		if got := roughly(ms); got != want {
			t.Errorf("%d ms is %q, want %q", ms, got, want)
		}
	}
}

func TestManyPhasesShareARowUntilOneZoomsIn(t *testing.T) {
	r := RunData{Timeline: client.Timeline{ToMs: 100_000, LengthMs: 100_000}}
	r.CreatedAt = time.Now()
	for i := range 100 {
		start := r.CreatedAt.Add(time.Duration(i) * time.Second)
		r.Phases = append(r.Phases, client.PhaseProgress{StartedAt: start, EndedAt: start.Add(time.Second)})
	}
	if marks := r.phaseMarks(); len(marks) != 100 || marks[99].y != 0 || marks[99].Start != 99 {
		t.Errorf("of %d marks, the last is %+v", len(marks), marks[len(marks)-1])
	}
	r.Timeline.FromMs, r.Timeline.ToMs = 10_500, 12_500
	if marks := r.phaseMarks(); len(marks) != 3 || marks[2].y != 2*phaseRow || marks[2].Start != 75 {
		t.Errorf("zoomed in, the marks are %+v", marks)
	}
}

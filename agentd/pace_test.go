package agentd

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/output"
)

func TestReportsKeepToTheBudgetAndEveryEndGetsThroughWithAllItsOutput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := pace{budget: rapid.Int64Range(leastBudget, mostBudget).Draw(t, "budget")}
		loads := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) load {
			l := load{end: rapid.Int64Range(0, output.Kept).Draw(t, "output"), ended: rapid.Bool().Draw(t, "ended")}
			if l.ended {
				l.result = rapid.Int64Range(0, host.MaxResult).Draw(t, "result")
			}
			return l
		}), 1, 12).Draw(t, "loads")
		for reports := 0; len(loads) > 0; reports++ {
			if reports > 1000 {
				t.Fatalf("never sent: %+v", loads)
			}
			var size, results int64
			var left []load
			for i, part := range p.share(loads) {
				l := loads[i]
				if part.from != l.from || part.from+part.size > l.end || (part.final && (!l.ended || part.from+part.size != l.end)) {
					t.Fatalf("%+v is no next part of %+v", part, l)
				}
				if size, l.from = size+part.size, l.from+part.size; part.final {
					size, results = size+l.result, results+min(l.result, 1)
				} else if l.ended || l.from < l.end {
					left = append(left, l)
				}
			}
			// A result cannot be split, so one alone may exceed the budget.
			if size > p.budget && (results != 1 || size > host.MaxResult+endTail) {
				t.Fatalf("%d bytes with %d results", size, results)
			}
			loads = left
		}
	})
}

func TestAnEndThatHasWaitedGoesWithItsLastOutput(t *testing.T) {
	got := pace{budget: leastBudget}.share([]load{{end: output.Kept}, {end: output.Kept, ended: true, overdue: true}})
	if want := (parcel{from: output.Kept - leastBudget, size: leastBudget, final: true}); got[1] != want || got[0].size != 0 {
		t.Errorf("got %+v, want %+v after an empty one", got, want)
	}
}

func TestALargeResultCrossesASlowLinkWithHeartbeatsBetweenTries(t *testing.T) {
	const bytesPerSecond = 64 << 10
	p, failedLast := newPace(), false
	for range 20 {
		var size int64
		if p.share([]load{{ended: true, result: host.MaxResult}})[0].final {
			size = host.MaxResult
		}
		switch took := time.Duration(size) * time.Second / bytesPerSecond; {
		case took > p.deadline(size) && failedLast:
			t.Fatal("two tries in a row failed")
		case took > p.deadline(size):
			p, failedLast = p.failed(size), true
		case size > 0:
			return
		default:
			p, failedLast = p.succeeded(size, took), false
		}
	}
	t.Error("it never arrived")
}

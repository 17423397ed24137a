package agentd

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/agentd/host"
)

const mib = 1 << 20

func TestReportsKeepToTheBudgetAndEveryEndGetsThroughWithAllItsOutput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := flowControl{budget: rapid.Int64Range(minBudget, maxBudget).Draw(t, "budget")}
		backlogs := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) backlog {
			l := backlog{end: rapid.Int64Range(0, mib).Draw(t, "output"), ended: rapid.Bool().Draw(t, "ended")}
			if l.ended {
				l.result = rapid.Int64Range(0, host.MaxResult).Draw(t, "result")
			}
			return l
		}), 1, 12).Draw(t, "loads")
		for reports := 0; len(backlogs) > 0; reports++ {
			if reports > 1000 {
				t.Fatalf("never sent: %+v", backlogs)
			}
			var size, results int64
			var left []backlog
			for i, part := range p.allocate(backlogs) {
				l := backlogs[i]
				if part.from != l.from || part.from+part.size > l.end || (part.final && (!l.ended || part.from+part.size != l.end)) {
					t.Fatalf("%+v is no next part of %+v", part, l)
				}
				size, l.from = size+part.size, l.from+part.size
				if part.final {
					size, results = size+l.result, results+min(l.result, 1)
				} else if l.ended || l.from < l.end {
					left = append(left, l)
				}
			}
			// A result cannot be split, so one alone may exceed the budget.
			if size > p.budget && (results != 1 || size > host.MaxResult+endTail) {
				t.Fatalf("%d bytes with %d results", size, results)
			}
			backlogs = left
		}
	})
}

func TestAnEndThatHasWaitedGoesWithItsLastOutput(t *testing.T) {
	got := flowControl{budget: minBudget}.allocate([]backlog{{end: mib}, {end: mib, ended: true, overdue: true}})
	if want := (chunk{from: mib - minBudget, size: minBudget, final: true}); got[1] != want || got[0].size != 0 {
		t.Errorf("got %+v, want %+v after an empty one", got, want)
	}
}

func TestALargeResultCrossesASlowLinkWithHeartbeatsBetweenTries(t *testing.T) {
	const bytesPerSecond = 64 << 10
	p, failedLast := newFlowControl(), false
	for range 20 {
		var size int64
		if p.allocate([]backlog{{ended: true, result: host.MaxResult}})[0].final {
			size = host.MaxResult
		}
		switch took := time.Duration(size) * time.Second / bytesPerSecond; {
		case took > p.timeout(size) && failedLast:
			t.Fatal("two tries in a row failed")
		case took > p.timeout(size):
			p, failedLast = p.failed(size), true
		case size > 0:
			return
		default:
			p, failedLast = p.succeeded(size, took), false
		}
	}
	t.Error("it never arrived")
}

package timeline_test

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/timeline"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still give another
	os.Exit(m.Run())
}

const never = timeline.Never

var start = time.Date(2030, 1, 31, 9, 0, 0, 0, time.UTC)

func at(ms int) time.Time { return start.Add(time.Duration(ms) * time.Millisecond) }

// ran is a peer of the group g that was reserved, and ran at once, from one time to another.
func ran(id int, agent string, from, to int) timeline.Peer {
	return timeline.Peer{ID: peer.ID(id), Group: "g", Agent: agent, Outcome: peer.Succeeded, ReservedAt: at(from), RunningAt: at(from), ExitedAt: at(to), RemovedAt: at(to)}
}

// over gives the timeline of a run whose phases ended at 100 ms, as it is seen a minute after its start.
func over(focus timeline.Focus, peers ...timeline.Peer) timeline.Timeline {
	b := timeline.New(start, at(100), []string{"g", "h"}, focus)
	for _, p := range peers {
		b.Add(p)
	}
	return b.Timeline(at(60_000))
}

func countAt(s timeline.Series, ms int64) (count int) {
	for _, step := range s.Steps {
		if step.At <= ms {
			count = step.Count
		}
	}
	return count
}

func TestARunWithNoPeersHasFlatLinesUntilNow(t *testing.T) {
	got := timeline.New(start, time.Time{}, []string{"g"}, timeline.Focus{}).Timeline(at(500))
	want := timeline.Timeline{To: 500, Length: 500, Groups: []timeline.Group{{Name: "g", Running: timeline.Series{Steps: []timeline.Step{{}}}}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAPeerCountsFromRunningToItsEndHoweverThatCame(t *testing.T) {
	for name, c := range map[string]struct {
		peer                             timeline.Peer
		running, ended, removed, longest int64
	}{
		"starting":            {timeline.Peer{StartingAt: at(20)}, never, never, never, 60_000},
		"left running":        {timeline.Peer{RunningAt: at(30)}, 30, never, never, 60_000},
		"stopped":             {timeline.Peer{Outcome: peer.Stopped, RunningAt: at(30), ExitedAt: at(200), RemovedAt: at(210)}, 30, 200, 210, 210},
		"stopped unstarted":   {timeline.Peer{Outcome: peer.Stopped, ExitedAt: at(40), RemovedAt: at(40)}, never, 40, 40, 100},
		"could not start":     {timeline.Peer{Outcome: peer.StartFailed, StartingAt: at(20), ExitedAt: at(40), RemovedAt: at(40)}, never, 40, 40, 100},
		"between two reports": {timeline.Peer{Outcome: peer.Succeeded, StartingAt: at(20), ExitedAt: at(40), RemovedAt: at(40)}, 20, 40, 40, 100},
		"not removable":       {timeline.Peer{Outcome: peer.Failed, RunningAt: at(30), ExitedAt: at(40)}, 30, 40, never, 100},
		"lost":                {timeline.Peer{Outcome: peer.Lost, RunningAt: at(30), LostAt: at(300)}, 30, 300, never, 300},
		"lost, then back":     {timeline.Peer{Outcome: peer.Lost, RunningAt: at(30), LostAt: at(300), ExitedAt: at(9000), RemovedAt: at(9000)}, 30, 300, 9000, 300},
		"lost unheard":        {timeline.Peer{Outcome: peer.Lost, LostAt: at(5)}, never, 10, never, 100},
		"lost at no time":     {timeline.Peer{Outcome: peer.Lost, RunningAt: at(30)}, 30, 30, never, 100},
	} {
		c.peer.Group, c.peer.Agent, c.peer.ReservedAt = "g", "a", at(10)
		got := over(timeline.Focus{}, c.peer)
		want := timeline.Bar{Reserved: 10, Running: c.running, Ended: c.ended, Removed: c.removed}
		if diff := cmp.Diff(want, got.Agents[0].Bars[0], cmpopts.IgnoreUnexported(want)); diff != "" || got.Length != c.longest {
			t.Errorf("%s: the run took %d ms, want %d\n%s", name, got.Length, c.longest, diff)
		}
		if alive := countAt(got.Groups[0].Running, got.To) == 1; alive != (name == "left running") {
			t.Errorf("%s: its group has the steps %v", name, got.Groups[0].Running.Steps)
		}
	}
}

func TestCountsAreThoseOfAPlainCountAndLanesAreAsFewAsCanBe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var peers []timeline.Peer
		for i, from := range rapid.SliceOfN(rapid.IntRange(0, 60), 1, 30).Draw(t, "starts") {
			peers = append(peers, ran(i, "a", from, from+rapid.IntRange(1, 40).Draw(t, "length")))
		}
		from := rapid.Int64Range(0, 90).Draw(t, "from")
		got := over(timeline.Focus{From: from, To: from + 10}, peers...)
		peak := 0
		for ms := from; ms <= from+10; ms++ {
			want := 0
			for _, p := range peers {
				if now := at(int(ms)); !p.RunningAt.After(now) && p.ExitedAt.After(now) {
					want++
				}
			}
			if count := countAt(got.Groups[0].Running, ms); count != want {
				t.Fatalf("at %d ms it counts %d, want %d", ms, count, want)
			}
			peak = max(peak, want)
		}
		for _, a := range got.Agents {
			if a.Holding.Peak != peak {
				t.Fatalf("at most %d slots were held, want %d", a.Holding.Peak, peak)
			}
			for i, bar := range a.Bars {
				for _, earlier := range a.Bars[:i] {
					if earlier.Lane == bar.Lane && earlier.Removed > bar.Reserved {
						t.Fatalf("%+v and %+v overlap", earlier, bar)
					}
				}
				if int(bar.Lane) >= peak {
					t.Fatalf("%+v is beyond the %d lanes that are needed", bar, peak)
				}
			}
		}
	})
}

func TestAFocusNarrowsThePeersAndKeepsTheAxis(t *testing.T) {
	other := ran(3, "b", 0, 900)
	other.Group = "h"
	for focus, want := range map[timeline.Focus]string{
		{}:                     "0-900 of 900: 2 groups, 3 peers, 2 agents",
		{Group: "g"}:           "0-900 of 900: 1 groups, 2 peers, 2 agents",
		{Agent: "a"}:           "0-900 of 900: 2 groups, 1 peers, 1 agents",
		{AgentsAfter: "a"}:     "0-900 of 900: 2 groups, 3 peers, 1 agents",
		{From: 60, To: 10_000}: "60-900 of 900: 2 groups, 2 peers, 1 agents",
		{From: never}:          "899-900 of 900: 2 groups, 1 peers, 1 agents",
	} {
		l := over(focus, ran(1, "a", 0, 50), ran(2, "b", 0, 70), other)
		if got := fmt.Sprintf("%d-%d of %d: %d groups, %d peers, %d agents", l.From, l.To, l.Length, len(l.Groups), l.Peers, len(l.Agents)); got != want {
			t.Errorf("%+v gives %s, want %s", focus, got, want)
		}
	}
}

func TestALargeRunIsBoundedAndKeepsItsSpikesAndFailures(t *testing.T) {
	var peers []timeline.Peer
	for i := range 50_000 {
		p := ran(i, fmt.Sprintf("a%02d", i%50), 10*i, 10*i+15)
		if i%50 == 0 || i == 25_001 { // All of one agent's peers fail, and one of the next's.
			p.Outcome = peer.Failed
		}
		peers = append(peers, p)
	}
	for i := range 7 {
		peers = append(peers, ran(50_000+i, "a07", 123_457, 123_458))
	}
	got := over(timeline.Focus{}, peers...)
	if running := got.Groups[0].Running; len(running.Steps) > 1000 || running.Peak != 8 || countAt(running, got.To) != 0 {
		t.Errorf("it has %d steps, a peak of %d, and ends with %d", len(running.Steps), running.Peak, countAt(running, got.To))
	}
	if len(got.Agents) != timeline.MaxAgents || got.MoreAgents != 10 || got.Peers != len(peers) || !got.OnlyFailures {
		t.Errorf("it lists %d agents, with %d more, and counts %d peers", len(got.Agents), got.MoreAgents, got.Peers)
	}
	bars, steps := 0, 0
	for _, a := range got.Agents {
		bars, steps = bars+len(a.Bars), steps+len(a.Holding.Steps)
	}
	if bars > timeline.MaxFailures || steps > 8000 {
		t.Errorf("the agents have %d bars and %d steps", bars, steps)
	}
	if a := got.Agents[0]; a.Failed != 1000 || a.Bars[len(a.Bars)-1].Reserved < got.To*9/10 {
		t.Errorf("of %d failures, the last that is listed is %+v", a.Failed, a.Bars[len(a.Bars)-1])
	}
	if bars := got.Agents[1].Bars; len(bars) != 1 || bars[0].ID != 25_001 {
		t.Errorf("the lone failure is listed as %+v", bars)
	}
}

func TestAPeerThatIsLostWhileItsFilesAreStoredEndsAtItsExit(t *testing.T) {
	p := ran(1, "a", 10, 20)
	p.Outcome, p.LostAt, p.RemovedAt = peer.Lost, at(90), time.Time{}
	if bar := over(timeline.Focus{}, p).Agents[0].Bars[0]; bar.Ended != 20 {
		t.Errorf("it ends at %d", bar.Ended)
	}
}

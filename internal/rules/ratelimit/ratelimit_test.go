package ratelimit_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/ratelimit"
	"github.com/heddle-run/heddle/internal/testkit"
)

// clocked is one worker's limit, and the time.
type clocked struct {
	workers ratelimit.Workers
	now     time.Time
}

func newClocked() *clocked { return &clocked{now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)} }

// end has an attempt run for a second, and end.
func (c *clocked) end(signal ratelimit.Signal, beadID string, retryAt ...time.Time) {
	e := ratelimit.End{Signal: signal, BeadID: beadID, Began: c.now}
	if len(retryAt) > 0 {
		e.RetryAt = retryAt[0]
	}
	c.now = c.now.Add(time.Second)
	c.workers, _ = c.workers.After("w", e, c.now)
}

func (c *clocked) width(began ...time.Time) int { return c.workers["w"].Allow(began, c.now).Width }

// waitOut moves to the end of the hold, and returns its length.
func (c *clocked) waitOut() time.Duration {
	hold := max(0, c.workers["w"].Until.Sub(c.now))
	c.now = c.now.Add(hold)
	return hold
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestOnlyThreeDifferentBeadsWithNoSuccessBetweenHoldAWorker(t *testing.T) {
	c := newClocked()
	for _, id := range []string{"a", "b", "a", "b"} {
		c.end(ratelimit.Postponed, id)
	}
	c.end(ratelimit.Succeeded, "z")
	want(t, "the workers remembered", len(c.workers), 0)
	c.end(ratelimit.Postponed, "c")
	c.end(ratelimit.Postponed, "a")
	c.end(ratelimit.Nothing, "failed")
	want(t, "the width", c.width(), ratelimit.Unlimited)
	c.end(ratelimit.Postponed, "b")
	want(t, "the width", c.width(), 0)
}

func TestTheHoldDoublesFromFiveSecondsToFifteenMinutesAndASuccessResetsIt(t *testing.T) {
	c := newClocked()
	c.end(ratelimit.Limited, "a")
	for _, seconds := range []int{5, 10, 20, 40, 80, 160, 320, 640, 900, 900} {
		want(t, "the hold", c.waitOut(), time.Duration(seconds)*time.Second)
		want(t, "the width", c.width(), 1)
		c.end(ratelimit.Postponed, "a")
	}
	c.waitOut()
	c.end(ratelimit.Succeeded, "a")
	c.end(ratelimit.Limited, "b")
	want(t, "the hold after a success", c.waitOut(), 5*time.Second)
}

func TestAResetIsUsedIfItIsKnownAndBelievable(t *testing.T) {
	start := newClocked().now
	for name, test := range map[string]struct {
		signal ratelimit.Signal
		resets []time.Time
		hold   time.Duration
	}{
		"a coder's":        {ratelimit.Limited, []time.Time{start.Add(time.Hour)}, time.Hour - time.Second},
		"in the past":      {ratelimit.Limited, []time.Time{start.Add(-time.Hour)}, 5 * time.Second},
		"in a year":        {ratelimit.Limited, []time.Time{start.AddDate(1, 0, 0)}, 8 * 24 * time.Hour},
		"three beads'":     {ratelimit.Postponed, []time.Time{start.Add(time.Hour), start.Add(time.Minute), start.Add(time.Hour)}, 57 * time.Second},
		"only some beads'": {ratelimit.Postponed, []time.Time{start.Add(time.Hour), {}, start.Add(time.Hour)}, 5 * time.Second},
	} {
		c := newClocked()
		for i, reset := range test.resets {
			c.end(test.signal, fmt.Sprint(i), reset)
		}
		want(t, "the hold for "+name, c.waitOut(), test.hold)
	}
}

func TestAttemptsFromBeforeAHoldNeitherDoubleNorLiftIt(t *testing.T) {
	c := newClocked()
	began := c.now
	c.end(ratelimit.Limited, "a")
	for _, signal := range []ratelimit.Signal{ratelimit.Limited, ratelimit.Postponed, ratelimit.Succeeded} {
		c.workers, _ = c.workers.After("w", ratelimit.End{Signal: signal, BeadID: "b", Began: began}, c.now)
	}
	want(t, "the hold", c.waitOut(), 5*time.Second)
	want(t, "the room beside one of them", c.workers["w"].Allow([]time.Time{began}, c.now).Room(), 1)

	c.workers, _ = c.workers.After("w", ratelimit.End{Signal: ratelimit.Limited, Began: began, RetryAt: c.now.Add(time.Hour)}, c.now)
	want(t, "the hold once one of them knows the reset", c.waitOut(), time.Hour)
}

func TestTheWidthGrowsWithSuccessesAndWithAProbeThatGoesOnRunning(t *testing.T) {
	c := newClocked()
	c.end(ratelimit.Limited, "a")
	c.waitOut()
	c.now = c.now.Add(10 * time.Minute)
	want(t, "the width before any probe", c.width(), 1)
	want(t, "the width beside a probe of a minute", c.width(c.now.Add(-time.Minute)), 4)
	want(t, "the width beside a probe of three", c.width(c.now.Add(-3*time.Minute)), ratelimit.Unlimited)
	for width := 2; width < 64; width++ {
		c.end(ratelimit.Succeeded, "a")
		want(t, "the width", c.width(), width)
	}
	c.end(ratelimit.Succeeded, "a")
	want(t, "the workers remembered", len(c.workers), 0)
}

func TestNoEndingsHoldAWorkerForEverOrChangeTheStateThatTheyWereGiven(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newClocked()
		for range rapid.IntRange(1, 40).Draw(t, "ends") {
			c.now = c.now.Add(time.Duration(rapid.IntRange(0, 600).Draw(t, "pause")) * time.Second)
			e := ratelimit.End{
				Signal: ratelimit.Signal(rapid.IntRange(0, 3).Draw(t, "signal")), BeadID: rapid.SampledFrom([]string{"a", "b", "c", "d"}).Draw(t, "bead"),
				Began: c.now.Add(-time.Duration(rapid.IntRange(0, 300).Draw(t, "ran")) * time.Second),
			}
			before, stored := c.workers, string(testkit.Must(json.Marshal(c.workers)))
			c.workers, _ = before.After("w", e, c.now)
			if after := string(testkit.Must(json.Marshal(before))); after != stored {
				t.Fatalf("the state %s became %s", stored, after)
			}
			if room := c.workers["w"].Allow(nil, c.now.Add(15*time.Minute)).Room(); room == 0 {
				t.Fatalf("with no reset given, %+v has no room after 15 minutes", c.workers)
			}
		}
	})
}

func TestOneProbesRetryAtHoldsTheOthersFifteenMinutesAtMost(t *testing.T) {
	c := newClocked()
	c.end(ratelimit.Limited, "a")
	c.waitOut()
	c.end(ratelimit.Postponed, "poller", c.now.AddDate(0, 0, 1))
	want(t, "the hold", c.waitOut(), 15*time.Minute)
}

func TestAProbeThatSucceedsLiftsNoLaterReset(t *testing.T) {
	c := newClocked()
	before := c.now
	c.end(ratelimit.Limited, "a")
	c.waitOut()
	probed := c.now
	c.now = c.now.Add(10 * time.Minute)
	c.workers, _ = c.workers.After("w", ratelimit.End{Signal: ratelimit.Limited, Began: before, RetryAt: c.now.Add(time.Hour)}, c.now)
	c.workers, _ = c.workers.After("w", ratelimit.End{Signal: ratelimit.Succeeded, Began: probed}, c.now)
	want(t, "the hold", c.waitOut(), time.Hour)
}

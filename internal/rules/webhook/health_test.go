package webhook_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/webhook"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

type waiting struct {
	event int
	tries webhook.Tries
}

// sender plays the server's part, on a clock of its own.
type sender struct {
	now      time.Time
	callTime time.Duration
	takes    func(event int) bool

	health           webhook.Health
	untried, retries []waiting
	calls            []time.Duration
	taken            []int
	timesStuck       int
}

func (s *sender) add(events ...int) {
	for _, event := range events {
		s.untried = append(s.untried, waiting{event: event})
	}
}

// run makes the calls that are due in the time given.
func (s *sender) run(length time.Duration) {
	for end := s.now.Add(length); ; {
		slices.SortStableFunc(s.retries, func(a, b waiting) int { return a.tries.NextAt.Compare(b.tries.NextAt) })
		q := webhook.Queue{Health: s.health, HasUntried: len(s.untried) > 0}
		if len(s.retries) > 0 {
			q.FirstRetryAt = s.retries[0].tries.NextAt
		}
		call, found := q.Next(s.now)
		if !found || call.At.After(end) {
			s.now = slices.MaxFunc([]time.Time{s.now, end}, time.Time.Compare)
			return
		}
		s.call(call)
	}
}

func (s *sender) call(call webhook.Call) {
	from := &s.untried
	if call.Retry {
		from = &s.retries
	}
	w := (*from)[0]
	*from = (*from)[1:]
	s.calls, s.now = append(s.calls, call.At.Sub(epoch)), call.At.Add(s.callTime)
	if s.takes(w.event) {
		s.taken = append(s.taken, w.event)
		s.health.Succeed(s.now, len(s.retries) > 0)
		return
	}
	wasStuck := s.health.Stuck()
	w.tries = s.health.Fail(webhook.Failure{Began: call.At, Ended: s.now, Cause: "refused"}, w.tries)
	s.retries = append(s.retries, w)
	if !wasStuck && s.health.Stuck() {
		s.timesStuck++
	}
}

func none(int) bool { return false }

func TestRetriesDoubleFromASecondToFiveMinutes(t *testing.T) {
	s := sender{now: epoch, takes: none}
	s.add(1)
	s.run(20 * time.Minute)
	var gaps []int
	for i := range s.calls[1:] {
		gaps = append(gaps, int((s.calls[i+1] - s.calls[i]).Seconds()))
	}
	if want := []int{1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300}; !slices.Equal(gaps, want) {
		t.Errorf("the calls were %v seconds apart, want %v", gaps, want)
	}
}

func TestADeadOrHangingReceiverGetsFewCallsAndIsStuckInHalfAMinute(t *testing.T) {
	for _, callTime := range []time.Duration{time.Millisecond, webhook.CallTimeout} {
		for _, events := range []int{1, 2, 3, 5, 1000} {
			s := sender{now: epoch, callTime: callTime, takes: none}
			s.add(make([]int, events)...)
			s.run(time.Hour)
			if after := s.health.StuckSince.Sub(epoch); len(s.calls) > 40 || !s.health.Stuck() || after > 30*time.Second {
				t.Errorf("%d events, calls of %s: %d calls in an hour, stuck after %s", events, callTime, len(s.calls), after)
			}
		}
	}
}

func TestARefusedEventDelaysNoOtherAndIsOneItemOfTheInbox(t *testing.T) {
	s := sender{now: epoch, takes: func(event int) bool { return event != 0 }}
	s.add(0)
	for event := 1; event <= 20; event++ {
		s.run(10 * time.Minute)
		s.add(event)
		s.run(0)
		if len(s.taken) != event {
			t.Fatalf("event %d was not delivered at once", event)
		}
	}
	if s.timesStuck != 1 || !s.health.Stuck() {
		t.Errorf("it entered the inbox %d times, and is now %s", s.timesStuck, s.health.State())
	}
}

func TestAfterAnyOutageEveryEventThatTheReceiverTakesArrives(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		up, refused, want := false, map[int]bool{}, 0
		s := sender{now: epoch, takes: func(event int) bool { return up && !refused[event] }}
		for event := range 1 + random.IntN(40) {
			refused[event], up = random.IntN(8) == 0, random.IntN(3) == 0
			if !refused[event] {
				want++
			}
			s.add(event)
			s.run(time.Duration(random.IntN(600)) * time.Second)
		}
		up = true
		s.run(time.Hour)
		if len(s.taken) != want || (s.health.State() == webhook.OK) != (want == len(refused)) {
			t.Fatalf("seed %d: %d of %d events arrived, and it is %s", seed, len(s.taken), want, s.health.State())
		}
	}
}

func TestRetryAfterHoldsBackEveryEventForUpToAnHour(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{30 * time.Second: 30 * time.Second, 1000 * time.Hour: time.Hour} {
		var h webhook.Health
		tries := h.Fail(webhook.Failure{Began: epoch, Ended: epoch, RetryAfter: asked}, webhook.Tries{})
		if call, _ := (webhook.Queue{Health: h, HasUntried: true, FirstRetryAt: tries.NextAt}).Next(epoch); call.At.Sub(epoch) != want || !call.Retry {
			t.Errorf("asked to wait %s: got %+v", asked, call)
		}
	}
}

func TestACommandWaitsWhileCallsSucceedAndBrieflyWhileTheyFail(t *testing.T) {
	at := func(seconds int) time.Time { return epoch.Add(time.Duration(seconds) * time.Second) }
	for name, c := range map[string]struct {
		queue webhook.Queue
		now   time.Time
		waits bool
	}{
		"nothing is left":          {webhook.Queue{}, at(0), false},
		"a call is under way":      {webhook.Queue{HasUntried: true, LeasedUntil: at(13)}, at(9), true},
		"that call hangs":          {webhook.Queue{HasUntried: true, LeasedUntil: at(13)}, at(10), false},
		"calls go on succeeding":   {webhook.Queue{HasUntried: true, Health: webhook.Health{DeliveredAt: at(599)}}, at(600), true},
		"a retry comes soon":       {webhook.Queue{FirstRetryAt: at(7), Health: webhook.Health{FirstTryFailures: 1}}, at(3), true},
		"the retry comes too late": {webhook.Queue{FirstRetryAt: at(15), Health: webhook.Health{FirstTryFailures: 1}}, at(7), false},
		"the receiver is dead":     {webhook.Queue{HasUntried: true, Health: webhook.Health{FirstTryFailures: 1, StuckSince: at(-60)}}, at(0), false},
		"it refuses one old event": {webhook.Queue{HasUntried: true, FirstRetryAt: at(200), Health: webhook.Health{Failures: 5, StuckSince: at(-60)}}, at(0), true},
	} {
		if got := c.queue.WorthWaiting(epoch, c.now); got != c.waits {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

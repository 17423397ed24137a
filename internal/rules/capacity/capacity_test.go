package capacity_test

import (
	"flag"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/capacity"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still give another
	m.Run()
}

// registered is the ratchet of an agent that was never seen before.
func registered(defaultCapacity int) capacity.Ratchet {
	return capacity.Ratchet{Default: defaultCapacity, Limit: defaultCapacity, Revision: 1, Acked: 1}
}

func check(t *testing.T, when string, r capacity.Ratchet, limit int, pending bool) {
	t.Helper()
	if r.Limit != limit || r.Pending() != pending {
		t.Fatalf("%s: limit %d, pending %v; want %d, %v", when, r.Limit, r.Pending(), limit, pending)
	}
}

func TestDownThenUpStaysDownUntilTheLastRevisionIsEchoed(t *testing.T) {
	start := registered(200)
	down := start.WithOverride(100)
	check(t, "after the reduction", down, 100, true)
	up := down.WithOverride(300)
	check(t, "after the increase", up, 100, true)
	check(t, "after an echo of the first revision", up.Acknowledged(start.Revision), 100, true)
	check(t, "after an echo of the reduction", up.Acknowledged(down.Revision), 100, true)
	check(t, "after an echo of a revision that was never made", up.Acknowledged(up.Revision+1), 100, true)
	check(t, "after an echo of the increase", up.Acknowledged(up.Revision), 300, false)
}

func TestClearingAnOverrideIsAChangeLikeAnyOther(t *testing.T) {
	low := registered(10).WithOverride(4)
	cleared := low.Acknowledged(low.Revision).WithOverride(0)
	check(t, "back up to the default", cleared, 4, true)
	check(t, "once that is echoed", cleared.Acknowledged(cleared.Revision), 10, false)

	high := registered(10).WithOverride(40)
	check(t, "back down to the default", high.Acknowledged(high.Revision).WithOverride(0), 10, true)
}

func TestTheSameOverrideAgainChangesNothing(t *testing.T) {
	r := registered(10).WithOverride(20)
	r = r.Acknowledged(r.Revision)
	if again := r.WithOverride(20); again != r {
		t.Errorf("got %+v, want %+v", again, r)
	}
}

func TestANewProcessStartsAtTheLowerOfItsDefaultAndTheOverride(t *testing.T) {
	r := registered(10).WithOverride(30)
	r = r.Acknowledged(r.Revision)

	restarted := r.Restarted(10)
	check(t, "with a default below the override", restarted, 10, true)
	check(t, "once it has echoed", restarted.Acknowledged(restarted.Revision), 30, false)
	check(t, "with a default above the override", r.Restarted(50), 30, false)
	check(t, "with a new default and no override", registered(10).Restarted(50), 50, false)
}

// The agent here hears the controller's replies late and in order, and echoes what it last heard.
func TestTheLimitNeverExceedsWhatTheAgentEnforcesOrWillNext(t *testing.T) {
	type reply struct {
		capacity int
		revision int64
	}
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 6)
		enforced := reply{capacity: size.Draw(t, "default")}
		r := registered(enforced.capacity)
		var inFlight []reply
		t.Repeat(map[string]func(*rapid.T){
			"override": func(t *rapid.T) { r = r.WithOverride(rapid.IntRange(0, 6).Draw(t, "override")) },
			"send":     func(*rapid.T) { inFlight = append(inFlight, reply{r.Wanted(), r.Revision}) },
			"hear": func(t *rapid.T) {
				if len(inFlight) == 0 {
					t.Skip()
				}
				enforced, inFlight = inFlight[0], inFlight[1:]
			},
			"echo": func(*rapid.T) { r = r.Acknowledged(enforced.revision) },
			"restart": func(t *rapid.T) {
				enforced, inFlight = reply{capacity: size.Draw(t, "default")}, nil
				r = r.Restarted(enforced.capacity)
			},
			"": func(t *rapid.T) {
				for _, bound := range append([]reply{enforced, {capacity: r.Wanted()}}, inFlight...) {
					if r.Limit > bound.capacity {
						t.Fatalf("the limit of %+v is above %+v", r, bound)
					}
				}
				if !r.Pending() && r.Limit != r.Wanted() {
					t.Fatalf("nothing is pending in %+v, and the limit is not the wanted one", r)
				}
			},
		})
	})
}

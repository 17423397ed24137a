package scenario_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/testkit"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// world is a run with a fleet, peers and a clock that the test moves by hand.
type world struct {
	t      *testing.T
	run    *scenario.Run
	now    time.Time
	limits []int // of the agents a, b, …
	peers  []*member
}

type member struct {
	scenario.Arrival
	peer.Observed
	reservedAt time.Duration
	generation int
	stop       string
	killed     bool
}

// newWorld reads phases, in which *p stands for a peer.
func newWorld(t *testing.T, phases string, limits ...int) *world {
	t.Helper()
	s, err := scenario.Parse("", []byte("phases:\n- {action: join, peer: &p {image: x}}\n"+phases))
	if err != nil {
		t.Fatal(err)
	}
	s.Phases = s.Phases[1:]
	return worldOf(t, s, limits...)
}

func worldOf(t *testing.T, s *scenario.Scenario, limits ...int) *world {
	t.Helper()
	return &world{t: t, run: scenario.Start(*s, 1), now: epoch, limits: limits}
}

func (w *world) pool() *placement.Pool {
	var agents []*placement.Agent
	for i, limit := range w.limits {
		id := string(rune('a' + i))
		agents = append(agents, &placement.Agent{
			ID: id, Online: true, Enabled: true, Limit: limit, Runtimes: []string{"docker", "process"}, Labels: []string{"is-" + id}, Features: placement.BuiltIn(),
			Occupied: w.count(func(m *member) bool { return m.AgentID == id && m.State != peer.Removed }),
		})
	}
	return placement.NewPool(agents, w.now)
}

// pass does what the scheduler does, and ends with the run going through JSON, as to another replica.
func (w *world) pass() {
	w.t.Helper()
	if err := w.run.Advance(w, w.now); err != nil {
		w.t.Fatal(err)
	}
	if w.run.Queued() { // It has no rival.
		w.run.Admit()
		w.pass()
		return
	}
	joiner := w.run.Joiner(w.pool(), w.now)
	for arrival, ok := joiner.Next(); ok; arrival, ok = joiner.Next() {
		w.peers = append(w.peers, &member{
			Arrival: arrival, Observed: peer.Observed{State: peer.Reserved}, reservedAt: w.now.Sub(epoch), generation: w.run.Generation,
		})
	}
	w.run.EndPass(w.now)
	stored := testkit.Must(json.Marshal(w.run))
	w.run = &scenario.Run{}
	if err := json.Unmarshal(stored, w.run); err != nil {
		w.t.Fatal(err)
	}
}

// startup is long enough for peers to show that they stay up.
const startup = 3 * time.Second

func (w *world) passAfter(d time.Duration) {
	w.t.Helper()
	w.now = w.now.Add(d)
	w.pass()
}

func (w *world) report(i int, r peer.Report) { w.peers[i].Observe(r, w.peers[i].stop != "", w.now) }
func (w *world) start(i int)                 { w.report(i, peer.Report{State: peer.Running}) }
func (w *world) exit(i, code int)            { w.report(i, peer.Report{State: peer.Removed, ExitCode: &code}) }

func (w *world) startAll() {
	for i := range w.peers {
		w.start(i)
	}
}

func (w *world) removeStopped() {
	for i, m := range w.peers {
		if m.stop != "" {
			w.exit(i, 0)
		}
	}
}

func (w *world) count(match func(*member) bool) (n int) {
	for _, m := range w.peers {
		if match(m) {
			n++
		}
	}
	return n
}

// expect checks how many peers were reserved so far, and where the run and each phase stand.
func (w *world) expect(reserved int, state scenario.State, phases ...scenario.PhaseState) {
	w.t.Helper()
	got := make([]scenario.PhaseState, len(w.run.Scenario.Phases))
	for i := range got {
		got[i] = w.run.PhaseState(i)
	}
	if len(w.peers) != reserved || w.run.State != state || !slices.Equal(got, phases) {
		w.t.Fatalf("%d peers, %s, phases %v; want %d, %s, %v (error: %q)", len(w.peers), w.run.State, got, reserved, state, phases, w.run.Error)
	}
}

func column[T any](w *world, field func(*member) T) (values []T) {
	for _, m := range w.peers {
		values = append(values, field(m))
	}
	return values
}

func (w *world) agents() (ids string) {
	for _, m := range w.peers {
		ids += m.AgentID
	}
	return ids
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) Starting(phase, limit int) (int, error) {
	return min(limit, w.count(func(m *member) bool { return m.Phase == phase && m.Outcome == "" && m.RunningAt.IsZero() })), nil
}

func (w *world) Readiness(group string, generation int) (r scenario.Readiness, _ error) {
	for _, m := range w.peers {
		switch {
		case m.Group != group || m.generation != generation:
		case m.Outcome != "" && m.Outcome != peer.Stopped:
			r.Dead++
		case m.stop != "":
			r.Dismissed++
		case m.Ready():
			r.Ready++
		}
	}
	return r, nil
}

func (w *world) Members(group string) (members []scenario.Member, _ error) {
	for i, m := range w.peers {
		if m.Group == group && m.Outcome == "" {
			members = append(members, scenario.Member{ID: peer.ID(i), Index: m.Index, Stopping: m.stop != ""})
		}
	}
	return members, nil
}

func (w *world) Lingering(reason string) (bool, error) {
	return w.count(func(m *member) bool {
		return m.State != peer.Removed && m.Outcome != peer.Lost && (reason == "" || m.stop == reason)
	}) > 0, nil
}

func (w *world) Unended(group string) (int, error) {
	return w.count(func(m *member) bool { return m.Group == group && m.Outcome == "" }), nil
}

func (w *world) KilledLingering() (bool, error) {
	return w.count(func(m *member) bool { return m.State != peer.Removed && m.Outcome != peer.Lost && m.killed }) > 0, nil
}

func (w *world) Kill(id peer.ID, reason string) {
	if w.peers[id].stop == "" {
		w.Stop(id, reason)
	}
	w.peers[id].killed = true
}

func (w *world) Holding() (bool, error) {
	return w.count(func(m *member) bool { return m.State != peer.Removed }) > 0, nil
}

func (w *world) Live() (bool, error) {
	return w.count(func(m *member) bool { return m.Outcome == "" && m.stop == "" }) > 0, nil
}

func (w *world) Tallies() (tallies []scenario.Tally, _ error) {
	for i, m := range w.peers {
		tallies = append(tallies, scenario.Tally{
			Phase: m.Phase, Outcome: m.Outcome, Stopping: m.stop != "" && !m.StoppingAt.IsZero(), Peers: 1, First: peer.ID(i),
		})
	}
	return tallies, nil
}

func (w *world) Cause(id peer.ID) (string, error) {
	return fmt.Sprintf("peer %d: %s", int(id), w.peers[id].Cause()), nil
}

func (w *world) Stop(id peer.ID, reason string) { w.peers[id].stop = reason }

func (w *world) StopAll(reason string) error {
	for _, m := range w.peers {
		if m.State != peer.Removed && m.stop == "" {
			m.stop = reason
		}
	}
	return nil
}

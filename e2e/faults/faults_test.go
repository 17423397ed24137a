package faults

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

var (
	length      = flag.Duration("for", 45*time.Second, "how long to inject faults")
	seed        = flag.Uint64("seed", 1, "the seed of the faults and the work")
	historyPath = flag.String("history", "", "keep the history in this `file`")
	containers  = flag.Bool("containers", false, "run a tenth of the beads, and a second project with a repository, in Docker")
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func TestTheInvariantsHoldUnderFaults(t *testing.T) {
	t.Parallel()
	s := setting{seed: *seed, agents: 5}
	if *historyPath != "" {
		s.history = testkit.Must(filepath.Abs(*historyPath))
	}
	if *containers {
		s.image = dockertest.Busybox(t)
	}
	w := newWorld(t, s)
	w.addRepository("code", onHosts)
	if *containers {
		w.addRepository("boxed", inContainers)
	}
	trouble := w.startTrouble()
	coding, load := w.startCoding(), w.startLoad(4*time.Second)
	w.await(5, ended) // faults in an idle system would prove nothing

	began, landedBefore, faults := time.Now(), w.landed(), w.startFaults()
	// A change has many steps, so the last ones set out early, or the test would wait for them alone.
	time.AfterFunc(*length-30*time.Second, coding.cancel)
	for time.Since(began) < *length && !t.Failed() && len(replay(w.history.read()).violations) == 0 {
		time.Sleep(min(*length-time.Since(began), 30*time.Second))
	}
	faults.stop()
	took, landed := time.Since(began), w.landed()-landedBefore
	coding.stop()
	load.stop()
	trouble.stop()
	t.Logf("%d beads of the troubled projects wait, and the inbox says why", w.awaitInbox())
	o := w.finish()
	w.awaitInbox() // The trouble has lasted until the other projects were done.
	if *containers {
		for _, c := range dockertest.Containers(t) {
			if c.Image == s.image {
				t.Errorf("container %s was left behind", c.Names)
			}
		}
	}
	t.Logf("seed %d, %s of faults, in which %d changes landed\n%s", *seed, took.Round(time.Second), landed, summary(w.history.read(), o))
	for _, r := range w.repositories {
		t.Log(w.landingSummary(r, o))
		if r.landed() < codeBacklog {
			t.Errorf("project %s landed fewer changes than its first %d beads", r.project, codeBacklog)
		}
	}
}

func summary(entries []entry, o *outcome) string {
	faults, outcomes, endings := map[string]int{}, map[string]int{}, map[ending]int{}
	var large, small, folders int
	var holds []time.Duration
	for _, e := range entries {
		if e.What == started && e.Ending != plain && e.Ending != "" {
			endings[e.Ending]++
		}
		folders += len(e.Given)
		if e.What != injected {
			continue
		}
		faults[e.Text]++
		if isMishap(e.Text) {
			small++
		} else {
			large++
		}
		if strings.HasPrefix(e.Text, lockFreeze) {
			holds = append(holds, e.Took.Round(100*time.Millisecond))
		}
	}
	for _, p := range o.peers {
		outcomes[string(p.Outcome)]++
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d faults of processes, links and capacities, and %d of single requests:\n", large, small)
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		fmt.Fprintf(&text, "%6d %s\n", faults[name], name)
	}
	slices.Sort(holds)
	if len(holds) > 0 {
		fmt.Fprintf(&text, "a frozen replica kept the fleet's lock for %s at the median, and %s at most\n", holds[len(holds)/2], slices.Max(holds))
	}
	fmt.Fprintf(&text, "workers, validators and reviewers drew these endings: %v\n", endings)
	fmt.Fprintf(&text, "workers took the sums of %d folders of inputs\n", folders)
	fmt.Fprintf(&text, "%d beads (%d epics, %d by claim), %d runs, %d peers %v, %d answered calls, %d superseded tokens tried",
		len(o.beads), len(o.epics), count(entries, claimed), len(o.runs), len(o.peers), outcomes, count(entries, answered), count(entries, haunted))
	return text.String()
}

func (w *world) landingSummary(r *repository, o *outcome) string {
	e, verdicts, states := r.evidence(w.history.read(), o.beads), map[verdict]int{}, map[string]int{}
	for _, record := range e.records {
		verdicts[record.verdict]++
	}
	for _, change := range all(w.api.Changes(w.t.Context(), r.project, client.ListChangesParams{})) {
		states[change.State]++
	}
	return fmt.Sprintf("%s: %d beads closed, %d commits by Heddle and %d by a person; changes %v; the gate's own verdicts %v",
		r.project, len(e.closed), r.landed(), len(e.peoples), states, verdicts)
}

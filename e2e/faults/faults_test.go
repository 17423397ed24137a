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

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

var (
	length      = flag.Duration("for", 45*time.Second, "how long to inject faults")
	seed        = flag.Uint64("seed", 1, "the seed of the faults and the work")
	historyPath = flag.String("history", "", "keep the history in this `file`")
	containers  = flag.Bool("containers", false, "run a tenth of the beads in Docker")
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
	load := w.startLoad(4 * time.Second)
	w.await(5, ended) // faults in an idle system would prove nothing

	began, faults := time.Now(), w.startFaults()
	for time.Since(began) < *length && !t.Failed() && len(replay(w.history.read()).violations) == 0 {
		time.Sleep(min(*length-time.Since(began), 30*time.Second))
	}
	faults.stop()
	took := time.Since(began)
	load.stop()
	o := w.finish()
	if *containers {
		for _, c := range dockertest.Containers(t) {
			if c.Image == s.image {
				t.Errorf("container %s was left behind", c.Names)
			}
		}
	}
	t.Logf("seed %d, %s of faults\n%s", *seed, took.Round(time.Second), summary(w.history.read(), o))
}

func summary(entries []entry, o *outcome) string {
	faults, outcomes, endings := map[string]int{}, map[string]int{}, map[ending]int{}
	var large, small int
	var holds []time.Duration
	for _, e := range entries {
		if e.What == started && e.Ending != plain {
			endings[e.Ending]++
		}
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
	fmt.Fprintf(&text, "workers and validators drew these endings: %v\n", endings)
	fmt.Fprintf(&text, "%d beads (%d epics, %d by claim), %d runs, %d peers %v, %d answered calls, %d superseded tokens tried",
		len(o.beads), len(o.epics), count(entries, claimed), len(o.runs), len(o.peers), outcomes, count(entries, answered), count(entries, haunted))
	return text.String()
}

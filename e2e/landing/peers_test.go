package landing

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
)

// announced lists the folders of the peers that have started, oldest first. kind is workers or gates.
func (p *project) announced(kind string) (dirs []string) {
	for _, entry := range testkit.Must(os.ReadDir(p.record(kind))) {
		if !strings.HasSuffix(entry.Name(), ".new") {
			dirs = append(dirs, p.record(kind, entry.Name()))
		}
	}
	slices.SortFunc(dirs, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	return dirs
}

// worker is a run of testdata/worker.sh: an attempt, a review or a validation.
type worker struct {
	t     *testing.T
	dir   string
	host  string
	bead  client.BeadFile
	steps int
}

// workers lists those that have started for a bead.
func (p *project) workers(id string) (workers []*worker) {
	for _, dir := range p.announced("workers") {
		w := &worker{t: p.t, dir: dir, host: strings.TrimSpace(read(dir, "host"))}
		if err := json.Unmarshal([]byte(read(dir, "bead.json")), &w.bead); err != nil {
			p.t.Fatal(err)
		}
		if w.bead.ID == id {
			workers = append(workers, w)
		}
	}
	return workers
}

// nextWorker waits for a worker of the bead that it has not returned before.
func (p *project) nextWorker(id string) (next *worker) {
	p.t.Helper()
	testkit.Eventually(p.t, func() error {
		for _, next = range p.workers(id) {
			if !p.met[next.dir] {
				p.met[next.dir] = true
				return nil
			}
		}
		return fmt.Errorf("no new worker has started for %s", id)
	})
	return next
}

func (w *worker) peer() string { return filepath.Base(w.dir) }

// awaitRemoved waits until the worker's host has done all that it will with it.
func (p *project) awaitRemoved(w *worker) {
	p.t.Helper()
	testkit.Eventually(p.t, func() error {
		if peer := testkit.Must(p.API.GetPeerWithResponse(p.t.Context(), w.peer())).JSON200; peer.RemovedAt.IsZero() {
			return fmt.Errorf("peer %s is %s, and holds its slot", peer.ID, peer.State)
		}
		return nil
	})
}

// run has the worker run a script, which must succeed, and returns what that printed.
func (w *worker) run(script string) string {
	w.t.Helper()
	w.steps++
	step := filepath.Join(w.dir, strconv.Itoa(w.steps))
	write(w.t, step+".sh", script)
	awaitFile(w.t, step+".code")
	output := read(step + ".out")
	if code := strings.TrimSpace(read(step + ".code")); code != "0" {
		w.t.Fatalf("the worker of %s exited %s from `%s`:\n%s", w.bead.ID, code, script, output)
	}
	return strings.TrimSuffix(output, "\n")
}

// finish has the worker run a script and exit with its code. It does not wait for that.
func (w *worker) finish(script string) {
	w.t.Helper()
	write(w.t, filepath.Join(w.dir, "last.sh"), script)
}

// answer has the worker write its result file and exit 0.
func (w *worker) answer(result string) {
	w.t.Helper()
	w.finish(`echo '` + result + `' >"$HEDDLE_RESULT_FILE"`)
}

// lastFailure returns what the worker was told of the attempt before it.
func (w *worker) lastFailure() client.LastFailure {
	w.t.Helper()
	if w.bead.LastFailure == nil {
		w.t.Fatalf("attempt %d at %s was told of no failure", w.bead.Attempt, w.bead.ID)
	}
	return *w.bead.LastFailure
}

// gate is what a run of testdata/test.sh has recorded.
type gate struct {
	t                  *testing.T
	dir                string
	bead, host, commit string
	files              []string
}

func (p *project) gates() (gates []gate) {
	for _, dir := range p.announced("gates") {
		g := gate{t: p.t, dir: dir}
		testkit.Must(fmt.Sscan(read(dir, "about"), &g.bead, &g.host, &g.commit))
		for line := range strings.Lines(read(dir, "files")) {
			g.files = append(g.files, strings.TrimPrefix(strings.TrimSuffix(line, "\n"), "./"))
		}
		slices.Sort(g.files)
		gates = append(gates, g)
	}
	return gates
}

// nextGate waits for a gate of the bead that it has not returned before.
func (p *project) nextGate(id string) (next gate) {
	p.t.Helper()
	testkit.Eventually(p.t, func() error {
		for _, next = range p.gates() {
			if next.bead == id && !p.met[next.dir] {
				p.met[next.dir] = true
				return nil
			}
		}
		return fmt.Errorf("no new gate has started for %s", id)
	})
	return next
}

// verdicts lists those that gates gave on a commit, in order.
func (p *project) verdicts(commit string) (verdicts []string) {
	for _, g := range p.gates() {
		if verdict := g.verdict(); g.commit == commit && verdict != "" {
			verdicts = append(verdicts, verdict)
		}
	}
	return verdicts
}

// verdict is passed, failed, or empty for a gate that has not ended by itself.
func (g gate) verdict() string {
	for _, verdict := range []string{"passed", "failed"} {
		if exists(g.dir, verdict) {
			return verdict
		}
	}
	return ""
}

// holdGates makes each gate wait for its release, or for releaseGates.
func holdGates(p *project) { write(p.t, p.record("hold"), "") }

func (p *project) releaseGates() { remove(p.t, p.record("hold")) }

func (g gate) release() { write(g.t, filepath.Join(g.dir, "go"), "") }

// flake makes a held gate fail, whatever its commit.
func (g gate) flake() {
	write(g.t, filepath.Join(g.dir, "flake"), "")
	g.release()
}

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
)

const (
	gateSeconds  = 10
	landingSlots = 16
)

// workScript adds one file. It is bad at the first attempt of the beads that $1 lists.
const workScript = `case "$HEDDLE_ATTEMPT:$1" in 1:*" $HEDDLE_BEAD_ID "*) echo bad ;; *) echo good ;; esac > "$HEDDLE_BEAD_ID.change"`

// gateScript sleeps for $2 seconds, and fails if any file is bad. It records its start in $1 too, so that a gate that
// is stopped early still counts as a run.
const gateScript = `commit=$(git rev-parse HEAD) && echo "started $commit" >> "$1" && sleep "$2" &&
! grep -qs bad ./*.change && echo "passed $commit" >> "$1"`

func shell(script string, args ...string) client.Worker {
	return client.Worker{Command: append([]string{"sh", "-c", script, "sh"}, args...)}
}

func settingsJSON(s client.Settings) string { return string(must(json.Marshal(s))) }

// landChanges times independent changes from the first worker's reservation to the last close. With someRed, the
// fifth of every ten fails the gate at its first attempt.
func landChanges(l *lab, name string, someRed bool) figures {
	n, remote, r := l.sized(32), l.newRepository(10), l.newDatabase().serve()
	var beads, red []string
	for i := range n {
		beads = append(beads, fmt.Sprint("b-", i))
		if someRed && i%10 == 4 {
			red = append(red, beads[i])
		}
	}
	recordFile := filepath.Join(l.newFolder(), "gates")
	r.load("p", settingsJSON(client.Settings{
		Repository: &client.Repository{URL: remote.path, Gate: "gate"},
		Workers: map[string]client.Worker{
			"default": shell(workScript, " "+strings.Join(red, " ")+" "),
			"gate":    shell(gateScript, recordFile, strconv.Itoa(gateSeconds)),
		},
	}), shape(n, "", flat))
	r.agentd("process", landingSlots, "HEDDLE_AGENT_REPOSITORIES="+remote.path)

	r.call(http.MethodPatch, "/projects/p/dispatch", `{"enabled":true}`)
	r.await(200*time.Millisecond, func() bool { return r.number("SELECT count(*) FROM beads WHERE live") == 0 })
	seconds := r.number("SELECT extract(epoch FROM max(closed_at) - (SELECT min(reserved_at) FROM peers)) FROM beads")

	records := string(must(os.ReadFile(recordFile)))
	remote.expectLanded(beads, records)
	r.expectCount(n+len(red), "(SELECT DISTINCT bead_id, attempt FROM peers) attempts")
	return figures{
		name:                60 * float64(n) / seconds,
		name + " seconds":   seconds,
		name + " gate runs": float64(strings.Count(records, "started ")) / float64(n),
		"serial gates":      60 / gateSeconds,
	}
}

// expectLanded checks, from git and the gates' records alone, that the branch has one commit for each bead, in a line,
// that each adds just that bead's file, and that the gate passed each as it is.
func (r repository) expectLanded(beads []string, records string) {
	expect(len(r.git("", "rev-list", "--merges", "heddle")) == 0, "the branch's history is not linear")
	var landed []string
	for _, commit := range r.git("", "rev-list", "main..heddle") {
		expect(strings.Contains(records, "passed "+commit), "the gate never passed %s", commit)
		words := r.git("", "show", "--name-only", "--format=%(trailers:key=Bead,valueonly)", commit)
		expect(len(words) == 2 && words[1] == words[0]+".change", "%s has the trailers and files %q", commit, words)
		expect(slices.Equal(r.git("", "show", "heddle:"+words[1]), []string{"good"}), "%s is not good on the branch", words[1])
		landed = append(landed, words[0])
	}
	slices.Sort(landed)
	expect(slices.Equal(landed, slices.Sorted(slices.Values(beads))), "the branch has the beads %q", landed)
}

// checkoutScript first writes the time to $1, and then checks that it has $2 files.
const checkoutScript = `date +%s.%N > "$1" && test "$(find src -type f | wc -l)" = "$2" && echo '{"noChange": true}' > "$HEDDLE_RESULT_FILE"`

// warmCheckout times a worker's start, from its reservation to its first command, in turns with a local git clone.
func warmCheckout(l *lab) figures {
	const turns = 9
	files := l.sized(5000)
	remote, r, scratch := l.newRepository(files), l.newDatabase().serve(), l.newFolder()
	clock, clone := filepath.Join(scratch, "clock"), filepath.Join(scratch, "clone")
	r.call(http.MethodPut, "/projects/p", settingsJSON(client.Settings{
		Repository: &client.Repository{URL: remote.path, Gate: "none"},
		Workers:    map[string]client.Worker{"default": shell(checkoutScript, clock, strconv.Itoa(files))},
		Dispatch:   client.Dispatch{Enabled: true},
	}))
	r.agentd("process", 1, "HEDDLE_AGENT_REPOSITORIES="+remote.path)

	var checkouts, clones []float64
	for turn := range 1 + turns {
		r.call(http.MethodPost, "/projects/p/beads", `{"title":"Look at the files"}`)
		r.await(100*time.Millisecond, func() bool { return int(r.number("SELECT count(*) FROM peers WHERE state = 'removed'")) > turn })
		r.expectCount(turn+1, "peers WHERE outcome = 'succeeded'")
		began := must(strconv.ParseFloat(strings.TrimSpace(string(must(os.ReadFile(clock)))), 64))
		checkouts = append(checkouts, 1000*(began-r.number("SELECT extract(epoch FROM max(reserved_at)) FROM peers")))

		clones = append(clones, medianTime(1, func(int) { remote.git("", "clone", "--quiet", ".", clone) }))
		check(os.RemoveAll(clone))
	}
	return figures{"checkout": median(checkouts[1:]), "clone": median(clones[1:])} // The first turn warms the host.
}

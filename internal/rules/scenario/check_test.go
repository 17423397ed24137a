package scenario_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// mistakesIn returns the line and field of each mistake that is listed.
func mistakesIn(t *testing.T, text string) (places []string, refusal *problem.Error) {
	t.Helper()
	_, err := scenario.Parse("s.yaml", []byte(text))
	refusal, ok := errors.AsType[*problem.Error](err)
	if !ok {
		t.Fatalf("got %v for:\n%s", err, text)
	}
	for _, m := range refusal.Mistakes {
		places = append(places, fmt.Sprint(m.Line, " ", m.Field))
	}
	return places, refusal
}

func TestAllMistakesAreListedAtOnceByLine(t *testing.T) {
	places, refusal := mistakesIn(t, `phases:
  - action: leave
    group: nobody
  - action: join
    count: many
    colour: red
    onError: retry
    interval: {distribution: normal, mean: soon, stddev: 0s}
    peer:
      image: Not An Image
      memory: lots
      cpus: [1]
      env:
        HEDDLE_INDEX: 1
        A B: 2
      mounts:
        - {source: /a, target: a}
        - {source: /b, target: b}
  - action: join
    peer: {command: [x], user: me, network: lab}
  - action: wait
  - action: jump
  - {action: wait-ready, ratio: 2, kill: true}
seed: x`)
	same(t, "the mistakes", places, []string{
		"3 phases.0.group", "5 phases.1.count", "6 phases.1", "7 phases.1.onError", "8 phases.1.interval.mean", "8 phases.1.interval.stddev",
		"10 phases.1.peer.image", "11 phases.1.peer.memory", "12 phases.1.peer.cpus", "14 phases.1.peer.env.HEDDLE_INDEX", "15 phases.1.peer.env.A B",
		"17 phases.1.peer.mounts.0.target", "18 phases.1.peer.mounts.1.target", "20 phases.2.peer.user", "20 phases.2.peer.network",
		"21 phases.3", "22 phases.4.action", "23 phases.5.kill", "23 phases.5.ratio", "24 seed",
	})
	lines := strings.Split(refusal.Detail, "\n")
	same(t, "the counts", []int{len(lines), refusal.MistakeCount}, []int{len(places), len(places)})
	same(t, "the second line", lines[1], `s.yaml:5: phases.1.count: expected a whole number, found "many"`)
}

func TestOneMistakeHidesNoOther(t *testing.T) {
	places, _ := mistakesIn(t, `phases:
  - {action: join, group: a b, peer: {image: x, capabilities: [NET_ADMN, CHOWN, ALL]}}
  - {action: wait-ready, group: a-b}
  - {action: wait-exit, group: nobody}`)
	same(t, "the mistakes", places, []string{"2 phases.0.group", "2 phases.0.peer.capabilities.0", "2 phases.0.peer.capabilities.2", "4 phases.2.group"})
}

func TestOneMistakeIsNotReportedAgainThroughItsConsequences(t *testing.T) {
	const valid = `phases:
  - action: join
    group: g
    count: 2
    parallel: true
    parallelism: 2
    await: false
    job: j
    lifetime: 1h
    placement: random
    peer: &p {image: x, memory: 1g, placement: random, healthCheck: {command: [ok]}, mounts: [{source: /a, target: /a}]}
  - {action: join, peer: *p}
  - {action: join, group: h, peer: {command: [run]}}
  - {action: wait-jobs, jobs: [j]}
  - {action: wait, duration: 1s}
  - {action: leave, group: g}
  - {action: wait-exit, group: g}`
	if _, err := scenario.Parse("", []byte(valid)); err != nil {
		t.Fatal(err)
	}
	for _, slip := range [][2]string{
		{"phases:", "phase:"},
		{"action: join", "action: jion"},
		{"action: join", "acton: join"},
		{"action: join", "action: [join]"},
		{"action: join", "name: first"},
		{"group: g", "grup: g"},
		{"group: g", "group: [g]"},
		{"group: g", "group: ' g'"},
		{"count: 2", "count: 0"},
		{"count: 2", "count: two"},
		{"count: 2", "count: 1000001"},
		{"parallel: true", "Parallel: true"},
		{"parallel: true", "parallel: perhaps"},
		{"await: false", "awiat: false"},
		{"await: false", "await: never"},
		{"await: false", "await: true"},
		{"job: j", "job: [j]"},
		{"job: j", "name: j"},
		{"lifetime: 1h", "lifetime: long"},
		{"placement: random", "placement: any"},
		{"peer: &p", "pear: &p"},
		{"image: x", "imgae: x"},
		{"image: x", "image: [x]"},
		{"memory: 1g", "memory: lots"},
		{"memory: 1g", "colour: red"},
		{"command: [ok]", "command: ok"},
		{"source: /a", "sourse: /a"},
		{"[{source: /a, target: /a}]", "[/a]"},
		{"command: [run]", "command: run"},
		{"command: [run]", "comand: [run]"},
		{"command: [run]", "command: [null]"},
		{"command: [run]", "coder: plain"},
		{"command: [run]", "command: [run], upload: data, workdir: data"},
		{"{command: [run]}", "run"},
		{"jobs: [j]", "jobs: j"},
		{"duration: 1s", "duraton: 1s"},
		{"duration: 1s", "duration: 1s, count: 0"},
		{"{action: wait, duration: 1s}", "wait"},
		{"{action: wait, duration: 1s}", "null"},
		{"leave, group: g", "leave, group: a b"},
	} {
		if places, refusal := mistakesIn(t, strings.Replace(valid, slip[0], slip[1], 1)); len(places) != 1 {
			t.Errorf("with %s:\n%v", slip[1], refusal)
		}
	}
}

func TestTheListOfMistakesIsBounded(t *testing.T) {
	places, refusal := mistakesIn(t, "phases:\n"+strings.Repeat("- action: wait\n", 70))
	same(t, "the counts", []int{len(places), refusal.MistakeCount}, []int{50, 70})
	if !strings.HasSuffix(refusal.Detail, "s.yaml:51: phases.49: a wait needs a duration\nand 20 more") {
		t.Errorf("the detail is %s", refusal.Detail)
	}

	var keys strings.Builder
	for i := range 80_000 {
		fmt.Fprintf(&keys, "k%d: 1\n", i)
	}
	places, refusal = mistakesIn(t, keys.String())
	same(t, "the counts of a file that is nothing but mistakes", []int{len(places), refusal.MistakeCount}, []int{50, 10_000})
}

package runs_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestARerunAndAPostedScenarioMakeTheSameChoicesAndAnotherSeedDoesNot(t *testing.T) {
	c := start(t, controllertest.Options{})
	for _, id := range []string{"a", "b", "c"} {
		c.Agent(id, 100).Work(controllertest.Linger)
	}
	choices := func(started *controllertest.Reply) (made [3]string) {
		run := "/runs/" + started.Is(http.StatusAccepted).Get("id").String()
		c.Await(run, "state", "completed")
		peers := c.Get(peersOf(run))
		for i, field := range []string{"agentId", "lifetimeMs", "stopReason"} {
			made[i] = peers.Get("items.#." + field).Raw
		}
		return made
	}
	phase := join(20, "placement: random", "lifetime: {distribution: gamma, shape: 9, scale: 1h}")
	first := choices(c.Post("/runs", "phases: ["+phase+", {action: leave, count: 8}, {action: stop-all}]"))
	if again := choices(c.Post("/runs/1/rerun", nil)); again != first {
		t.Errorf("a run chose %v, and its rerun %v", first, again)
	}
	if again := choices(c.Post("/runs", c.Get("/runs/1/scenario").OK().Body)); again != first {
		t.Errorf("a run chose %v, and its scenario then %v", first, again)
	}
	for i, other := range choices(c.Post("/runs/1/rerun?seed=-1", nil)) {
		if other == first[i] {
			t.Errorf("another seed chose %s too", other)
		}
	}
	c.Post("/runs/9/rerun", nil).Refused(http.StatusNotFound, "run_not_found")
}

func TestAnySeedTakesThePlaceOfTheScenariosAndIsKeptExactly(t *testing.T) {
	c := start(t, controllertest.Options{})
	const text = "{seed: 5, phases: [{action: stop-all}]}"
	for _, seed := range []string{"0", "9007199254740993", "9223372036854775807", "-9223372036854775808"} {
		run := "/runs/" + c.Post("/runs?seed="+seed, text).OK().Get("id").String()
		for _, reply := range []*controllertest.Reply{c.Get(run), c.Get(run + "/scenario"), c.Post(run+"/rerun", nil)} {
			if got := reply.OK().Get("seed").Raw; got != seed {
				t.Errorf("the seed %s became %s", seed, got)
			}
		}
	}
	for _, seed := range []string{"x", "1.5", "9223372036854775808"} {
		c.Post("/runs?seed="+seed, text).Refused(http.StatusBadRequest, "invalid", "seed")
	}
}

func TestARerunThatIsRepeatedWithItsKeyMakesOneRun(t *testing.T) {
	c := start(t, controllertest.Options{})
	run := c.Run(join(1))
	for range 2 {
		c.Call(http.MethodPost, run+"/rerun", nil, "Idempotency-Key", "once").Has("id", "2")
	}
}

func TestOnlyAnAdminSeesAScenariosVariablesAndAHiddenOneCannotBeStarted(t *testing.T) {
	c := start(t, controllertest.Options{})
	run := c.Run("{action: join, peer: {image: x, env: {KEY: confidential}, files: {/key: confidential}}}")
	shown := c.Grant(`{"role": "member"}`).Get(run+"/scenario").Has("phases.0.peer.image", "x", "phases.0.peer.env.KEY", "(hidden)")
	if strings.Contains(shown.Body, "confidential") {
		t.Errorf("a member sees %s", shown.Body)
	}
	c.Post("/runs", shown.Body).Refused(http.StatusBadRequest, "invalid", "(hidden)")
	c.Get(run+"/scenario").Has("phases.0.peer.env.KEY", "confidential")
}

func TestARefusedScenarioListsItsMistakes(t *testing.T) {
	c := start(t, controllertest.Options{})
	for _, path := range []string{"/runs", "/runs/validate"} {
		reply := c.Post(path, "phases:\n- {action: wait-exit, group: g}\n- {action: wait, duration: soon}\n")
		reply.Refused(http.StatusBadRequest, "invalid", "line 2: phases.0.group: nothing joins", "\nline 3: phases.1.duration")
		const want = `[2,[2,3],["phases","0","group"],"nothing joins the group \"g\" before this phase"]`
		if got := reply.Get("[mistakeCount,mistakes.#.line,mistakes.0.field,mistakes.0.detail]").Raw; got != want {
			t.Errorf("%s lists %s", path, got)
		}
	}
}

func TestAPhasesNameAndTimesAreOnTheRunItsEventsAndItsExport(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9)
	run := c.Run(join(1, "group: g", `name: "=warm up"`), "{action: wait-exit, group: g}")
	p := a.AwaitCount(1)[0]
	c.Get(run).Has("phases.0.name", "=warm up", "phases.0.group", "g", "phases.0.endedAt", nil, "phases.1.startedAt", nil)
	a.Sync(p.Exit(0))
	ended := c.Await(run, "state", "completed")

	events := c.Get("/events?run=1&kind=phase.started,phase.ended").Has("items.#.phase", []int{1, 1, 2, 2}, "items.1.phaseName", "=warm up",
		"items.1.outcome", "done", "items.0.detail", `phase 1 "=warm up" (join 1 to g)`)
	for i, field := range []string{"0.startedAt", "0.endedAt", "1.startedAt", "1.endedAt"} {
		if at := ended.Get("phases." + field).Time(); at.IsZero() || !at.Equal(events.Get("items").Array()[i].Get("at").Time()) {
			t.Errorf("%s is %s, and the events are %s", field, at, events.Body)
		}
	}
	stamp := func(field string) string { return ended.Get(field).Time().UTC().Format("2006-01-02T15:04:05.000000Z") }
	want := "runId,phase,name,action,group,summary,state,startedAt,endedAt\n1,1,'=warm up,join,g,join 1 to g,done," + stamp("phases.0.startedAt") + "," + stamp("phases.0.endedAt") + "\n1,2,"
	if got := c.Get(run + "/export?rows=phases&format=csv").OK().Body; !strings.HasPrefix(got, want) {
		t.Errorf("the export is:\n%s", got)
	}
	c.Get(run+"/export").Has("phase", 1, "phaseName", "=warm up", "outcome", "succeeded")
}

func TestARunThatWasStoredWithNoTimesOpensAndGoesOn(t *testing.T) {
	c := start(t, controllertest.Options{})
	a := c.Agent("a", 9)
	run := c.Run("{action: wait, duration: 0s}", join(1), "{action: stop-all}")
	p := a.AwaitCount(1)[0]
	const released = `{"steps": [{"state": "done"}, {"state": "active", "reserved": 1, "starting": 1}], "nextJoin": 2}`
	testkit.Must(c.Connect().Exec(t.Context(), "UPDATE runs SET progress = $1", released))
	c.Get(run).Has("phases.#.state", []string{"done", "active", "pending"}, "phases.#.startedAt", []string{})

	a.Sync(p.Exit(0))
	ended := c.Await(run, "state", "completed").Has("phases.1.startedAt", nil)
	if ended.Get("phases.1.endedAt").Time().IsZero() || !strings.Contains(c.Get(run+"/export?rows=phases&format=csv").Body, "wait 0s,done,,\n") {
		t.Errorf("the run is %s", ended.Body)
	}
}

func TestAnExportOfManyPagesHasEachPeerAndItsHeaderOnce(t *testing.T) {
	c := start(t, controllertest.Options{})
	c.Agent("a", 2000)
	run := c.Run(join(1001))
	c.Await(run, "groups.0.reserved", 1001)
	lines := strings.Split(c.Get(run+"/export?format=csv").OK().Body, "\n")
	if len(lines) != 1003 || !strings.HasPrefix(lines[1001], "1001,1,default,1000,") {
		t.Errorf("it has %d lines, and ends in %q", len(lines)-1, lines[len(lines)-2])
	}
}

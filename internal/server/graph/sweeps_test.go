package graph_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

// lab is a project that is applied from a plan's file, and dispatched to one simulated agent.
type lab struct {
	*tracker
	agent  *controllertest.Agent
	worker string // the JSON of its default worker
	clone  string // the folder of the copy that is applied
}

func startLab(t *testing.T, entries ...string) *lab {
	t.Helper()
	t.Parallel()
	l := &lab{tracker: open(t, controllertest.Start(t, controllertest.Options{}), "p"), worker: `{"command": ["work"]}`}
	l.agent = l.Agent("host", 8)
	l.plan(entries...).OK()
	return l
}

// plan applies entries, each written as for create.
func (l *lab) plan(entries ...string) *controllertest.Reply {
	drafts := make([]string, len(entries))
	for i, entry := range entries {
		drafts[i] = draft(entry)
	}
	return l.Post(l.root+"/apply", fmt.Sprintf(`{"source": "host:%s/heddle.yaml", "beads": [%s], "settings": {"workers": {"default": %s, "judge": {"command": ["judge"]}},
		"dispatch": {"enabled": true, "maxAttempts": 1}, "epicValidation": {"worker": "judge", "docsUpdate": false}}}`, l.clone, strings.Join(drafts, ","), l.worker))
}

// finish has each bead's next attempt succeed, with the bead's id as its output.
func (l *lab) finish(ids ...string) {
	for _, id := range ids {
		l.agent.Sync(l.agent.Begin(id).Result(fmt.Sprintf(`{"output": {"of": %q}}`, id)))
		l.Await(l.bead(id), "status", "closed")
	}
}

func (l *lab) beadFile(p controllertest.Peer) *controllertest.Reply {
	return l.As(p.Spec.Token).Get("/bead-file").OK()
}

func (l *lab) rerun(body string) *controllertest.Reply { return l.Post(l.root+"/rerun", body) }

func (l *lab) wantStale(reasons map[string]string, rerun ...string) {
	l.t.Helper()
	reply, got := l.Get(l.root+"/stale").Has("count", len(reasons), "rerun", append([]string{}, rerun...)), map[string]string{}
	for _, note := range reply.Get("beads").Array() {
		got[note.Get("id").Str] = note.Get("reason").Str
	}
	if diff := cmp.Diff(reasons, got); len(reasons) > 0 && diff != "" {
		l.t.Fatalf("stale (-want +got):\n%s", diff)
	}
}

func sweepOf(rates string) []string {
	return []string{"fetch", `train "dependsOn": ["fetch"], "params": {"seed": 7}, "matrix": {"rate": ` + rates + `}`, `plot "dependsOn": ["train"]`}
}

func TestAnAttemptKeepsTheParametersAndTheWorkerThatItWasReservedWith(t *testing.T) {
	const params = `{"big":9007199254740993,"code":"010","learning-rate":1e-3,"on":true,"text":"a \"b\" $(id)\nü"}`
	l := startLab(t)
	l.worker = `{"image": "lab:1", "command": ["work"], "env": {"KEY": "confidential"}}`
	l.plan(`a "params": ` + params).OK()
	reserved := l.agent.AwaitCount(1)[0]
	l.worker = `{"image": "lab:2", "command": ["other"]}`
	l.plan(`a "params": {"big": 1}`).Has("updated", []string{"a"})

	p := l.agent.Begin("a")
	want := map[string]string{"BIG": "9007199254740993", "CODE": "010", "LEARNING_RATE": "1e-3", "ON": "true", "TEXT": "a \"b\" $(id)\nü"}
	for name, value := range want {
		if got := p.Spec.Env["HEDDLE_PARAM_"+name]; got != value || p.ID != reserved.ID {
			t.Errorf("HEDDLE_PARAM_%s of peer %s is %q, want %q", name, p.ID, got, value)
		}
	}
	l.agent.Sync(client.PeerReport{ID: p.ID, State: client.PeerStateRunning, ImageID: "sha256:abc"})
	record := l.Get("/peers/"+p.ID).Has("spec.image", "lab:1", "spec.command", []string{"work"}, "spec.env.KEY", "confidential", "imageId", "sha256:abc")
	if file, kept := l.beadFile(p).Get("params").Raw, record.Get("params").Raw; file != params || kept != params {
		t.Errorf("the bead file has %s, and the peer %s", file, kept)
	}
	if task := l.Get(l.bead("a") + "/task").OK().Get("text").Str; !strings.Contains(task, params) {
		t.Errorf("the task lacks the parameters:\n%s", task)
	}
	worker := l.As(p.Spec.Token)
	l.Grant(`{"name": "bob", "role": "member"}`).Get("/peers/"+p.ID).Has("spec.env.KEY", "(hidden)")
	worker.Patch(l.bead("a"), `{"params": {"big": 2}}`).Refused(http.StatusForbidden, "forbidden", "parameters of its own bead")
	worker.Post(l.root+"/beads", `{"title": "B", "params": {"x=1\nPATH": "/tmp"}}`).Refused(http.StatusBadRequest, "invalid", "cannot name a parameter")
}

func TestAMatrixRunsEachCombinationAndGivesThemAllToItsDependent(t *testing.T) {
	l := startLab(t, `e "type": "epic"`, "fetch", `plot "dependsOn": ["train"]`,
		`train "parent": "e", "dependsOn": ["fetch"], "priority": 1, "labels": ["gpu"], "description": "How", "params": {"seed": 7}, "matrix": {"rate": [0.1, 0.01], "batch": [8]}`)
	const first, second = "train.batch-8.rate-0.1", "train.batch-8.rate-0.01"
	l.Get(l.bead(second)).Has("title", "Do train (batch=8, rate=0.01)", "parent", "train", "priority", 1, "labels", []string{"gpu"}, "description", "How",
		"params", map[string]any{"batch": 8, "rate": 0.01, "seed": 7})
	l.Post(l.root+"/apply", `{"dryRun": true}`).Has("preview.waves.#.#.id", [][]string{{"fetch"}, {first, second}, {"plot"}}, "preview.left.#", 0)
	if findings := l.Get(l.root + "/audit").OK().Get("findings.#.beads.#.id").Raw; strings.Contains(findings, "train") || !strings.Contains(findings, "plot") {
		t.Errorf("the audit has findings on %s", findings)
	}
	l.finish("fetch")
	l.Post(l.bead("train")+"/close", `{"force": true}`).Refused(http.StatusConflict, "open_children", "is a matrix")

	peers := l.agent.AwaitCount(2)
	l.beadFile(peers[0]).Has("id", first, "results.#.id", []string{"fetch"})
	l.agent.Sync(peers[0].Running(), peers[1].Exit(3))
	l.Await("/inbox", "items.#.beadId", []string{second})
	l.Get(l.bead("train")+"/why").Has("obstacles.#.code", []string{"not_dispatched", "open_children", "failed"})
	l.agent.Sync(peers[0].Result(`{"output": 1}`))
	l.Await(l.bead(first), "status", "closed")
	l.Get(l.root+"/results?bead=train").Has("items.#.status", []string{"closed", "failed"})
	l.Post(l.bead(second)+"/retry", nil).OK()
	l.finish(second)

	l.Get(l.bead("train")).Has("status", "closed", "isMatrix", true)
	peers = l.agent.AwaitCount(2)
	wantSet(t, "peers, of which only the epic's validates", []string{"e", "plot"}, []string{peers[0].BeadID, peers[1].BeadID})
	l.beadFile(l.agent.Begin("plot")).Has("results.#.id", []string{first, second}, "results.#.params.rate", []float64{0.1, 0.01}, "results.0.output", 1)
	l.Get("/peers?project=p&bead=train").Has("items.#", 0)
}

func TestChangingAMatrixRunsOnlyWhatIsNewAndDropsWhatLeft(t *testing.T) {
	l := startLab(t, sweepOf("[1, 2]")...)
	l.finish("fetch", "train.rate-1", "train.rate-2", "plot")
	l.plan(sweepOf("[2, 1]")...).Has("created.#", 0, "updated.#", 0)
	l.wantStale(nil)

	l.plan(sweepOf("[4, 2, 1, 3]")...).Has("created", []string{"train.rate-4", "train.rate-3"})
	l.Get(l.bead("train")).Has("status", "open")
	l.wantStale(otherValues, "plot")
	l.finish("train.rate-3")

	// The open one that left no longer holds the rest up, and the closed one no longer feeds anything.
	abandoned := l.agent.Begin("train.rate-4")
	l.plan(sweepOf("[2, 3]")...).Has("withdrawn", []string{"train.rate-4"}, "updated", []string{"train.rate-1"})
	l.agent.Sync(abandoned.Exit(0))
	l.Get(l.bead("train")).Has("status", "closed")
	l.Get(l.root+"/results").Has("items.#.id", []string{"fetch", "train.rate-2", "plot", "train.rate-3"})
	l.Get(l.root+"/results?bead=train.rate-1").Has("items.0.output.of", "train.rate-1")
	l.rerun(`{"ids": ["fetch"], "dryRun": true}`).Has("ids", []string{"fetch", "train", "train.rate-2", "plot", "train.rate-3"})
	l.rerun(`{"stale": true}`).Has("ids", []string{"plot"})
	plot := l.agent.Begin("plot")
	l.beadFile(plot).Has("results.#.id", []string{"train.rate-2", "train.rate-3"})
	l.agent.Sync(plot.Exit(0))
	l.Await(l.root+"/progress", "settled", true, "done", 5, "total", 5)
	l.Post(l.root+"/apply", `{"dryRun": true}`).Has("preview.left.#", 0)
	l.Get("/inbox").Has("items.#", 0)
	l.wantStale(nil)

	// A value that comes back needs no second run, and is news to the dependent all the same.
	l.plan(sweepOf("[1, 2, 3]")...).Has("restored", []string{"train.rate-1"})
	l.Get(l.bead("train")).Has("status", "closed")
	l.wantStale(otherValues, "plot")
	l.plan(sweepOf("[1, 2, 3, 4]")...).Has("restored", []string{"train.rate-4"})
	l.finish("train.rate-4")

	l.plan("fetch", `train "dependsOn": ["fetch"]`, `plot "dependsOn": ["train"]`).OK()
	l.finish("train")
}

func TestRerunReopensAllThatDependsOnABeadAndStopsWhatRunsOnTheOldInputs(t *testing.T) {
	l := startLab(t, `e "type": "epic", "labels": ["no-validate"]`, "other", `train "parent": "e", "matrix": {"rate": [1, 2]}`,
		`plot "dependsOn": ["train"]`, `paper "dependsOn": ["plot"]`, `after "dependsOn": ["e"]`)
	l.finish("other", "train.rate-1", "train.rate-2", "plot")
	l.agent.Sync(l.agent.Begin("after").Exit(1))
	l.Await(l.bead("after"), "hold.kind", "failed")
	paper := l.agent.Begin("paper")

	l.rerun(`{"ids": ["train.rate-1", "nothing"]}`).Refused(http.StatusNotFound, "bead_not_found")
	l.rerun(`{}`).Refused(http.StatusBadRequest, "invalid")
	l.As(paper.Spec.Token).Post(l.root+"/rerun", `{"ids": ["plot"]}`).Refused(http.StatusForbidden, "forbidden")
	l.Post(l.bead("train")+"/reopen", nil).Refused(http.StatusBadRequest, "invalid", "heddle rerun")
	l.rerun(`{"ids": ["train"], "dryRun": true}`).Has("ids.#", 7)
	l.Get(l.bead("train.rate-1")).Has("status", "closed")

	l.rerun(`{"ids": ["train.rate-1"]}`).Has("ids", []string{"e", "train", "train.rate-1", "plot", "paper", "after"})
	l.Get(l.bead("after")).Has("status", "open", "attempts", 0, "blockedBy", []string{"e"})
	l.finish("train.rate-1", "plot", "after")
	l.agent.Sync(paper.Result(`{"output": "from the old plot"}`))
	l.finish("paper")
	l.Get(l.bead("paper")).Has("output.of", "paper")
	l.Get("/peers?project=p&bead=paper").Has("items.#.outcome", []string{"stopped", "succeeded"})
	l.Get("/peers?project=p&bead=train.rate-2").Has("items.#", 1)
	l.Get(l.root+"/progress").Has("done", 8, "total", 8)
	l.wantStale(nil)
}

func TestAClosedBeadIsStaleOnlyWhenWhatGaveItsResultHasChanged(t *testing.T) {
	entries := append(sweepOf("[1, 2]"), `manual "assignee": "ann"`, "dropped")
	l := startLab(t, entries...)
	l.finish("fetch", "train.rate-1", "train.rate-2", "plot", "dropped")
	l.Post(l.bead("manual")+"/close", nil).OK()
	l.load(`{"id": "imported", "title": "Imported", "status": "closed"}`).OK()
	l.Await(l.root+"/progress", "settled", true)
	testkit.Must(l.Connect().Exec(t.Context(), "DELETE FROM peers")) // Retention does the same in time.

	entries = entries[:len(entries)-1]
	l.worker = `{"command": ["work"], "timeout": "1h", "placement": "random", "agentId": "host"}`
	l.plan(entries...).OK()
	l.wantStale(nil)

	entries[1] = strings.Replace(entries[1], `"seed": 7`, `"seed": 8`, 1)
	l.plan(entries...).OK()
	const seed = "its parameter seed was 7, and is 8"
	l.wantStale(map[string]string{"train.rate-1": seed, "train.rate-2": seed, "plot": "it comes from train, which is stale: " + seed}, "train")
	l.Get(l.root+"/results?bead=train").Has("items.#.params.seed", []int{7, 7}, "items.0.stale", []string{seed})
	l.Post(l.root+"/apply", `{"dryRun": true, "only": "train.rate-2"}`).Has("stale.rerun", []string{"train.rate-2"}, "stale.beads.0.title", "Do train (rate=2)")
	l.rerun(`{"ids": ["train.rate-1"]}`).OK()
	l.finish("train.rate-1")
	plot := l.agent.Begin("plot")
	l.beadFile(plot).Has("results.#.params.seed", []int{8, 7})
	l.agent.Sync(plot.Exit(0))
	l.Await(l.root+"/progress", "settled", true)
	l.wantStale(map[string]string{"train.rate-2": seed, "plot": "it comes from train.rate-2, which is stale: " + seed}, "train.rate-2")

	// An input that is only reopened leaves its dependents closed, on its old result.
	l.Post(l.bead("fetch")+"/reopen", nil).OK()
	l.finish("fetch")
	l.worker = `{"command": ["work", "harder"], "env": {"KEY": "confidential"}}`
	l.plan(entries...).OK()
	const worker, input = "worker default has changed: command, env", "; its input fetch has changed"
	l.wantStale(map[string]string{"fetch": worker, "train.rate-1": worker + input, "train.rate-2": worker + "; " + seed + input, "plot": worker}, "fetch", "train", "plot")

	testkit.Must(l.Connect().Exec(t.Context(), "UPDATE attempt_usage SET spec_id = DEFAULT")) // An upgrade leaves the ledger so.
	l.wantStale(nil)
}

func TestABeadWhoseChangeLandedIsNeverStale(t *testing.T) {
	t.Parallel()
	p := open(t, controllertest.Start(t, controllertest.Options{}), "p")
	configure := func(command string) {
		p.Put(p.root, `{"workers": {"default": {"command": ["`+command+`"]}}, "dispatch": {"enabled": true}, "repository": {"url": "/srv/p.git", "gate": "none"}}`).OK()
	}
	configure("work")
	p.apply(draft("code"), draft("measure")).OK()
	host := p.GitAgent("host", 2, gitsim.New(gitsim.Files{"README.md": "P"}))
	code := host.Next("code", "work")
	host.End(code, gitsim.Files{"main.go": "package main"}, code.Result(`{"output": "written"}`))
	measure := host.Next("measure", "work")
	host.End(measure, nil, measure.Result(`{"noChange": true}`))
	host.Until(func() error {
		if done := p.Get(p.root + "/progress").Get("done").Int(); done < 2 {
			return fmt.Errorf("%d are done", done)
		}
		return nil
	})
	configure("other")
	p.Get(p.root+"/stale").Has("rerun", []string{"measure"})

	clone := open(t, p.Cluster, "clone")
	clone.load(p.export()...).OK()
	clone.Put(clone.bead("code")+"/dependencies/measure", `{}`).OK()
	clone.Get(clone.root+"/stale").Has("count", 0)
}

func TestParametersAndMatricesTravelInTheBdFileAndMetadataStaysMetadata(t *testing.T) {
	const params = `{"big":9007199254740993,"rate":1e-3}`
	p := start(t, `train "params": {"big": 9007199254740993}, "matrix": {"rate": [1e-3, 2]}`, `old "metadata": {"params": {"x": 1}, "matrix": true}`)
	clone := open(t, p.Cluster, "clone")
	clone.load(p.export()...).Has("created", 4)
	clone.Get(clone.bead("old")).Has("params", nil, "isMatrix", nil, "metadata.params.x", 1)
	clone.Get(clone.bead("train")).Has("isMatrix", true, "type", "task")
	clone.Get(clone.root).Has("prefix", "clone")
	clone.wantReady("old", "train.rate-1e-3", "train.rate-2")

	p.Patch(p.bead("train.rate-2"), `{"params": {"rate": 5}}`).Refused(http.StatusBadRequest, "invalid", "edit the matrix")
	p.Patch(p.bead("train.rate-2"), `{"params": {"big": 1}}`).Refused(http.StatusBadRequest, "invalid", "edit the matrix")
	p.Patch(p.bead("train.rate-2"), `{"params": {"rate": 2, "big": 1, "more": 1}}`).OK()
	p.Patch(p.bead("train.rate-2"), `{"params": {"rate": 2, "more": 3}}`).OK()
	clone.Patch(clone.bead("train.rate-2"), `{"title": "Renamed"}`).OK()
	clone.load(p.export()...).Has("updated", 1, "conflicts", nil)
	clone.Get(clone.bead("train.rate-2")).Has("title", "Renamed", "params", map[string]int{"rate": 2, "more": 3})

	// A tool that drops the metadata says nothing of the parameters.
	for _, line := range clone.export() {
		var fields map[string]any
		if err := json.Unmarshal([]byte(line), &fields); err != nil {
			t.Fatal(err)
		}
		delete(fields, "metadata")
		fields["updated_at"] = "2999-01-01T00:00:00Z"
		clone.load(string(testkit.Must(json.Marshal(fields)))).OK()
	}
	clone.Get(clone.bead("train")).Has("isMatrix", true)
	if got := clone.Get(clone.bead("train.rate-1e-3")).Get("params").Raw; got != params {
		t.Errorf("its parameters are %s", got)
	}
}

func TestAWorkersMatrixCountsTowardsItsLimits(t *testing.T) {
	l := startLab(t, "a")
	p := l.agent.Begin("a")
	worker, ten := l.As(p.Spec.Token), "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
	worker.Post(l.root+"/beads", `{"title": "Wide", "matrix": {"x": `+ten+`, "y": `+ten+`, "z": [1, 2]}}`).Refused(http.StatusBadRequest, "invalid", "matrix: ", "at most 100")
	l.agent.Sync(p.Result(`{"followUps": [{"id": "m", "title": "Wide", "dependsOn": ["a"], "matrix": {"x": ` + ten + `, "y": ` + ten + `}}]}`))
	l.Await("/inbox", "items.#.beadId", []string{"m.x-9.y-9"}, "items.0.kind", "approval")
}

func TestABatchTakesAMatrixAndResultsComeInPages(t *testing.T) {
	p := start(t, "plain", "taken.x-1")
	p.Post(p.root+"/batch", `{"beads": [{"key": "m", "bead": {"title": "M", "matrix": {"x": [3, 1, 2]}}}, {"bead": {"id": "z", "title": "Z", "dependsOn": ["m"], "params": {"x": 0}}}]}`).
		Has("items.#.isMatrix", []bool{true})
	first := p.Get(p.root+"/results?limit=3").Has("items.#.params.x", []int{0, 3, 1})
	p.Get(p.root+"/results?limit=3&after="+first.Get("next").Str).Has("items.#.params.x", []int{2}, "next", nil)
	p.create(`taken "matrix": {"x": [1]}`).Refused(http.StatusConflict, "bead_exists", "taken.x-1")
	p.create(`e "type": "epic", "matrix": {"x": [1]}`).Refused(http.StatusBadRequest, "invalid", "an epic")
	p.Get(p.root+"/results?bead=nothing").Refused(http.StatusNotFound, "bead_not_found")
}

func TestACloneThatIsBehindPutsNoValueBackInAMatrix(t *testing.T) {
	l := startLab(t, sweepOf("[1, 2]")...)
	l.clone = "/ahead"
	l.plan(sweepOf("[1, 2]")...).OK()
	l.plan(sweepOf("[1]")...).Has("withdrawn", []string{"train.rate-2"})
	l.clone = ""
	l.plan(sweepOf("[1, 2]")...).Has("restored", nil)
	l.finish("fetch", "train.rate-1", "plot")
}

func TestWhatComesFromAStaleBeadIsStaleHereAndInAClone(t *testing.T) {
	entries := sweepOf("[1, 2]")
	entries[0] = `fetch "params": {"year": 1}`
	l := startLab(t, entries...)
	l.finish("fetch", "train.rate-1", "train.rate-2", "plot")
	entries[0] = `fetch "params": {"year": 2}`
	l.plan(entries...).OK()
	const year = "its parameter year was 1, and is 2"
	const inherited = "it comes from fetch, which is stale: " + year
	clone := &lab{tracker: open(t, l.Cluster, "clone")}
	clone.load(l.export()...).OK()
	for _, p := range []*lab{l, clone} {
		p.wantStale(map[string]string{"fetch": year, "train.rate-1": inherited, "train.rate-2": inherited, "plot": inherited}, "fetch")
		p.Get(p.root+"/results?bead=fetch").Has("items.0.params.year", 1, "items.0.stale", []string{year})
		p.Get(p.root+"/results?bead=plot").Has("items.0.stale", []string{inherited})
		p.Get(p.root+"/stale?bead=train").Has("count", 2, "rerun", []string{"fetch"})
	}
}

func TestStalenessReachesTheEndOfALongChain(t *testing.T) {
	ids, entries := []string{"n0"}, []string{"n0"}
	for i := 1; i < 20; i++ {
		ids, entries = append(ids, fmt.Sprint("n", i)), append(entries, fmt.Sprintf(`n%d "dependsOn": ["n%d"]`, i, i-1))
	}
	l := startLab(t, entries...)
	l.finish(ids...)
	l.Patch(l.bead("n0"), `{"params": {"x": 1}}`).OK()
	l.Get(l.root+"/stale?bead=n19").Has("count", 1, "rerun", []string{"n0"})
}

func TestARerunThatIsUndoneByAClosingLeavesStalenessAsItWas(t *testing.T) {
	l := startLab(t, sweepOf("[1, 2]")...)
	l.finish("fetch", "train.rate-1", "train.rate-2", "plot")
	undo := func(id string) {
		l.Patch(l.root+"/dispatch", `{"enabled": false}`).OK()
		l.Post(l.bead(id)+"/reopen", nil).OK()
		l.Patch(l.bead(id), `{"status": "closed"}`).Has("output.of", id)
	}
	undo("fetch")
	l.wantStale(nil)
	l.plan(sweepOf("[1]")...).OK()
	undo("plot")
	l.wantStale(otherValues, "plot")
}

func TestABeadIsStaleIfItLostAnInputAfterItStarted(t *testing.T) {
	l := startLab(t, "a", "b", `closed "dependsOn": ["a", "b"]`, `running "dependsOn": ["a"]`, "undone", `later "dependsOn": ["running", "a"]`)
	l.finish("a", "b", "closed", "undone")
	running := l.agent.Begin("running")
	l.Put(l.bead("undone")+"/dependencies/a", `{}`).OK()
	for _, id := range []string{"closed", "running", "undone", "later"} {
		l.Delete(l.bead(id) + "/dependencies/a").OK()
	}
	l.agent.Sync(running.Exit(0))
	l.finish("later")
	const lost = "it no longer depends on a"
	l.wantStale(map[string]string{"closed": lost, "running": lost, "later": "it comes from running, which is stale: " + lost}, "closed", "running")

	l.rerun(`{"stale": true}`).OK()
	l.finish("closed", "running", "later")
	l.wantStale(nil)
}

func TestANumberThatIsTooLargeIsNamed(t *testing.T) {
	l := startLab(t, "a")
	l.Patch(l.bead("a"), `{"params": {"x": 1e999}}`).Refused(400, "invalid", "the number 1e999 is too large")
}

func TestADependencyThatIsRemovedAndPutBackLeavesItsBeadFresh(t *testing.T) {
	l := startLab(t, "a", "b", "c", `sum "dependsOn": ["a", "b"]`)
	l.finish("a", "b", "c", "sum")
	edge := func(to string) string { return l.bead("sum") + "/dependencies/" + to }
	for range 2 {
		l.Delete(edge("a")).OK()
		l.Delete(edge("b")).OK()
		l.Put(edge("b"), `{}`).OK()
		l.Put(edge("c"), `{}`).OK()
		l.wantStale(map[string]string{"sum": "it now depends on c; it no longer depends on a"}, "sum")
		l.Put(edge("a"), `{}`).OK()
		l.Delete(edge("c")).OK()
		l.wantStale(nil)
	}
}

func TestDeletingADependencyLeavesItsBeadFresh(t *testing.T) {
	l := startLab(t, "a", `sum "dependsOn": ["a"]`)
	l.finish("a", "sum")
	l.Delete(l.bead("a")).OK()
	l.wantStale(nil)
}

func TestABeadIsStaleIfItsMatrixLostAValueWhileItRan(t *testing.T) {
	l := startLab(t, sweepOf("[1, 2]")...)
	l.finish("fetch", "train.rate-1", "train.rate-2")
	plot := l.agent.Begin("plot")
	l.plan(sweepOf("[1]")...).OK()
	l.agent.Sync(plot.Exit(0))
	l.Await(l.bead("plot"), "status", "closed")
	l.wantStale(otherValues, "plot")
}

func TestARerunReachesABeadThatWaitedForAnyOneChild(t *testing.T) {
	l := startLab(t, `train "matrix": {"rate": [1, 2]}`)
	l.load(`{"id": "first", "title": "First", "status": "open", "dependencies": [{"issue_id": "first", "depends_on_id": "train", "type": "waits-for", "metadata": "{\"gate\":\"any-children\"}"}]}`).OK()
	l.finish("train.rate-1", "first", "train.rate-2")
	l.rerun(`{"ids": ["train.rate-1"]}`).OK()
	l.Get(l.bead("first")).Has("closedAt", nil)
}

func TestAMatrixThatHasItsValuesBackLeavesItsDependentFresh(t *testing.T) {
	l := startLab(t, sweepOf("[1, 2]")...)
	l.finish("fetch", "train.rate-1", "train.rate-2", "plot")
	for _, rates := range []string{"[1]", "[2]", "[1]", "[1, 2, 3]"} {
		l.plan(sweepOf(rates)...).OK()
		l.wantStale(otherValues, "plot")
		l.plan(sweepOf("[1, 2]")...).OK()
		l.wantStale(nil)
	}

	// It now runs in one of the several periods in which a value is out.
	l.plan(sweepOf("[1]")...).OK()
	l.rerun(`{"stale": true}`).OK()
	l.finish("plot")
	for range 2 {
		l.plan(sweepOf("[1, 2]")...).OK()
		l.wantStale(otherValues, "plot")
		l.plan(sweepOf("[1]")...).OK()
		l.wantStale(nil)
	}
}

func TestABeadIsStaleIfItsInputsChangedBeforeItsHostFirstReportedIt(t *testing.T) {
	l := startLab(t, sweepOf("[1, 2]")...)
	l.finish("fetch", "train.rate-1", "train.rate-2")
	plot := l.agent.AwaitCount(1)[0]
	l.beadFile(plot).Has("results.#.id", []string{"train.rate-1", "train.rate-2"})
	l.plan(sweepOf("[1]")...).OK()
	l.agent.Sync(plot.Exit(0))
	l.Await(l.bead("plot"), "status", "closed")
	l.wantStale(otherValues, "plot")
}

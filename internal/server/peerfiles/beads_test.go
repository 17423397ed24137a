package peerfiles_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

func TestADependentGetsTheFilesOfTheAttemptThatClosedTheBead(t *testing.T) {
	c, host := start(t, chain)
	partial, whole := c.Store(files{"out.txt": "half"}), c.Store(files{"out.txt": "whole", "more/x": "1"})
	failed := host.Begin("a")
	host.Sync(failed.Leave(1, partial))
	c.Await(a+"/files", "items.0.files.id", partial, "items.0.outcome", "failed")

	closer := host.Begin("a")
	host.Sync(closer.Leave(0, whole, "a link was left out"), closer.Leave(0, whole))
	host.Sync(closer.Leave(0, partial))
	summary := map[string]any{"id": whole, "count": 2, "bytes": 6}
	dependent := next(t, host, "b")
	beadFile(c, dependent).Has("results.0.id", "a", "results.0.files", summary)
	c.Get("/peers/"+dependent.ID).Has("inputs.#", 1, "inputs.0.beadId", "a", "inputs.0.id", whole, "inputs.0.bytes", 6)
	c.Get(a+"/files").Has("items.#", 1, "items.0.peerId", closer.ID, "items.0.files", summary, "items.0.notes", []string{"a link was left out"})
	c.Get(a+"/files?attempt=1").Has("items.0.peerId", failed.ID, "items.0.files.id", partial)
	c.Get(a+"/files?attempt=3").Refused(http.StatusNotFound, "attempt_not_found")
	c.Get(a+"/files?attempt=9223372036854775807").Refused(http.StatusNotFound, "attempt_not_found")
	c.Get("/peers?project=p&bead=a").Has("items.#.files.id", []string{partial, whole})

	host.Sync(dependent.Running())
	host.Sync(dependent.Leave(0, partial))
	c.Get("/peers/"+dependent.ID).Has("inputs.0.id", whole, "files.id", partial)
}

func TestAnAttemptThatHasExitedAndIsStoringItsFilesOutlastsAnInterruptedRunAndADrain(t *testing.T) {
	c, host := start(t, chain+`, {"id": "busy", "title": "Busy"}`)
	c.Put("/agents/host/capacity", `{"capacity": 2}`).OK()
	set := c.Store(files{"weights": "1"})
	storing, busy := host.Begin("a"), host.Begin("busy")
	host.Sync(client.PeerReport{ID: storing.ID, State: client.PeerStateExited})
	c.Post("/agents/"+host.ID+"/drain", `{}`).OK()
	c.Await("/peers/"+busy.ID, "stopReason", "its agent was drained")
	c.Delete("/projects/p/dispatch/lease?stopPeers=true").OK()
	host.Sync(storing.Leave(0, set))
	c.Await(a, "status", "closed")
}

func TestAStoppedOrTimedOutAttemptKeepsItsFiles(t *testing.T) {
	c, host := start(t, chain)
	set := c.Store(files{"checkpoint": "1"})
	stopped := host.Begin("a")
	c.Delete("/peers/" + stopped.ID).OK()
	host.Sync(stopped.Leave(143, set))
	late := host.Begin("a")
	report := late.Leave(143, set)
	report.Fault = client.FaultTimeout
	host.Sync(report)
	c.Get("/peers/"+stopped.ID).Has("outcome", "stopped", "files.id", set)
	c.Get("/peers/"+late.ID).Has("outcome", "timed-out", "files.id", set)
}

func TestARefusalOrAnUnknownSetFailsAnExit0WithItsCause(t *testing.T) {
	c, host := start(t, chain)
	kept := c.Store(files{"fine": "1"})
	first := host.Begin("a")
	report := first.Leave(0, kept)
	report.Files.Refusal, report.Log = "there are too many", []byte("all done\n")
	host.Sync(report)
	const cause = "its output files were refused: there are too many"
	c.Get("/peers/"+first.ID).Has("outcome", "failed", "error", cause, "files.id", kept)
	c.Await(a, "failure", cause, "attempts", 1)

	second := host.Begin("a")
	host.Sync(second.Leave(0, strings.Repeat("0", 64)))
	if got := c.Get("/peers/"+second.ID).Has("outcome", "failed", "files", nil).Get("error").String(); !strings.Contains(got, "does not have the file set") {
		t.Errorf("the cause is %q", got)
	}

	third := host.Begin("a")
	report = third.Leave(3, "")
	report.Files.Refusal = "too large"
	host.Sync(report)
	c.Await(a, "failure", "exit code 3: its output files were refused: too large", "status", "blocked")
	c.Get(a+"/files").Has("items.0.notes", []string{"its output files were refused: too large"})

	run := c.Run("{action: join, group: g, peer: {image: x}}", "{action: wait-exit, group: g}")
	host.Sync(next(t, host, "").Leave(0, "no id"))
	if got := c.Await(run, "state", "failed").Get("error").String(); !strings.Contains(got, "its output files were refused") {
		t.Errorf("the run failed with %q", got)
	}
}

func TestALostPeersLateFilesNeverBecomeItsBeads(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{OnlineWindow: time.Second, LostAfter: time.Second})
	c.Post("/projects/p/apply", `{"settings": `+settings+`, "beads": [`+chain+`]}`).OK()
	host := c.Agent("host", 1)
	late, right := c.Store(files{"out": "late"}), c.Store(files{"out": "real"})
	lost := host.Begin("a")
	other := c.Agent("other", 1)
	other.Sync(other.Begin("a").Leave(0, right))
	c.Await(a, "status", "closed")

	host.Sync(lost.Leave(0, late))
	c.Get("/peers/"+lost.ID).Has("outcome", "lost", "files.id", late)
	c.Get(a+"/files").Has("items.0.files.id", right)

	c.ExpireFiles(lost.ID)
	host.Sync(lost.Leave(0, late))
	c.Get("/peers/"+lost.ID).Has("files", nil)
}

func TestABeadHasTheFilesOfItsLastSuccessOnThisController(t *testing.T) {
	c, host := start(t, `{"id": "a", "title": "A"}`)
	set := c.Store(files{"out": "1"})
	run := func() {
		c.Patch("/projects/p/dispatch", `{"enabled": true}`).OK()
		host.Sync(host.Begin("a").Leave(0, set))
		c.Await(a, "status", "closed")
		c.Patch("/projects/p/dispatch", `{"enabled": false}`).OK()
		c.Get(a+"/files").Has("items.0.files.id", set)
	}

	run()
	c.Patch(a, `{"notes": "an edit"}`).OK()
	exported := c.Get("/projects/p/export").OK().Body
	c.Post("/projects/p/import", exported).OK()
	c.Get(a+"/files").Has("items.0.files.id", set)
	c.Post(a+"/reopen", nil).OK()
	c.Post(a+"/close", nil).OK()
	c.Get(a+"/files").Has("items.0.files.id", set)
	c.Get(a+"/files?attempt=1").Has("items.0.files.id", set)

	c.Post(a+"/reopen", nil).OK()
	run()
	const closedByBd = `{"id": "a", "title": "A", "status": "closed", "close_reason": "closed again with bd", "closed_at": "2090-01-01T00:00:00Z", "updated_at": "2090-01-01T00:00:00Z"}`
	c.Post("/projects/p/import", closedByBd).OK()
	c.Get(a).Has("closeReason", "closed again with bd")
	c.Get(a+"/files").Has("items.0.files.id", set)

	c.Put("/projects/clone", `{"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true}}`).OK()
	c.Post("/projects/clone/import", c.Get("/projects/p/export").OK().Body).OK()
	c.Post("/projects/clone/beads/a/reopen", nil).OK()
	host.Sync(host.Begin("a").Leave(0, c.Store(files{"out": "2"})))
	c.Await("/projects/clone/beads/a", "status", "closed")
	c.Post("/projects/p/import", c.Get("/projects/clone/export").OK().Body).OK()
	c.Get(a+"/files").Refused(http.StatusConflict, "files_elsewhere")

	c.Post(a+"/reopen", nil).OK()
	run()
	c.Delete(a).OK()
	c.Get(a+"/files").Has("items.#", 0)
	c.Post("/projects/p/import", `{"id": "a", "title": "Another", "status": "open", "created_at": "2091-01-01T00:00:00Z", "updated_at": "2091-01-01T00:00:00Z"}`).OK()
	for _, id := range c.Get("/projects/p/beads").Has("items.#.title", []string{"Another"}).Strings("items.#.id") {
		c.Get("/projects/p/beads/"+id+"/files").Has("items.#", 0)
	}
}

func TestABeadThatClosesByLandingHasItsWorkersFiles(t *testing.T) {
	c := newCluster(t)
	host := c.GitAgent("host", 2, gitsim.New(gitsim.Files{"README": "hello"}))
	c.Post("/projects/p/apply", `{"beads": [{"id": "a", "title": "A"}], "settings": {"dispatch": {"enabled": true},
		"workers": {"default": {"command": ["work"]}, "tests": {"command": ["test"]}}, "repository": {"url": "/r", "gate": "tests"}}}`).OK()
	built, coverage := c.Store(files{"app": "1"}), c.Store(files{"coverage": "2"})
	work := host.Next("a", "work")
	host.End(work, gitsim.Files{"a": "a"}, work.Leave(0, built))
	gate := host.Next("a", "gate")
	host.End(gate, nil, gate.Leave(0, coverage))
	host.Until(func() error {
		if c.Get(a).Get("status").String() != "closed" {
			return errors.New("a is not closed")
		}
		return nil
	})
	c.Get(a+"/files").Has("items.0.files.id", built)
	c.Get(a+"/files?attempt=1").Has("items.0.files.id", built)
	c.Get("/peers/"+gate.ID).Has("files.id", coverage)
	if line := c.Get("/projects/p/export").OK().Body; !strings.Contains(line, `"ran":{"files":"`+built+`","landed":true}`) {
		t.Errorf("its line is %s", line)
	}
}

func TestDeletedInputsFailTheBeadAtOnceAndNameTheCommand(t *testing.T) {
	c, host := start(t, `{"id": "a", "title": "A"}`)
	closer := host.Begin("a")
	host.Sync(closer.Leave(0, c.Store(files{"out": "1"})))
	c.Await(a, "status", "closed")
	c.ExpireFiles(closer.ID)
	c.Get(a+"/files/archive").Refused(http.StatusConflict, "files_deleted", "heddle rerun a")
	c.Get("/peers/"+closer.ID+"/files/content?path=out").Refused(http.StatusConflict, "files_deleted")

	c.Post("/projects/p/beads", `{"id": "aside", "title": "Only related", "dependencies": [{"id": "a", "type": "related"}]}`).OK()
	aside := next(t, host, "aside")
	beadFile(c, aside).Has("results.0.id", "a", "results.0.files", nil)
	host.Sync(aside.Exit(0))

	c.Post("/projects/p/beads", `{"id": "b", "title": "B", "dependsOn": ["a"]}`).OK()
	dependent := next(t, host, "b")
	beadFile(c, dependent).Refused(http.StatusConflict, "files_deleted", "`heddle rerun a`", "`heddle retry b`")
	if reason := c.Get(b).Has("status", "blocked", "hold.kind", "failed").Get("hold.reason").String(); !strings.Contains(reason, "`heddle rerun a`") {
		t.Errorf("b is held for %q", reason)
	}
	host.Sync(dependent.Fault(client.FaultStart, "fetching its bead file"))
	c.Get("/peers/"+dependent.ID).Has("outcome", "stopped") // So its agent is not backed off.

	again := c.Store(files{"out": "2"})
	c.Post("/projects/p/rerun", `{"ids": ["a"]}`).OK()
	c.Post(b+"/retry", nil).OK()
	host.Sync(host.Begin("a").Leave(0, again))
	beadFile(c, next(t, host, "b")).Has("results.0.files.id", again)
}

func TestAnOlderAgentComesLastSaysSoAndStartsNoBeadWithInputs(t *testing.T) {
	c := newCluster(t)
	older, newer := c.Agent("a-older", 9, controllertest.Older), c.Agent("b-newer", 1)
	c.Post("/projects/p/apply", `{"settings": `+settings+`, "beads": [`+chain+`]}`).OK()
	closer := newer.Begin("a")
	c.Post("/projects/p/beads", `{"id": "spilled", "title": "It finds the newer agent full"}`).OK()
	spilled := older.Begin("spilled")
	older.Sync(spilled.Exit(0))
	c.Await("/projects/p/beads/spilled/files", "items.0.notKept", true)
	c.Get("/peers/"+spilled.ID).Has("filesNotKept", true)
	c.Get("/peers/"+closer.ID).Has("filesNotKept", nil)
	c.Get("/events?project=p&kind=peer.files-noted").Has("items.#.beadId", []string{"spilled"})

	c.Put("/agents/b-newer/enabled", `{"enabled": false}`).OK()
	newer.Sync(closer.Leave(0, c.Store(files{"out": "1"})))
	misplaced := next(t, older, "b")
	refusal := beadFile(c, misplaced).Refused(http.StatusConflict, "files_unsupported", "the files of a", "a-older")
	older.Sync(misplaced.Fault(client.FaultStart, refusal.Get("detail").String()))
	c.Get("/peers/"+misplaced.ID).Has("outcome", "stopped") // So its agent is not backed off.
	c.Post("/projects/p/beads", `{"id": "plain", "title": "It comes after b, and has no inputs"}`).OK()
	next(t, older, "plain")
	c.Put("/agents/b-newer/enabled", `{"enabled": true}`).OK()
	beadFile(c, next(t, newer, "b")).Has("results.0.files.count", 1, "attempts", 0)
}

func TestABeadWithInputsThatOnlyAnOlderAgentCouldRunStallsItsProjectAndNeedsAPerson(t *testing.T) {
	c, newer := start(t, chain)
	closer, older := newer.Begin("a"), c.Agent("older", 1, controllertest.Older)
	c.Put("/agents/"+newer.ID+"/enabled", `{"enabled": false}`).OK()
	newer.Sync(closer.Leave(0, c.Store(files{"out": "1"})))
	misplaced := next(t, older, "b")
	beadFile(c, misplaced).Refused(http.StatusConflict, "files_unsupported")
	older.Sync(misplaced.Fault(client.FaultStart, "fetching its bead file"))
	c.Get("/peers/"+misplaced.ID).Has("stopReason", "its worker cannot be started")

	c.Await("/projects/p/progress", "stalled", true, "obstacles.#.code", []string{"agents_disabled"})
	testkit.Must(newer.Send(t.Context(), client.Report{Leaving: true}))
	c.Delete("/agents/" + newer.ID).OK()
	c.Get("/projects/p/progress").Has("stalled", true, "obstacles.#.code", []string{"no_matching_agent"})
	c.Get("/inbox").Has("items.#.detail", []string{"b has input files, and cannot start: no agent can run it: each lacks the feature files, which a newer agentd has"})

	next(t, c.Agent("upgraded", 1), "b")
	c.Get("/inbox").Has("items.#", 0)
}

func lacksInputs(p controllertest.Peer) client.PeerReport {
	report := p.Fault(client.FaultStart, "it cannot be given its inputs: no room")
	report.LackedInputs = true
	return report
}

func TestAHostThatCannotGiveABeadItsInputsStillGetsOthers(t *testing.T) {
	c, small := start(t, `{"id": "a", "title": "A"}`)
	p := small.Begin("a")
	big := c.Agent("big", 1)
	c.Post("/projects/p/beads", `{"id": "long", "title": "It fills the big host"}`).OK()
	long := big.Begin("long")
	small.Sync(p.Leave(0, c.Store(files{"out": "1"})))
	c.Post("/projects/p/beads", `{"id": "b", "title": "B", "dependsOn": ["a"]}`).OK()
	small.Sync(lacksInputs(next(t, small, "b")))
	c.Await(b, "status", "open")

	c.Post("/projects/p/beads", `{"id": "plain", "title": "It comes after b, and has no inputs"}`).OK()
	small.Sync(next(t, small, "plain").Exit(0))
	big.Sync(long.Exit(0))
	beadFile(c, next(t, big, "b")).Has("attempts", 0)
}

func TestABeadWhoseInputsFitNowhereFailsWithTheCause(t *testing.T) {
	c, host := start(t, `{"id": "a", "title": "A"}`)
	for _, agent := range []*controllertest.Agent{host, c.Agent("other", 1)} {
		agent.Work(func(p controllertest.Peer) *client.PeerReport {
			return new(lacksInputs(p))
		})
	}
	c.Await(a, "status", "blocked", "attempts", 3, "failure", "could not start: it cannot be given its inputs: no room")
	c.Get("/peers?project=p&bead=a").Has("items.#", 9) // Each attempt tries both, and comes back to one.
}

func TestAMatrixWhoseResultsAreTooLargeFailsItsDependentAtOnce(t *testing.T) {
	c, host := start(t, `{"id": "a", "title": "A", "matrix": {"n": [1, 2]}}`)
	for range 2 {
		host.Sync(host.AwaitCount(1)[0].Exit(0))
	}
	c.Await(a, "status", "closed")
	// These stand for many outputs of 1 MiB, which take long to report.
	testkit.Must(c.Connect().Exec(t.Context(), "UPDATE bead_states SET output = repeat('1', 33 << 20)::bytea WHERE id LIKE 'a.%'"))
	c.Post("/projects/p/beads", `{"id": "b", "title": "B", "dependsOn": ["a"]}`).OK()
	beadFile(c, next(t, host, "b")).Refused(http.StatusConflict, "results_too_large", "64 MiB", "HEDDLE_OUTPUT_DIR")
	c.Get(b).Has("status", "blocked", "hold.kind", "failed")
}

func TestAMatrixHasAFolderForEachClosedChildAndItsDependentGetsThemAll(t *testing.T) {
	c, host := start(t, `{"id": "a", "title": "A", "matrix": {"n": [1, 2]}}, {"id": "b", "title": "B", "dependsOn": ["a"]}`)
	for closed := range 2 {
		child := host.AwaitCount(1)[0]
		c.Get(a+"/files").Has("items.#", closed)
		host.Sync(child.Leave(0, c.Store(files{"out": child.BeadID})))
	}
	beadFile(c, next(t, host, "b")).Has("results.#.id", []string{"a.n-1", "a.n-2"}, "results.#.files.count", []int{1, 1})
	first := c.Get(a+"/files?limit=1").Has("items.#.name", []string{"a.n-1"})
	c.Get(a+"/files?limit=1&after="+first.Get("next").String()).Has("items.#.name", []string{"a.n-2"}, "next", nil)
	expectArchive(t, c.Get(a+"/files/archive"), files{"a.n-1/out": "a.n-1", "a.n-2/out": "a.n-2"})
}

func TestACodersTaskNamesItsInputsAndItsOutputFolder(t *testing.T) {
	c := newCluster(t)
	c.Post("/projects/p/apply", `{"settings": {"workers": {"default": {"coder": "plain", "command": ["x"]}}, "dispatch": {"enabled": true}}, "beads": [`+chain+`]}`).OK()
	host := c.Agent("host", 1, func(r *client.Registration) { r.Features = append(r.Features, "coder:plain") })
	host.Sync(host.Begin("a").Leave(0, c.Store(files{"out": "1"})))
	text := c.As(next(t, host, "b").Spec.Token).Post("/task", `{}`).OK().Get("text").String()
	for _, want := range []string{"Files: 1 file, 1 B, in $HEDDLE_INPUT_DIR/a\n", "$HEDDLE_OUTPUT_DIR"} {
		if !strings.Contains(text, want) {
			t.Errorf("the task lacks %q:\n%s", want, text)
		}
	}
}

func TestAnUploadMustBeStoredAndNeedsAnAgentThatKeepsFiles(t *testing.T) {
	c := newCluster(t)
	worker := func(id string) string {
		return `{"command": ["sh", "a.sh"], "upload": ["a.sh"], "uploadId": "` + id + `"}`
	}
	project := func(id string) string {
		return `{"workers": {"default": ` + worker(id) + `}, "dispatch": {"enabled": true}}`
	}
	scenario := func(id string) string { return `{"phases": [{"action": "join", "peer": ` + worker(id) + `}]}` }
	absent := strings.Repeat("0", 64)
	for _, id := range []string{"", absent} {
		c.Put("/projects/p", project(id)).Refused(http.StatusBadRequest, "upload_not_stored", "workers.default.upload", "heddle apply", "POST /file-sets")
		c.Post("/projects/p/apply", `{"settings": `+project(id)+`}`).Refused(http.StatusBadRequest, "upload_not_stored", "settings.workers.default.upload")
		if reply := c.Post("/runs", scenario(id)).Is(http.StatusBadRequest); !strings.Contains(reply.Body, "POST /file-sets") {
			t.Errorf("the refusal is %s", reply.Body)
		}
	}
	c.Post("/projects/p/apply", `{"dryRun": true, "settings": `+project(absent)+`}`).OK()

	set := c.Store(files{"a.sh": "true"})
	c.Post("/projects/p/apply", `{"settings": `+project(set)+`, "beads": [{"id": "a", "title": "A"}]}`).OK()
	c.Agent("older", 1, controllertest.Older).Sync()
	if why := c.Get(a + "/why").OK().Body; !strings.Contains(why, "the feature files") {
		t.Errorf("why: %s", why)
	}
	if got := next(t, c.Agent("newer", 1), "a").Spec.Worker.UploadID; got != set {
		t.Errorf("the agent was given the upload %q", got)
	}
}

func TestACloneWithAnotherControllerStartsNoDependentWithoutItsFiles(t *testing.T) {
	c, host := start(t, `{"id": "a", "title": "A", "matrix": {"n": [1]}}, {"id": "plain", "title": "Plain", "dependsOn": ["a"]}`)
	host.Sync(host.Begin("a.n-1").Leave(0, c.Store(files{"out": "1"})))
	host.Sync(host.Begin("plain").Exit(0))
	c.Await("/projects/p/beads/plain", "status", "closed")
	exported := c.Get("/projects/p/export").OK().Body
	if n := strings.Count(exported, `"files":`); n != 1 {
		t.Errorf("%d lines name files:\n%s", n, exported)
	}

	// A project that has only the file knows as little as another controller does.
	const clone = "/projects/clone"
	c.Put(clone, `{"workers": {"default": {"image": "x"}}}`).OK()
	c.Post(clone+"/import", exported).OK()
	c.Post(clone+"/rerun", `{"ids": ["a"]}`).OK()
	c.Post(clone+"/beads/a.n-1/close", nil).OK()
	for _, path := range []string{"a/files", "a/files/archive", "a.n-1/files"} {
		c.Get(clone+"/beads/"+path).Refused(http.StatusConflict, "files_elsewhere", "`heddle rerun a.n-1`")
	}
	c.Patch(clone+"/dispatch", `{"enabled": true}`).OK()
	dependent := next(t, host, "plain")
	beadFile(c, dependent).Refused(http.StatusConflict, "files_elsewhere", "`heddle rerun a.n-1`", "`heddle retry plain`")
	c.Get(clone+"/beads/plain").Has("hold.kind", "failed")
	host.Sync(dependent.Fault(client.FaultStart, "fetching its bead file"))

	again := c.Store(files{"out": "2"})
	c.Post(clone+"/rerun", `{"ids": ["a.n-1"]}`).OK()
	host.Sync(host.Begin("a.n-1").Leave(0, again))
	beadFile(c, next(t, host, "plain")).Has("results.0.files.id", again)

	// The first controller's files are no longer those of the bead's result.
	c.Post("/projects/p/import", c.Get(clone+"/export").OK().Body).OK()
	c.Get(a+".n-1/files").Refused(http.StatusConflict, "files_elsewhere")
}

func TestACloseByHandKeepsTheLastAttemptsResultUnlessThatFailed(t *testing.T) {
	c, host := start(t, `{"id": "a", "title": "A"}`)
	set := c.Store(files{"out": "1"})
	first := host.Begin("a")
	report := first.Result(`{"output": 1e-3}`)
	report.Files = first.Leave(0, set).Files
	host.Sync(report)
	c.Await(a, "status", "closed")

	c.Post("/projects/p/rerun", `{"ids": ["a"]}`).Has("ids", []string{"a"})
	c.Get(a).Has("output", nil)
	stopped := host.Begin("a")
	c.Post(a+"/close", nil).OK()
	host.Sync(stopped.Exit(143))
	c.Post("/projects/p/beads", `{"id": "b", "title": "B", "dependsOn": ["a"]}`).OK()
	dependent := next(t, host, "b")
	if output := beadFile(c, dependent).Has("results.0.files.id", set).Get("results.0.output").Raw; output != "1e-3" {
		t.Errorf("its output is %s", output)
	}
	host.Sync(dependent.Exit(0))

	c.Put("/projects/p", strings.Replace(settings, `"retryDelay": "0s"`, `"maxAttempts": 1`, 1)).OK()
	c.Post(a+"/reopen", nil).OK()
	host.Sync(host.Begin("a").Leave(1, set))
	c.Await(a, "hold.kind", "failed")
	c.Post(a+"/close", nil).Has("output", nil)
	c.Get(a+"/files").Has("items.#", 0)
}

func TestAClaimantsCloseTakesUpNoEarlierAttemptsResult(t *testing.T) {
	c, host := start(t, `{"id": "a", "title": "A"}`)
	first := host.Begin("a")
	c.Post("/projects/p/beads", `{"id": "blocker", "title": "Blocker", "assignee": "ann", "blocks": ["a"]}`).OK()
	report := first.Result(`{"output": "unfinished"}`)
	report.Files = first.Leave(0, c.Store(files{"out": "half"})).Files
	host.Sync(report)
	c.Await(a, "status", "open")

	c.Post(a+"/claim", `{"assignee": "ann", "force": true}`).OK()
	c.Post(a+"/close", `{"force": true}`).Has("status", "closed", "output", nil)
	c.Get(a+"/files").Has("items.#", 0)
}

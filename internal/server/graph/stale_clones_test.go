package graph_test

import (
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/testkit"
)

// twin is another project, which stands for a clone that has its own controller. It has the lab's beads as they are now.
func (l *lab) twin(entries ...string) *lab {
	twin := &lab{tracker: open(l.t, l.Cluster, "twin"), agent: l.agent, worker: l.worker}
	twin.load(l.export()...).OK()
	twin.plan(entries...).OK()
	return twin
}

var otherValues = map[string]string{"plot": "its input train has gained or lost a value"}

func TestAValueThatLeavesAndReturnsInAFileIsJudgedAsIfThePlanHadChanged(t *testing.T) {
	l := startLab(t, sweepOf("[1, 2]")...)
	l.finish("fetch", "train.rate-1", "train.rate-2", "plot")
	twin := l.twin(sweepOf("[1, 2]")...)
	twin.wantStale(nil)

	twin.plan(sweepOf("[1]")...).OK()
	l.load(twin.export()...).OK()
	l.wantStale(otherValues, "plot")
	twin.wantStale(otherValues, "plot")

	twin.plan(sweepOf("[1, 2]")...).OK()
	l.load(twin.export()...).OK()
	l.wantStale(nil)
	twin.wantStale(nil)
}

func TestAChangeThatACloneMadeBeforeABeadRanCountsFromWhenItArrives(t *testing.T) {
	for name, c := range map[string]struct {
		change func(twin *lab) (file []string)
		reason string
	}{
		"a value is removed": {func(twin *lab) []string {
			twin.plan(`train "matrix": {"rate": [1]}`).OK()
			return twin.export()
		}, otherValues["plot"]},
		"a value is added": {func(twin *lab) []string {
			twin.plan(`train "matrix": {"rate": [1, 2, 3]}`).OK()
			twin.finish("train.rate-3")
			return twin.export()
		}, otherValues["plot"]},
		"a combination is run again": {func(twin *lab) []string {
			twin.rerun(`{"ids": ["train.rate-1"]}`).OK()
			twin.agent.Sync(twin.agent.Begin("train.rate-1").Leave(0, twin.Store(map[string]string{"model": "other"})))
			twin.Await(twin.bead("train"), "status", "closed")
			return twin.export()
		}, "its input train has changed"},
	} {
		t.Run(name, func(t *testing.T) {
			const train = `train "matrix": {"rate": [1, 2]}`
			l := startLab(t, train)
			l.finish("train.rate-1", "train.rate-2")
			file := c.change(l.twin(train))
			l.plan(train, `plot "dependsOn": ["train"]`).OK()
			l.finish("plot")
			l.wantStale(nil)
			l.load(file...).OK()
			l.wantStale(map[string]string{"plot": c.reason}, "plot")
		})
	}
}

func TestAFileThatRepeatsTheEdgesWithLaterTimesMakesNothingStale(t *testing.T) {
	l := startLab(t, sweepOf("[1, 2]")...)
	l.finish("fetch", "train.rate-1", "train.rate-2", "plot")
	later := open(t, l.Cluster, "later")
	later.apply(lists.Map(sweepOf("[1, 2]"), draft)...).OK()
	l.load(later.export()...).OK()
	l.wantStale(nil)
}

func TestAResultFromACloneIsStaleOnceItsInputRunsAgainHere(t *testing.T) {
	entries := []string{"a", `sum "dependsOn": ["a"]`}
	l := startLab(t, entries...)
	l.finish("a", "sum")
	twin := l.twin(entries...)
	twin.Post(twin.bead("a")+"/reopen", nil).OK()
	twin.finish("a")
	twin.wantStale(map[string]string{"sum": "its input a has changed"}, "sum")
}

func TestAnEdgeThatAFileDropsMakesStaleUnlessItsTargetWasDeleted(t *testing.T) {
	l := startLab(t, "old", "unwanted", `sum "dependsOn": ["old"]`, `plot "dependsOn": ["unwanted"]`)
	l.finish("old", "unwanted", "sum", "plot")
	twin := l.fork("twin")
	twin.Delete(twin.bead("sum") + "/dependencies/old").OK()
	twin.Delete(twin.bead("plot") + "/dependencies/unwanted").OK()
	twin.Delete(twin.bead("old")).OK()
	l.load(twin.export()...).OK()
	lost := map[string]string{"plot": "it no longer depends on unwanted"}
	l.wantStale(lost, "plot")
	twin.wantStale(lost, "plot")
	l.Delete(l.bead("unwanted")).OK()
	l.wantStale(nil)
}

// fork is a clone that gets the lab's beads as they are now, and dispatches none.
func (l *lab) fork(name string) *lab {
	clone := &lab{tracker: open(l.t, l.Cluster, name)}
	clone.load(l.export()...).OK()
	return clone
}

func (l *lab) reopenAndClose(id string) {
	l.Post(l.bead(id)+"/reopen", nil).OK()
	l.Post(l.bead(id)+"/close", nil).OK()
}

func TestAResultThatACloneReopensAndClosesIsStillTheSameResult(t *testing.T) {
	l := startLab(t, "a", `sum "dependsOn": ["a"]`, `end "dependsOn": ["sum"]`)
	set := l.Store(map[string]string{"data": "1"})
	l.agent.Sync(l.agent.Begin("a").Leave(0, set))
	l.finish("sum", "end")
	l.Patch(l.root+"/dispatch", `{"enabled": false}`).OK()
	twin := l.fork("twin")
	exchange := func() {
		l.load(twin.export()...).OK()
		twin.load(l.export()...).OK()
	}
	wantAsBefore := func() {
		t.Helper()
		exchange()
		l.wantStale(nil)
		twin.wantStale(nil)
		l.Get(l.bead("a")+"/files").Has("items.0.files.id", set)
	}
	twin.reopenAndClose("a")
	wantAsBefore()
	l.reopenAndClose("sum")
	wantAsBefore()
	l.Post(l.bead("a")+"/reopen", nil).OK()
	exchange()
	twin.Post(twin.bead("a")+"/close", nil).OK()
	wantAsBefore()

	l.worker = `{"command": ["other"]}`
	l.plan("a", `sum "dependsOn": ["a"]`, `end "dependsOn": ["sum"]`).OK()
	l.Get(l.root+"/stale").Has("count", 3)
}

func TestAnotherOutputIsAnotherResultHoweverSoonItCame(t *testing.T) {
	l := startLab(t, "a")
	l.finish("a")
	twin := l.twin("a")
	twin.Post(twin.bead("a")+"/reopen", nil).OK()
	twin.agent.Sync(twin.agent.Begin("a").Result(`{"output": "other"}`))
	twin.Await(twin.bead("a"), "status", "closed")
	l.plan("a", `sum "dependsOn": ["a"]`).OK()
	l.finish("sum")
	l.load(twin.export()...).OK()
	l.wantStale(map[string]string{"sum": "its input a has changed"}, "sum")
}

func TestAResultThatIsOlderThanItsInputIsStaleInANewClone(t *testing.T) {
	l := startLab(t, "a", `sum "dependsOn": ["a"]`)
	l.finish("a", "sum")
	l.Post(l.bead("a")+"/reopen", nil).OK()
	l.finish("a")
	twin := l.fork("twin")
	twin.wantStale(map[string]string{"sum": "its input a has changed"}, "sum")
}

func TestAResultWhoseInputsDifferedWhenItArrivedIsStaleInEveryClone(t *testing.T) {
	for name, c := range map[string]struct {
		change func(l *lab)
		reason string
	}{
		"a value is removed": {func(l *lab) { l.plan(sweepOf("[1]")...).OK() }, otherValues["plot"]},
		"an edge is removed": {func(l *lab) { l.Delete(l.bead("plot") + "/dependencies/train").OK() }, "it no longer depends on train"},
		"an edge is added":   {func(l *lab) { l.link("plot", "fetch", "blocks").OK() }, "it now depends on fetch"},
	} {
		t.Run(name, func(t *testing.T) {
			l := startLab(t, sweepOf("[1, 2]")...)
			l.finish("fetch", "train.rate-1", "train.rate-2")
			plot := l.agent.Begin("plot")
			c.change(l)
			before := l.fork("before")
			l.agent.Sync(plot.Exit(0))
			l.Await(l.bead("plot"), "status", "closed")
			before.load(l.export()...).OK()
			for _, each := range []*lab{l, before, l.fork("after")} {
				each.wantStale(map[string]string{"plot": c.reason}, "plot")
			}
		})
	}
}

func TestAnInputThatLeftNothingChangesByARunAndNotByAReopeningAndAClose(t *testing.T) {
	l := startLab(t, "a", `sum "dependsOn": ["a"]`)
	l.agent.Sync(l.agent.Begin("a").Exit(0))
	l.finish("sum")
	if line := l.export()[0]; strings.Contains(line, `"ran"`) {
		t.Errorf("a bead with no inputs has a record: %s", line)
	}
	testkit.Must(l.Connect().Exec(t.Context(), "UPDATE bead_states SET closed_at = closed_at - interval '1 hour'"))
	twin := l.fork("twin")
	twin.reopenAndClose("a")
	l.load(twin.export()...).OK()
	l.wantStale(nil)
	twin.wantStale(nil)

	l.Post(l.bead("a")+"/reopen", nil).OK()
	l.agent.Sync(l.agent.Begin("a").Exit(0))
	l.Await(l.bead("a"), "status", "closed")
	twin.load(l.export()...).OK()
	for _, each := range []*lab{l, twin} {
		each.wantStale(map[string]string{"sum": "its input a has changed"}, "sum")
	}
}

func TestADeletedCombinationLeavesItsDependentFreshInEveryClone(t *testing.T) {
	l := startLab(t, sweepOf("[1, 2]")...)
	l.finish("fetch", "train.rate-1", "train.rate-2", "plot")
	l.Delete(l.bead("train.rate-2")).OK()
	l.wantStale(nil)
	l.fork("twin").wantStale(nil)
}

func TestAResultWithNoRecordOfInputsIsStaleOnlyByALaterEdge(t *testing.T) {
	l := startLab(t, "a", "b", `sum "dependsOn": ["a"]`)
	l.finish("a", "b", "sum")
	testkit.Must(l.Connect().Exec(t.Context(), "UPDATE bead_states SET record = NULL")) // An upgrade leaves a bead so.
	l.wantStale(nil)
	l.link("sum", "b", "blocks").OK()
	for _, each := range []*lab{l, l.fork("twin")} {
		each.wantStale(map[string]string{"sum": "it now depends on b"}, "sum")
	}
}

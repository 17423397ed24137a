package graph_test

import (
	"testing"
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
	later := &lab{tracker: open(t, l.Cluster, "later"), worker: l.worker}
	later.plan(sweepOf("[1, 2]")...).OK()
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
	twin := &lab{tracker: open(t, l.Cluster, "twin")}
	twin.load(l.export()...).OK()
	twin.Delete(twin.bead("sum") + "/dependencies/old").OK()
	twin.Delete(twin.bead("plot") + "/dependencies/unwanted").OK()
	twin.Delete(twin.bead("old")).OK()
	l.load(twin.export()...).OK()
	lost := map[string]string{"plot": "it no longer depends on unwanted"}
	l.wantStale(lost, "plot")
	l.Delete(l.bead("unwanted")).OK()
	l.wantStale(lost, "plot")
}

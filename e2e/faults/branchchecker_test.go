package faults

import (
	"fmt"
	"maps"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

// branchStory is a scripted branch in a real remote, with the records of its gate.
type branchStory struct {
	branchEvidence
	remote *gittest.Remote
}

// land puts a bead's commit on the branch as Heddle should: peer 1 began at the tip, the gate passed, and the bead closed.
func (s *branchStory) land(bead string, more gittest.Files) string {
	files := gittest.Files{"work/" + bead: fmt.Sprintln(1, s.remote.Rev(branchRef))}
	maps.Copy(files, more)
	id := s.remote.Commit("heddle", "Work\n\nBead: "+bead, files)
	s.records = append(s.records, gateRecord{id, digestOf(filesAt(s.remote, id)), passed})
	s.closed[bead] = "done by 1"
	return id
}

// tellBranch judges the story of a person's commit and of bead x, and then of whatever twist adds. y needs x, and z needs y.
func tellBranch(t *testing.T, twist func(*branchStory)) []violation {
	t.Helper()
	s := &branchStory{remote: newRemote(t)}
	s.closed, s.needs = map[string]string{}, map[string][]string{"y": {"x"}, "z": {"y"}}
	s.peoples = []string{s.remote.Commit("heddle", "By hand", gittest.Files{"notes": "1\n"})}
	s.land("x", gittest.Files{"contested": "x\n", "numbers/0.x": "taken\n"})
	twist(s)
	s.commits, s.tips = readBranch(s.remote)
	return judgeBranch(s.branchEvidence)
}

func TestTheBranchCheckerPassesAFaithfulBranch(t *testing.T) {
	t.Parallel()
	got := tellBranch(t, func(s *branchStory) {
		id := s.land("y", nil)
		s.records = append(s.records, gateRecord{id, s.records[1].digest, "flaked"}, gateRecord{"a commit that never landed", "", "failed"})
	})
	if len(got) > 0 {
		t.Error(got)
	}
}

func TestTheBranchCheckerNamesEachBreach(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		want  invariant
		words string
		twist func(*branchStory)
	}{
		{gated, "no gate passed it", func(s *branchStory) { s.records[0].verdict = "failed" }},
		{gated, "no gate passed it", func(s *branchStory) { s.records[0].commit = "another with the same files" }},
		{gated, "with other files", func(s *branchStory) { s.records[0].digest = digestOf(filesAt(s.remote, "heddle~")) }},
		{landsOnce, "x is on the branch again", func(s *branchStory) { s.land("x", nil) }},
		{landsOnce, "y is closed, and is not on the branch", func(s *branchStory) { s.closed["y"] = "done by 2" }},
		{landsOnce, "x is on the branch, and is not closed", func(s *branchStory) { delete(s.closed, "x") }},
		{landsOnce, "names 0 beads", func(s *branchStory) { s.remote.Commit("heddle", "Stray", nil) }},
		{landsOnce, "names 2 beads", func(s *branchStory) { s.remote.Commit("heddle", "Both\n\nBead: y\nBead: z", nil) }},
		{landsOnce, "not linear", func(s *branchStory) {
			s.remote.Git("update-ref", branchRef, s.remote.Git("commit-tree", "-m", "Merge", "-p", "heddle", "-p", "main", "heddle^{tree}"))
		}},
		{landsOnce, "a person's commit", func(s *branchStory) { s.remote.Git("update-ref", branchRef, "main") }},
		{landsOnce, "was rewritten", func(s *branchStory) {
			s.remote.Git("update-ref", branchRef, "heddle~")
			s.land("x", nil)
		}},
		{landsOnce, "lacks that worker's file", func(s *branchStory) { s.closed["x"] = "done by 2" }},
		{landsOnce, "lacks that worker's file", func(s *branchStory) { s.land("y", gittest.Files{"work/y": gittest.Deleted}) }},
		{landsOnce, "changes work/x", func(s *branchStory) { s.land("y", gittest.Files{"work/x": gittest.Deleted}) }},
		{landsOnce, "changes notes", func(s *branchStory) { s.land("y", gittest.Files{"notes": "0\n"}) }},
		{onlyWhenReady, "z does not descend from that of y", func(s *branchStory) {
			s.land("z", nil)
			s.land("y", nil)
		}},
		{onlyWhenReady, "without the commit of x", func(s *branchStory) { s.land("y", gittest.Files{"work/y": fmt.Sprintln(1, s.peoples[0])}) }},
	} {
		if got := tellBranch(t, c.twist); !breaches(got, c.want, c.words) {
			t.Errorf("got %v, want a breach of invariant %d that says %q", got, c.want, c.words)
		}
	}
}

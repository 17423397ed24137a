package faults

import (
	"crypto/sha1"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

// This file judges a branch. Of what Heddle says, it takes only the list of closed beads.

// branchEvidence is all that is known of a branch.
type branchEvidence struct {
	commits []commit // along first parents, oldest first
	tips    []string // every commit that the branch has been at
	records []gateRecord
	peoples []string            // the commits that a person put on it
	closed  map[string]string   // the reason of each closed bead
	needs   map[string][]string // each bead's blockers, as its creator named them
}

type commit struct {
	gittest.Commit
	digest  string
	changed gittest.Files // since its first parent
}

// gateRecord is a line that testdata/gate.sh wrote.
type gateRecord struct {
	commit, digest string
	verdict        verdict
}

type verdict string

const passed verdict = "passed"

// digestOf is what the gate computes in a checkout of the files.
func digestOf(files gittest.Files) string {
	var lines []string
	for path, content := range files {
		for line := range strings.Lines(content) {
			lines = append(lines, "./"+path+":"+line)
		}
	}
	slices.Sort(lines)
	return fmt.Sprintf("%x", sha1.Sum([]byte(strings.Join(lines, ""))))
}

func filesAt(remote *gittest.Remote, id string) gittest.Files {
	files := gittest.Files{}
	for line := range strings.Lines(remote.Git("grep", "-e", "", id) + "\n") {
		path, text, _ := strings.Cut(strings.TrimPrefix(line, id+":"), ":")
		files[path] += text
	}
	return files
}

// readBranch returns no commits if there is no such branch. The remote must keep reflogs.
func readBranch(remote *gittest.Remote) (commits []commit, tips []string) {
	if len(remote.Refs(branchRef)) == 0 {
		return nil, nil
	}
	var before gittest.Files
	for _, entry := range slices.Backward(remote.Log(branchRef)) {
		files := filesAt(remote, entry.ID)
		changed := gittest.Files{}
		for path, content := range files {
			if before[path] != content {
				changed[path] = content
			}
		}
		for path := range before {
			if files[path] == "" {
				changed[path] = gittest.Deleted
			}
		}
		commits, before = append(commits, commit{entry, digestOf(files), changed}), files
	}
	return commits, strings.Fields(remote.Git("reflog", "show", "--format=%H", branchRef))
}

func (c commit) beads() (ids []string) {
	for line := range strings.Lines(c.Message) {
		if id, is := strings.CutPrefix(line, "Bead: "); is {
			ids = append(ids, strings.TrimSpace(id))
		}
	}
	return ids
}

type branchChecker struct {
	branchEvidence
	violations []violation
	// These give places among the commits, from 1, by commit and by bead.
	place, landedAt map[string]int
}

func (c *branchChecker) fail(i invariant, format string, args ...any) {
	c.violations = append(c.violations, violation{i, fmt.Sprintf(format, args...)})
}

// judgeBranch is for a project that is quiet: until then a bead may be on the branch, and not yet closed.
func judgeBranch(e branchEvidence) []violation {
	c := &branchChecker{branchEvidence: e, place: map[string]int{}, landedAt: map[string]int{}}
	for i, commit := range e.commits {
		c.place[commit.ID] = i + 1
		if len(commit.Parents) > 1 {
			c.fail(landsOnce, "%.8s is a merge, so the history is not linear", commit.ID)
		}
		if i > 0 && !slices.Contains(e.peoples, commit.ID) { // The first is the one that the remote began with.
			c.checkGate(commit)
			c.checkLanding(commit)
		}
	}
	for _, id := range e.peoples {
		if c.place[id] == 0 {
			c.fail(landsOnce, "a person's commit %.8s is no longer on the branch", id)
		}
	}
	for _, id := range e.tips {
		if c.place[id] == 0 {
			c.fail(landsOnce, "the branch was at %.8s, and was rewritten", id)
		}
	}
	for id := range e.closed {
		if c.landedAt[id] == 0 {
			c.fail(landsOnce, "%s is closed, and is not on the branch", id)
		}
	}
	return c.violations
}

func (c *branchChecker) checkGate(commit commit) {
	switch {
	case slices.Contains(c.records, gateRecord{commit.ID, commit.digest, passed}):
	case slices.ContainsFunc(c.records, func(r gateRecord) bool { return r.commit == commit.ID && r.verdict == passed }):
		c.fail(gated, "the gate passed %.8s with other files than it has", commit.ID)
	default:
		c.fail(gated, "%.8s is on the branch, and no gate passed it", commit.ID)
	}
}

func (c *branchChecker) checkLanding(commit commit) {
	beads := commit.beads()
	if len(beads) != 1 {
		c.fail(landsOnce, "%.8s is no person's, and names %d beads", commit.ID, len(beads))
		return
	}
	id := beads[0]
	if c.landedAt[id] != 0 {
		c.fail(landsOnce, "%s is on the branch again, as %.8s", id, commit.ID)
		return
	}
	c.landedAt[id] = c.place[commit.ID]

	// The last line of a bead's file has the peer that wrote it, and the commit that that peer started from.
	lines := strings.Split(strings.TrimSpace(commit.changed["work/"+id]), "\n")
	peer, base, _ := strings.Cut(lines[len(lines)-1], " ")
	if reason, closed := c.closed[id]; !closed {
		c.fail(landsOnce, "%s is on the branch, and is not closed", id)
	} else if reason != "done by "+peer {
		c.fail(landsOnce, "%s was %s, and %.8s lacks that worker's file", id, reason, commit.ID)
	}
	for path := range commit.changed {
		if path != "work/"+id && path != "contested" && !strings.HasSuffix(path, "."+id) {
			c.fail(landsOnce, "%.8s, of %s, changes %s, which no worker of that bead left", commit.ID, id, path)
		}
	}
	for _, need := range c.needs[id] {
		if c.landedAt[need] == 0 {
			c.fail(onlyWhenReady, "the commit of %s does not descend from that of %s, which it needs", id, need)
		} else if c.place[base] < c.landedAt[need] {
			c.fail(onlyWhenReady, "the worker of %s began at %.8s, without the commit of %s, which it needs", id, base, need)
		}
	}
}

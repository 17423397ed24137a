// Package gitsim is a git remote in memory, for tests of the merge queue that must choose the order of events.
// It carries out git tasks as agentd does. Files merge whole: two different edits of one file conflict.
package gitsim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/landing"
)

// Files are a tree's contents, by path.
type Files map[string]string

// Commit is one commit.
type Commit struct {
	ID, Parent, Merges, Message string
	Files                       Files
}

// Remote has the branch main, which is its HEAD, and the branch that changes land on.
type Remote struct {
	Head string
	// Branch is "" until it is made.
	Branch string
	Refs   map[string]string
	// Unreachable, while it is set, is the error of every task. Refusal is the answer to every push of the branch.
	Unreachable, Refusal string

	commits map[string]*Commit
}

// New makes a remote whose first commit has the files.
func New(files Files) *Remote {
	r := &Remote{Refs: map[string]string{}, commits: map[string]*Commit{}}
	r.Head = r.Edit("", files, "first")
	return r
}

// Get returns a commit.
func (r *Remote) Get(id string) *Commit { return r.commits[id] }

// Edit makes a commit on the parent, which no ref names yet.
func (r *Remote) Edit(parent string, edits Files, message string) string {
	c := &Commit{ID: fmt.Sprintf("%08x%032x", len(r.commits)+1, 0), Parent: parent, Message: message, Files: Files{}}
	if parent != "" {
		maps.Copy(c.Files, r.commits[parent].Files)
	}
	maps.Copy(c.Files, edits)
	r.commits[c.ID] = c
	return c.ID
}

// Log lists the branch's commits along their first parents, oldest first.
func (r *Remote) Log() (log []*Commit) {
	for id := r.Branch; id != ""; id = r.commits[id].Parent {
		log = append(log, r.commits[id])
	}
	slices.Reverse(log)
	return log
}

func (r *Remote) ancestors(ids ...string) map[string]bool {
	found := map[string]bool{}
	for ; len(ids) > 0; ids = ids[1:] {
		if c := r.commits[ids[0]]; c != nil && !found[c.ID] {
			found[c.ID] = true
			ids = append(ids, c.Parent, c.Merges)
		}
	}
	return found
}

func (r *Remote) countMissing(of, from string) (n int) {
	has := r.ancestors(from)
	for id := range r.ancestors(of) {
		if !has[id] {
			n++
		}
	}
	return n
}

// Tip is the commit that a checkout starts from.
func (r *Remote) Tip(remote landing.Remote) string {
	if r.Branch == "" || remote.FollowsHead && r.ancestors(r.Head)[r.Branch] {
		return r.Head
	}
	return r.Branch
}

// Apply gives the edits that the work makes to a commit, and the files that conflict.
func (r *Remote) Apply(w landing.Work, onto string) (edits Files, conflicts []string) {
	theirs, base := w.Commit, w.Base
	if theirs == "" {
		shared := r.ancestors(onto)
		for theirs, base = w.Merges, w.Merges; !shared[base]; {
			base = r.commits[base].Parent
		}
	}
	edits = Files{}
	for _, name := range slices.Sorted(maps.Keys(r.commits[theirs].Files)) {
		was, ours, is := r.commits[base].Files[name], r.commits[onto].Files[name], r.commits[theirs].Files[name]
		switch {
		case is == was || is == ours:
		case ours == was:
			edits[name] = is
		default:
			conflicts = append(conflicts, name)
		}
	}
	return edits, conflicts
}

// Run carries out a git task.
func (r *Remote) Run(in landing.Instructions) (report landing.Report) {
	if r.Unreachable != "" {
		return landing.Report{Error: r.Unreachable}
	}
	for _, work := range in.Publish {
		r.Refs[work.Ref], report.Published = work.Commit, append(report.Published, work.Ref)
	}
	existed := r.Branch != ""
	switch tip := r.Tip(in.Remote); {
	case in.Advance != nil && in.Advance.From == tip && r.Refusal != "":
		report.Refusal = r.Refusal
	case in.Advance != nil && in.Advance.From == tip:
		r.Branch = in.Advance.To.Commit
	case in.FastForward && existed && r.Refusal == "":
		r.Branch = tip
	}
	report.Seen = r.see(in)
	report.Seen.Created = !existed && r.Branch != ""
	r.build(in, &report)
	for _, ref := range in.Delete {
		delete(r.Refs, ref)
	}
	report.Deleted = in.Delete
	return report
}

func (r *Remote) see(in landing.Instructions) *landing.Seen {
	seen := &landing.Seen{Tip: r.Tip(in.Remote), Exists: r.Branch != "", Head: "main", HeadCommit: r.Head}
	if seen.Exists {
		seen.Ahead, seen.Behind = r.countMissing(r.Branch, r.Head), r.countMissing(r.Head, r.Branch)
	}
	onBranch := r.ancestors(r.Branch)
	if in.LastLanded != "" && !r.ancestors(seen.Tip)[in.LastLanded] {
		edits, conflicts := r.Apply(landing.Work{Merges: in.LastLanded}, seen.Tip)
		seen.Dropped = len(edits)+len(conflicts) > 0
	}
	seen.Contains = slices.DeleteFunc(slices.Clone(in.Ask), func(id string) bool { return !onBranch[id] })
	return seen
}

func (r *Remote) build(in landing.Instructions, report *landing.Report) {
	parent := report.Seen.Tip
	if in.Onto != nil {
		parent = in.Onto.Commit
	}
	for _, b := range in.Builds {
		if b.Work.Commit != "" && r.Refs[b.Work.Ref] != b.Work.Commit {
			report.Missing = append(report.Missing, b.Work.Ref)
			continue
		}
		built := landing.Built{Change: b.Change, Parent: parent}
		edits, conflicts := r.Apply(b.Work, parent)
		if built.Conflicts = conflicts; len(conflicts) == 0 {
			parent = r.Edit(parent, edits, b.Message)
			r.commits[parent].Merges = b.Work.Merges
			built.Commit, r.Refs[b.Ref] = parent, parent
		}
		report.Builds = append(report.Builds, built)
	}
}

package landing

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

var trailer = regexp.MustCompile(`(?m)^Bead: (.*)$`)

// tip is the branch's commit, or "" if the remote has no such branch.
func (p *project) tip() string { return p.remote.Refs("refs/heads/")["refs/heads/"+branch] }

// awaitLanded waits until the beads have closed, and then is wantOnBranch.
func (p *project) awaitLanded(ids ...string) {
	p.t.Helper()
	for _, id := range ids {
		p.awaitStatus(id, "closed")
	}
	p.wantOnBranch(ids...)
}

// wantOnBranch checks that the branch has one commit for each of the beads, in order, and none for any other.
// Each must have passed the gate as it is.
func (p *project) wantOnBranch(ids ...string) {
	p.t.Helper()
	var found []string
	if p.tip() != "" {
		for _, commit := range slices.Backward(p.remote.Log(branch)) {
			for _, match := range trailer.FindAllStringSubmatch(commit.Message, -1) {
				found = append(found, match[1])
				p.wantLinearAndTested(commit)
			}
		}
	}
	if !slices.Equal(found, ids) {
		p.t.Fatalf("the branch has the beads %q, want %q", found, ids)
	}
}

func (p *project) wantLinearAndTested(commit gittest.Commit) {
	p.t.Helper()
	if len(commit.Parents) != 1 && !strings.HasPrefix(commit.Message, "Merge main into "+branch+"\n") {
		p.t.Errorf("the branch has a merge that nobody asked for: %+v", commit)
	}
	if p.settings.Repository.Gate == "none" {
		return
	}
	files := slices.Sorted(slices.Values(p.remote.Paths(commit.ID)))
	passed := func(g gate) bool {
		return g.commit == commit.ID && g.verdict() == "passed" && slices.Equal(g.files, files)
	}
	if !slices.ContainsFunc(p.gates(), passed) {
		p.t.Errorf("no gate passed %+v with the files %q", commit, files)
	}
}

// wantFiles checks which files the branch has, besides those that every remote starts with.
func (p *project) wantFiles(paths ...string) {
	p.t.Helper()
	want := slices.Sorted(slices.Values(append(paths, "README.md", "test.sh")))
	wantList(p.t, "the branch's files", p.remote.Paths(branch), want...)
}

// savedVersions lists what a file holds in each piece of work that the remote keeps, sorted.
func (p *project) savedVersions(path string) (versions []string) {
	for _, commit := range p.remote.Refs("refs/heddle/work/") {
		if slices.Contains(p.remote.Paths(commit), path) {
			versions = append(versions, strings.TrimSpace(p.remote.File(commit, path)))
		}
	}
	slices.Sort(versions)
	return versions
}

// awaitPruned waits until the remote has none of Heddle's own refs.
func (p *project) awaitPruned() {
	p.t.Helper()
	testkit.Eventually(p.t, func() error {
		if refs := p.remote.Refs("refs/heddle/"); len(refs) > 0 {
			return fmt.Errorf("the remote still has %v", refs)
		}
		return nil
	})
}

// wantNowhereOnRemote searches every object, whether or not a ref leads to it.
func (p *project) wantNowhereOnRemote(text string) {
	p.t.Helper()
	if strings.Contains(p.remote.Git("cat-file", "--batch-all-objects", "--batch"), text) {
		p.t.Errorf("the remote has an object with %q", text)
	}
}

// onPush installs a pre-receive or post-receive hook that runs the script for each push of the branch, with $old and $new.
func (p *project) onPush(hook, script string) {
	p.remote.Hook(hook, fmt.Sprintf("while read -r old new ref; do if [ $ref = refs/heads/%s ]; then\n%s\nfi; done", branch, script))
}

// holdPush makes each push of the branch wait in the hook, until releasePush or the end of the test.
func (p *project) holdPush(hook string) {
	p.onPush(hook, fmt.Sprintf(`r='%s'; : >"$r/pushing"
		until [ -e "$r/push.sh" ]; do [ -d "$r" ] || exit 1; sleep 0.05; done
		sh "$r/push.sh"; rm "$r/push.sh"`, p.records))
}

// awaitPush waits until another push is being held.
func (p *project) awaitPush() {
	p.t.Helper()
	awaitFile(p.t, p.record("pushing"))
	remove(p.t, p.record("pushing"))
}

// releasePush lets one push go on, after its hook has run the script.
func (p *project) releasePush(script string) { write(p.t, p.record("push.sh"), script) }

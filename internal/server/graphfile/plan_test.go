package graphfile_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func (p *tracker) apply(drafts ...string) *controllertest.Reply {
	return p.Post(p.root+"/apply", `{"beads": [`+strings.Join(drafts, ",")+`]}`)
}

// diamonds is 200 beads in layers of four, each waiting on the whole layer before: 784 edges.
func diamonds(firstWaitsOn string) (drafts []string) {
	for i := 199; i >= 4; i-- {
		before := i/4*4 - 4
		drafts = append(drafts, draft(fmt.Sprintf(`n%d "dependsOn": ["n%d", "n%d", "n%d", "n%d"]`, i, before, before+1, before+2, before+3)))
	}
	return append(drafts, draft("n3"), draft("n2"), draft("n1"), draft(`n0 "dependsOn": [`+firstWaitsOn+`]`))
}

func TestAPlanOfDiamondsIsStoredWholeOrNotAtAll(t *testing.T) {
	p := start(t)
	p.apply(diamonds(`"n199"`)...).Refused(http.StatusConflict, "cycle", "beads.199.dependsOn.0", "n0 → n199 → ")
	p.Get(p.root+"/stats").Has("total", 0)
	p.apply(diamonds("")...).Has("created.#", 200)
	p.wantReady("n0", "n1", "n2", "n3")
}

func TestAPlanAppliedAgainChangesOnlyWhatItChanged(t *testing.T) {
	p := start(t)
	first := []string{`{"title": "Design it"}`, `{"id": "build", "title": "Build it", "labels": ["x"], "dependsOn": ["design  IT"]}`}
	design := p.apply(first...).Has("created.#", 2).Get("created.0").String()
	p.Post(p.bead(design)+"/close", nil).OK()
	p.Patch(p.bead("build"), `{"priority": 0, "addLabels": ["theirs"]}`).OK()
	before := p.export()
	p.apply(first...).Has("created", []string{}, "updated", []string{}, "unchanged", 2)
	wantSet(t, "the export", before, p.export())

	p.apply(first[0], `{"id": "build", "title": "Build it well", "labels": ["y"]}`).Has("updated", []string{"build"})
	p.Get(p.bead("build")).Has("title", "Build it well", "priority", 0, "labels", []string{"theirs", "y"}, "dependencies", []string{})
	p.Get(p.bead(design)).Has("status", "closed")

	p.Delete(p.bead("build")).OK()
	p.apply(first...).Has("created", []string{}, "warnings", []string{"build was deleted, and a plan brings no bead back: give its entry another id to have it run"})
}

func TestAPlanWarnsOfBeadsThatCouldNeverBeDispatched(t *testing.T) {
	p := start(t)
	p.Put(p.root, `{"workers": {"other": {"command": ["work"]}}}`).OK()
	warnings := p.apply(draft(`epic "type": "epic"`), draft(`fine "parent": "epic", "labels": ["worker:other"]`), draft(`idea "type": "feature"`),
		draft(`core "labels": ["refactor-core"]`), draft(`far "dependsOn": ["external:x"]`), draft("plain")).OK().Strings("warnings")
	for i, want := range []string{"idea is of type feature", "core has the label refactor-core", "far depends on external:x", `plain is not dispatched: there is no worker "default"`} {
		if len(warnings) != 4 || !strings.HasPrefix(warnings[i], want) {
			t.Fatalf("want a warning that %s, got %q", want, warnings)
		}
	}
}

func TestARefusedPlanStoresNeitherSettingsNorFileNorBeads(t *testing.T) {
	p := start(t)
	plan := `{"settings": {"workers": {"default": {"command": ["work"]}}}, "issues": "{\"id\": \"old\", \"title\": \"t\"}", "beads": [%s]}`
	for bad, cause := range map[string]string{
		draft(`a "labels": ["worker:nobody"]`):  `beads.0.labels: there is no worker "nobody"`,
		draft(`a "dependsOn": ["old", "typo"]`): `beads.0.dependsOn.1: there is no bead "typo"`,
		draft("a") + "," + draft("a"):           "beads.1.id: the plan has another bead with this id",
	} {
		if detail := p.Post("/projects/new/apply", fmt.Sprintf(plan, bad)).Get("detail").String(); !strings.HasPrefix(detail, cause) {
			t.Errorf("want %s, got %s", cause, detail)
		}
		p.Get("/projects/new").Is(http.StatusNotFound)
	}
}

func TestAFreshPlanStartsTheProjectOver(t *testing.T) {
	p := start(t, "old", "again")
	p.Post(p.bead("again")+"/close", nil).OK()
	p.Post(p.root+"/apply", `{"fresh": true, "beads": [`+draft("again")+`]}`).Has("created", []string{"again"})
	p.wantReady("again")
}

// applyFile applies the drafts as a file does.
func (p *tracker) applyFile(path string, drafts ...string) *controllertest.Reply {
	return p.Post(p.root+"/apply", fmt.Sprintf(`{"source": "host:%s", "beads": [%s]}`, path, strings.Join(drafts, ","))).OK()
}

func TestAnEntryFollowsItsBeadToANewID(t *testing.T) {
	a := start(t)
	a.Post(a.root+"/beads", `{"id": "zed", "title": "An old chore"}`).OK()
	a.Post(a.bead("zed")+"/close", nil).OK()
	b, plan := open(t, a.Cluster, "b"), []string{draft("zed"), draft(`after "dependsOn": ["zed"]`)}
	b.applyFile("/b/heddle.yaml", plan...)
	renamed := b.load(a.export()...).Get("renamed.0.to").String()
	exchange(a, b)
	for _, p := range []*tracker{a, b} {
		p.applyFile(p.root+"/heddle.yaml", plan...).Has("unchanged", 2, "warnings", []string{})
		p.wantReady(renamed)
		p.Get(p.bead("zed")).Has("title", "An old chore")
	}
}

func TestOneEntryGivesOneBeadOnAnyControllerAndTwoWithOneIDGiveTwo(t *testing.T) {
	a := start(t)
	b := open(t, a.Cluster, "b")
	same := func(version string) string { return draft(`same "notes": "` + version + `"`) }
	a.applyFile("/a/heddle.yaml", same("second"), `{"id": "t2", "title": "Alice's"}`)
	a.Post(a.bead("t2")+"/close", nil).OK()
	a.create(`fix "description": "unit tests"`).OK()
	bobs := []string{`{"id": "t2", "title": "Bob's"}`, draft(`w "dependsOn": ["t2"]`)}
	b.applyFile("/b/heddle.yaml", append(bobs, same("first"))...)
	b.create(`fix "description": "browser tests"`).OK()
	renamed := b.load(a.export()...).Has("renamed.#.from", []string{"fix", "t2"}).Get("renamed.1.to").String()
	b.applyFile("/b/heddle.yaml", append(bobs, same("second"))...).Has("changes.#.reason", []string{"notes"})
	exchange(a, b)
	a.Get(a.bead("same")).Has("notes", "second")
	a.Get(a.bead("t2")).Has("title", "Alice's")
	a.Get(a.bead("w")).Has("blockedBy", []string{renamed})
}

func TestAnEntryThatLeftThePlanBeforeANewControllerSawItIsWithdrawn(t *testing.T) {
	a := start(t)
	a.applyFile("/a/heddle.yaml", draft("kept"), draft("dropped"), draft("moved"), draft("put-off"))
	a.applyFile("/a/other.yaml", draft("moved"))
	a.Patch(a.bead("put-off"), `{"status": "deferred"}`).OK()
	b := a.twin("b")
	b.applyFile("/b/heddle.yaml", draft("kept")).Has("withdrawn", []string{"dropped", "moved"})
	b.applyFile("/b/other.yaml", draft("moved")).Has("restored", []string{"moved"})
	b.Post(b.bead("dropped")+"/reopen", nil).OK()
	b.applyFile("/b/heddle.yaml", draft("kept"), draft("put-off"))
	b.wantReady("kept", "moved", "dropped")

	// On the controller where it was applied, another copy of the file only warns. The folder itself withdraws it, even after a move.
	if warning := a.applyFile("/c/heddle.yaml", draft("kept")).Get("warnings.0").String(); !strings.Contains(warning, "planned dropped") {
		t.Errorf("it warns: %s", warning)
	}
	a.Put(a.root+"/folder", `{"folder": {"host": "host", "path": "/a"}}`).OK()
	a.Put(a.root+"/folder", `{"folder": {"host": "host", "path": "/elsewhere"}, "replace": true}`).OK()
	a.applyFile("/elsewhere/heddle.yaml", draft("kept")).Has("withdrawn", []string{"dropped"})
}

func TestAFreshPlanNamesWhatPeopleAddedAndNothingThatARunOrTheFolderBrings(t *testing.T) {
	p := start(t, "extra")
	const plan = `{"settings": {"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true}}, "beads": [%s, %s, {"id": "c", "title": "C", "type": "feature"}], %s}`
	p.Patch(p.bead("extra"), `{"assignee": "ann"}`).OK()
	p.Post(p.root+"/apply", fmt.Sprintf(plan, draft(`a "description": "one"`), draft(`b "assignee": "ann"`), `"fresh": false`)).OK()
	worker := p.As(p.Agent("host", 1).Begin("a").Spec.Token)
	worker.Patch(p.bead("a"), `{"notes": "by its worker"}`).OK()
	worker.Post(p.bead("a")+"/comments", `{"text": "by its worker"}`).OK()
	p.Patch(p.bead("b"), `{"notes": "hours of notes", "status": "deferred"}`).OK()
	p.Delete(p.bead("c")).OK()
	p.Post(p.root+"/apply", fmt.Sprintf(plan, draft(`a "description": "two"`), draft("b"), `"fresh": true, "dryRun": true`)).
		Has("lost.#.id", []string{"b", "b", "c", "extra"}, "lost.#.reason", []string{"an edit of notes", "its status, deferred", "its deletion", "the bead"})
}

func TestAnEntryWithNoIDFindsItsBeadWhateverThePrefix(t *testing.T) {
	a := start(t)
	plan := []string{draft("db-schema"), draft("db-index"), `{"title": "Known by its title"}`}
	a.applyFile("/a/heddle.yaml", plan...)
	a.load(a.export()...).OK()
	a.Get(a.root).Has("prefix", "p")
	b := a.twin("b")
	b.Get(b.root).Has("prefix", "db")
	b.applyFile("/b/heddle.yaml", plan...).Has("created", []string{}, "unchanged", 3)
}

package graph_test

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
	p.apply(first...).Has("created", []string{}, "warnings", []string{"build was deleted, and a plan brings no bead back"})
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

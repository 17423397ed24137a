package graphfile_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/internal/testkit"
)

// twin gives another project with the same beads. Projects share nothing, so it stands for a clone with a controller of its own.
func (p *tracker) twin(name string) *tracker {
	other := open(p.t, p.Cluster, name)
	other.load(p.export()...).OK()
	return other
}

func (p *tracker) lineOfX() string {
	lines := p.export()
	return lines[slices.IndexFunc(lines, func(l string) bool { return gjson.Get(l, "id").String() == "x" })]
}

// edited is a line as a person or bd changes it: with a new time, and with no new stamp. A null removes its field.
func edited(line, changes string) string {
	fields := map[string]json.RawMessage{}
	for _, object := range []string{line, fmt.Sprintf(`{"updated_at": %q}`, time.Now().Format(time.RFC3339Nano)), "{" + changes + "}"} {
		if err := json.Unmarshal([]byte(object), &fields); err != nil {
			panic(err)
		}
	}
	for name, value := range fields {
		if string(value) == "null" {
			delete(fields, name)
		}
	}
	return string(testkit.Must(json.Marshal(fields)))
}

// exchange has each take in the other's lines beside its own, as after a union merge, and wants them to agree.
func exchange(a, b *tracker) {
	a.t.Helper()
	merged := slices.Concat(a.export(), b.export())
	a.load(merged...).OK()
	b.load(merged...).OK()
	b.load(a.export()...).Has("created", 0, "updated", 0, "skipped", 0)
	wantSet(a.t, "the exports", a.export(), b.export())
}

const bdLine = `{"id":"x","title":"X","status":"open","priority":2,"labels":["old"],"created_at":"2020-01-01T00:00:00Z","updated_at":"2020-01-02T00:00:00Z"}`

// origins are the ways in which a bead comes to a project: its first line has stamps, or has none.
var origins = map[string]func(p *tracker){
	"created":  func(p *tracker) { p.create(`x "labels": ["old"]`).OK() },
	"imported": func(p *tracker) { p.load(bdLine).OK() },
}

func forEachOrigin(t *testing.T, test func(p *tracker)) {
	t.Helper()
	c := start(t).Cluster
	for name, origin := range origins {
		t.Run(name, func(t *testing.T) {
			p := open(t, c, name)
			origin(p)
			test(p)
		})
	}
}

func TestACommentElsewhereUndoesNoClose(t *testing.T) {
	forEachOrigin(t, func(a *tracker) {
		b := a.twin(a.t.Name()[len(a.t.Name())-7:] + "2")
		a.Post(a.bead("x")+"/comments", `{"text": "from a"}`).OK()
		a.Post(a.bead("x")+"/close", `{"reason": "done"}`).OK()
		b.Post(b.bead("x")+"/comments", `{"text": "from b"}`).OK()
		b.Patch(b.bead("x"), `{"addLabels": ["new"], "removeLabels": ["old"], "claim": {}}`).OK()
		exchange(a, b)
		for _, p := range []*tracker{a, b} {
			p.Get(p.bead("x")).Has("status", "closed", "closeReason", "done", "labels", []string{"new"})
			p.Get(p.bead("x")+"/comments").Has("items.#.text", []string{"from a", "from b"})
		}

		b.Post(b.bead("x")+"/reopen", nil).OK()
		a.Patch(a.bead("x"), `{"priority": 0}`).OK()
		exchange(a, b)
		a.Get(a.bead("x")).Has("status", "open", "priority", 0)
	})
}

func TestAnEditOfAStaleLineChangesOnlyWhatItEdited(t *testing.T) {
	forEachOrigin(t, func(p *tracker) {
		stale := p.lineOfX()
		p.Put(p.root, `{"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true}}`).OK()
		p.Patch(p.bead("x"), `{"notes": "mind the gap"}`).OK()
		p.Post(p.bead("x")+"/comments", `{"text": "seen"}`).OK()
		agent := p.Agent(p.root[len("/projects/"):], 1)
		agent.Sync(agent.Begin("x").Result(`{"output": {"n": 1767020000123456789}}`))
		p.Await(p.bead("x"), "status", "closed")
		p.Put("/agents/"+agent.ID+"/enabled", `{"enabled": false}`).OK()

		for priority, line := range []string{stale, edited(stale, `"metadata": null`)} {
			p.load(edited(line, fmt.Sprintf(`"priority": %d`, priority))).Has("updated", 1)
			got := p.Get(p.bead("x")).Has("status", "closed", "priority", priority, "notes", "mind the gap", "commentCount", 1)
			if output := got.Get("output.n").Raw; output != "1767020000123456789" {
				p.t.Errorf("the output is %s", output)
			}
		}
	})
}

func TestAReopeningOrARemovalByHandCounts(t *testing.T) {
	forEachOrigin(t, func(a *tracker) {
		a.create("other").OK()
		a.link("x", "other", "related").OK()
		a.Post(a.bead("x")+"/comments", `{"text": "regretted"}`).OK()
		a.Post(a.bead("x")+"/close", nil).OK()
		b := a.twin(a.t.Name()[len(a.t.Name())-7:] + "2")
		b.Patch(b.bead("x"), `{"notes": "meanwhile"}`).OK()
		a.load(edited(a.lineOfX(), `"status": "open", "closed_at": null, "labels": null, "comments": null, "dependencies": null`)).OK()
		exchange(a, b)
		b.Get(b.bead("x")).Has("status", "open", "labels", []string{}, "commentCount", 0, "dependencies", []string{}, "notes", "meanwhile")
		if history := b.Get("/events?project=" + b.root[len("/projects/"):] + "&bead=x").Body; !strings.Contains(history, "regretted") {
			a.t.Errorf("the history lacks the comment: %s", history)
		}
	})
}

func TestWhereBothChangedAFieldTheLaterWinsAndTheOtherIsKeptInTheHistory(t *testing.T) {
	a := start(t, "x", "p1", "p2")
	b := a.twin("b")
	long := strings.Repeat("é", 3000)
	a.Patch(a.bead("x"), map[string]any{"description": long, "parent": "p1", "setMetadata": map[string]int{"a": 1}}).OK()
	b.Patch(b.bead("x"), `{"description": "later", "parent": "p2", "setMetadata": {"b": 2}}`).OK()
	earlier := a.export()
	for _, c := range []struct {
		name  string
		p     *tracker
		lines []string
	}{{"p", a, b.export()}, {"b", b, earlier}} {
		reasons := strings.Join(c.p.load(c.lines...).Has("conflicts.#.id", []string{"x", "x"}).Strings("conflicts.#.reason"), "\n")
		if !strings.Contains(reasons, `description: kept "later"`) || !strings.Contains(reasons, `parent: kept "p2" over "p1"`) {
			t.Errorf("the conflicts are:\n%s", reasons)
		}
		c.p.Get(c.p.bead("x")).Has("description", "later", "dependencies.#.id", []string{"p2"}, "metadata.a", 1, "metadata.b", 2)
		c.p.Get("/events?project="+c.name+"&bead=x").Has(`items.#(kind=="bead.conflict").replaced.description`, long)
		if again := c.p.load(c.lines...).OK(); again.Get("conflicts").Exists() {
			t.Errorf("it is reported again: %s", again.Body)
		}
	}
	exchange(a, b)
}

func TestEditsMadeWithBdAreComparedWithTheStoredHistory(t *testing.T) {
	p := start(t)
	p.load(bdLine).OK()
	first, second := edited(bdLine, `"status": "closed", "closed_at": "2021-01-01T00:00:00Z", "mine": 1`), edited(bdLine, `"priority": 0, "labels": []`)
	p.load(second, first).Has("updated", 1)
	p.Get(p.bead("x")).Has("status", "closed", "priority", 0, "labels", []string{})
	if line := p.lineOfX(); gjson.Get(line, "mine").Int() != 1 {
		t.Errorf("the line is %s", line)
	}

	// One edit after another needs no stamps, so each line comes back as it is.
	q, line := open(t, p.Cluster, "q"), bdLine
	q.load(line).OK()
	for _, change := range []string{`"status": "closed", "notes": "n"`, `"status": "open", "priority": 1`, `"priority": 2`, `"labels": ["new"]`, `"labels": ["new", "old"]`} {
		line = edited(line, change)
		q.load(line).Has("updated", 1)
		wantSet(t, "the export", []string{line + "\n"}, q.export())
	}
	q.load(bdLine).Has("skipped", 1)

	// A reopening with a comment looks just like a comment on the line from before the close.
	q.load(edited(line, `"status": "closed"`)).Has("updated", 1)
	doubt := q.load(edited(line, `"comments": [{"text": "again"}]`)).Has("conflicts.#", 1).Get("conflicts.0.reason").String()
	q.Get(q.bead("x")).Has("status", "closed", "commentCount", 1)
	if !strings.HasPrefix(doubt, `its line seems out of date in status: kept "closed" over "open"`) {
		t.Errorf("it says: %s", doubt)
	}
}

func TestOneChangeToTheLineThatWasLastImportedIsAnEdit(t *testing.T) {
	p := start(t)
	closed := edited(bdLine, `"status": "closed", "closed_at": "2021-01-01T00:00:00Z"`)
	reopened := edited(closed, `"status": "open", "closed_at": null`)
	for i, lines := range [][]string{
		{closed, reopened}, // git keeps both when the other side has changed the next line.
		{edited(reopened, `"updated_at": `+gjson.Get(closed, "updated_at").Raw)},
	} {
		q := open(t, p.Cluster, fmt.Sprint("q", i))
		q.load(closed).OK()
		q.load(lines...).Has("updated", 1)
		q.wantReady("x")
	}
}

func TestAnEditByHandMayUndoAnEarlierOneThatIsNotYetSynced(t *testing.T) {
	p := start(t, `x "labels": ["no-dispatch"]`)
	original := p.lineOfX()
	first := edited(original, `"labels": null, "priority": 0, "status": "closed"`)
	second := edited(first, `"labels": ["no-dispatch"], "status": "open"`)
	for _, line := range []string{first, second} {
		p.load(line).Has("updated", 1)
	}
	p.Get(p.bead("x")).Has("labels", []string{"no-dispatch"}, "status", "open", "priority", 0)
	p.load(original).Has("skipped", 1)

	original = p.lineOfX()
	p.load(edited(original, `"priority": 4`)).OK()
	p.load(edited(original, `"priority": 0`)).OK()
	p.Get(p.bead("x")).Has("priority", 0)

	// What Heddle has done is not undone by a line that was only touched.
	original = p.lineOfX()
	p.Post(p.bead("x")+"/close", `{"reason": "done"}`).OK()
	p.load(edited(original, `"notes": null`)).Has("skipped", 1)
	p.load(edited(p.lineOfX(), `"status": "open"`)).OK()
	if got := p.Get(p.bead("x")).Has("status", "open"); got.Get("closeReason").Exists() || got.Get("closedAt").Exists() {
		t.Errorf("it is %s", got.Body)
	}
}

func TestNoEditOfALineGivesAnApproval(t *testing.T) {
	a := start(t)
	a.load(`{"id":"x","title":"X","status":"blocked","updated_at":"2020-01-01T00:00:00Z",` +
		`"metadata":{"heddle":{"hold":{"kind":"approval","reason":"filed by a worker"},"stamps":{}}}}`).OK()
	edit := edited(regexp.MustCompile(`"hold":\{[^}]*\},`).ReplaceAllString(a.lineOfX(), ""), `"status": "open"`)
	a.load(edit).OK()
	a.Get(a.bead("x")).Has("status", "open", "hold.kind", "approval")

	// A controller that has seen only the edit cannot know of the hold, and gets it back.
	b := open(t, a.Cluster, "b")
	b.load(edit).OK()
	exchange(a, b)
	b.Get(b.bead("x")).Has("hold.kind", "approval")
	b.Post(b.bead("x")+"/approve", nil).OK()
	exchange(a, b)
	a.Get(a.root+"/ready?dispatchable=true").Has("items.#.id", []string{"x"})
}

func TestALineWhoseStampsWereRemovedIsStillCompared(t *testing.T) {
	p := start(t, `x "priority": 0`)
	p.Patch(p.bead("x"), `{"priority": 1}`).OK()
	line := p.lineOfX()
	p.load(edited(line, `"metadata": null, "priority": 0, "updated_at": `+gjson.Get(line, "updated_at").Raw)).Has("updated", 1)
	p.load(edited(p.lineOfX(), `"metadata": null, "priority": 1`)).Has("conflicts.#", 1)
	p.Get(p.bead("x")).Has("priority", 0)
}

func TestAFieldThatBdDropsIsKeptUntilANullClearsIt(t *testing.T) {
	p := start(t)
	p.load(edited(bdLine, `"points": 5, "pinned": true`)).OK()
	for _, change := range []string{`"notes": "with no stamps"`, `"notes": "with stamps", "pinned": null`} {
		p.load(edited(p.lineOfX(), `"points": null, `+change)).Has("updated", 1)
		if line := p.lineOfX(); gjson.Get(line, "points").Int() != 5 {
			t.Fatalf("the line is %s", line)
		}
	}
	p.wantReady("x")
	p.load(strings.Replace(p.lineOfX(), `"points":5`, `"points":null`, 1)).Has("updated", 1)
}

func TestTheSideWhoseEditsADeletionTakesIsTold(t *testing.T) {
	a := start(t, "x", "untouched")
	b := a.twin("b")
	a.Delete(a.bead("x")).OK()
	a.Delete(a.bead("untouched")).OK()
	b.Post(b.bead("x")+"/comments", `{"text": "mine"}`).OK()
	b.load(a.export()...).Has("updated", 2, "conflicts.#.id", []string{"x"})
	if line := b.lineOfX(); gjson.Get(line, "comments.0.text").String() != "mine" || gjson.Get(line, "status").String() != "tombstone" {
		t.Errorf("the line is %s", line)
	}
}

func TestWithNoCommonBaseMoreIsKept(t *testing.T) {
	p := start(t)
	earlier := edited(bdLine, `"status": "closed", "notes": "n", "labels": ["a"], "comments": [{"text": "one"}], "title": "Earlier"`)
	later := edited(bdLine, `"labels": ["b"], "comments": [{"text": "two"}], "title": "Later"`)
	for i, imports := range [][][]string{{{earlier, later}}, {{later, earlier}}, {{earlier}, {later, earlier}}, {{later}, {earlier, later}}, {{earlier}, {later}}} {
		q := open(t, p.Cluster, fmt.Sprint("q", i))
		for _, lines := range imports {
			q.load(lines...).OK()
		}
		got := q.Get(q.bead("x")).Has("status", "closed", "notes", "n", "commentCount", 2, "title", "Later")
		wantSet(t, "the labels", []string{"a", "b"}, got.Strings("labels"))
	}
}

func TestALineThatHasBeenThroughBdHasNotChanged(t *testing.T) {
	p := start(t, "other", `x "dependsOn": ["other"], "dueAt": "2031-01-01T00:00:00.7Z", "metadata": {"b": 1, "a": [1.0]}`)
	p.Post(p.bead("x")+"/comments", `{"text": "seen"}`).OK()
	p.Post(p.bead("x")+"/close", `{"force": true}`).OK()
	// bd rounds the times in its columns, orders the metadata's keys, and gives each edge empty metadata.
	line := regexp.MustCompile(`_at":"\d{4}-[^"]+`).ReplaceAllStringFunc(p.lineOfX(), func(field string) string {
		return `_at":"` + testkit.Must(time.Parse(time.RFC3339, field[len(`_at":"`):])).Round(time.Second).Format(time.RFC3339)
	})
	line = strings.Replace(line, `"type":"blocks"`, `"type":"blocks","metadata":"{}"`, 1)
	var fields map[string]any
	if err := json.Unmarshal([]byte(line), &fields); err != nil {
		t.Fatal(err)
	}
	p.Post(p.bead("x")+"/reopen", nil).OK()
	p.load(string(testkit.Must(json.Marshal(fields)))).Has("updated", 0, "skipped", 1)
	p.Get(p.bead("x")).Has("status", "open", "commentCount", 1)
}

func TestWhatCannotBeReadSurvivesAMergeAndStillHolds(t *testing.T) {
	a := start(t, "x")
	b := a.twin("b")
	a.load(edited(a.lineOfX(), `"dependencies": ["other-id"], "is_template": true`)).OK()
	b.Patch(b.bead("x"), `{"notes": "later"}`).OK()
	exchange(a, b)
	b.Get(b.bead("x")).Has("hold.kind", "stuck", "notes", "later")
	if line := b.lineOfX(); !strings.Contains(line, `["other-id"]`) || !gjson.Get(line, "is_template").Bool() {
		t.Errorf("the line is %s", line)
	}
	b.Post(b.bead("x")+"/approve", nil).OK()
	a.Patch(a.bead("x"), `{"notes": "later still"}`).OK()
	exchange(a, b)
	if got := b.Get(b.bead("x")); got.Get("hold").Exists() {
		t.Errorf("an edit elsewhere undid the approval: %s", got.Body)
	}
}

func TestTwoBeadsWithOneIDBothSurviveAndKeepTheirEdges(t *testing.T) {
	a := start(t, "e", "shared")
	b, late := a.twin("b"), a.twin("late")
	for i, p := range []*tracker{a, b} {
		p.Post(p.root+"/beads", fmt.Sprintf(`{"title": "Child %d", "parent": "e"}`, i)).Has("id", "e.1")
		p.Post(p.root+"/beads", fmt.Sprintf(`{"title": "Grandchild %d", "parent": "e.1"}`, i)).Has("id", "e.1.1")
		p.create(fmt.Sprintf(`waits-%d "dependsOn": ["e.1"]`, i)).OK()
		p.link("shared", "e.1", "blocks").OK()
	}
	b.Post(b.bead("e.1")+"/comments", `{"text": "mine"}`).OK()
	late.load(b.export()...).OK()
	late.Delete(late.bead("shared") + "/dependencies/e.1").OK()
	a.Post(a.bead("e.1")+"/close", nil).OK()

	renamed := b.load(a.export()...).Has("renamed.#.from", []string{"e.1", "e.1.1"}, "renamed.0.title", "Child 1").Strings("renamed.#.to")
	exchange(a, b)
	for _, p := range []*tracker{a, b} {
		p.Get(p.bead(renamed[0])).Has("title", "Child 1", "parent", "e", "commentCount", 1)
		p.Get(p.bead(renamed[1])).Has("title", "Grandchild 1", "parent", renamed[0])
		p.Get(p.bead("e.1.1")).Has("title", "Grandchild 0", "parent", "e.1")
		p.Get(p.bead("waits-0")).Has("ready", true)
		p.Get(p.bead("waits-1")).Has("blockedBy", renamed[:1])
		p.Get(p.bead("shared")).Has("dependencies.#", 2)
	}
	b.Get("/events?project=b&bead="+renamed[0]).Has("items.0.detail", "Child 1", `items.#(kind=="bead.renamed")#|#`, 1)

	// A clone that has not heard of the new ids removed an edge, and meant the bead that now has one.
	a.load(late.export()...).Has("created", 0)
	a.Get(a.bead("shared")).Has("dependencies.#.id", []string{"e.1"})
}

func TestTwoBeadsThatBdGaveOneIDBothSurvive(t *testing.T) {
	made := func(id, title, at, edges string) string {
		return fmt.Sprintf(`{"id":%q,"title":%q,"created_at":"2020-01-0%sT00:00:00Z","updated_at":"2020-01-0%[3]sT00:00:00Z"%s}`, id, title, at, edges)
	}
	mine, theirs := made("e.1", "Mine", "3", ""), made("e.1", "Theirs", "2", `,"status":"closed"`)
	waiting := made("w", "Waits", "4", ","+edgeTo("e.1", "blocks"))
	p := start(t)
	p.load(mine, waiting).OK()
	id := p.load(theirs, mine, waiting).Get("renamed.0.to").String()
	p.Get(p.bead("w")).Has("blockedBy", []string{id})

	there := open(t, p.Cluster, "there")
	there.load(theirs).OK()
	there.load(mine, theirs, waiting).Has("renamed.0.to", id)
	there.Get(there.bead("w")).Has("dependencies.#.id", []string{id})

	// With no history, nothing says which was meant, so it waits for both.
	fresh := open(t, p.Cluster, "fresh")
	fresh.load(mine, theirs, waiting).Has("created", 3)
	fresh.Get(fresh.bead("w")).Has("blockedBy", []string{id})
}

func TestABeadIsNotRenamedWhileAPeerWorksOnIt(t *testing.T) {
	a := start(t, `e "type": "epic"`)
	b := a.twin("b")
	for _, p := range []*tracker{a, b} {
		p.Post(p.root+"/beads", `{"title": "Child", "parent": "e"}`).OK()
	}
	b.Put(b.root, `{"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true}}`).OK()
	agent := b.Agent("host", 1)
	peer := agent.Begin("e.1")
	before := b.export()
	b.load(a.export()...).Refused(http.StatusConflict, "namesake_running", "line 3: e.1 is the id of two beads")
	wantSet(t, "the export", before, b.export())

	agent.Sync(peer.Result(`{"output": 7}`))
	b.Await(b.bead("e.1"), "status", "closed")
	id := b.load(a.export()...).Get("renamed.0.to").String()
	b.Get(b.bead(id)).Has("status", "closed", "output", 7)
	b.Get("/peers/"+peer.ID).Has("beadId", id)
	agent.Begin("e.1")
}

func TestAGraphThatIsFinishedElsewhereHasItsOutputsAndMemories(t *testing.T) {
	const working = `{"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true}}`
	a := start(t, "half", `sum "dependsOn": ["half"], "labels": ["no-dispatch"]`)
	a.Put(a.root+"/memories/style", `{"value": "Tabs"}`).OK()
	b := a.twin("b")
	a.Put(a.root, working).OK()
	agent := a.Agent("host", 1)
	agent.Sync(agent.Begin("half").Result(`{"output": {"n": 21}}`))
	a.Await(a.bead("half"), "status", "closed")
	a.Put(a.root+"/memories/style", `{"value": "Spaces"}`).OK()

	b.load(a.export()...).OK()
	b.Patch(b.bead("sum"), `{"labels": []}`).OK()
	b.Put(b.root, working).OK()
	b.As(agent.Begin("sum").Spec.Token).Get("/bead-file").Has("results.0.output.n", 21)
	b.Get(b.root+"/memories").Has("items.0.value", "Spaces")
}

func TestHistoryKeepsTheTextThatAChangeReplaced(t *testing.T) {
	p := start(t, `x "description": "precious", "notes": "first"`)
	p.Patch(p.bead("x"), `{"description": "", "appendNotes": "second", "claim": {}}`).OK()
	p.Get("/events?project=p&bead=x").Has(`items.#(kind=="bead.updated").replaced`, map[string]string{"description": "precious"})
}

func TestAnImportedDeferralThatHasPassedWakes(t *testing.T) {
	p := start(t, "forever")
	passed := line("passed", 2020, `"status":"deferred"`, `"defer_until":"2021-01-01T00:00:00Z"`)
	soon := line("soon", 2020, `"status":"deferred"`, fmt.Sprintf(`"defer_until":%q`, time.Now().Add(time.Second).Format(time.RFC3339Nano)))
	p.Patch(p.bead("forever"), `{"deferUntil": "2021-01-01T00:00:00Z"}`).OK()
	p.Patch(p.bead("forever"), `{"status": "deferred"}`).OK()
	p.Put(p.root, `{"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true}}`).OK()
	agent := p.Agent("host", 8)
	p.load(passed, soon, line("later", 2020, `"status":"deferred"`, `"defer_until":"2999-01-01T00:00:00Z"`)).OK()
	agent.Begin("passed")
	agent.Begin("soon")
	p.Get(p.root+"/beads?status=deferred").Has("items.#.id", []string{"forever", "later"})

	tracker := open(t, p.Cluster, "tracker")
	tracker.load(passed).OK()
	tracker.wantReady("passed")
	wantSet(t, "the export", []string{passed + "\n"}, tracker.export())
}

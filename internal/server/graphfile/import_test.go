package graphfile_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// line is a bead's line, updated in the given year.
func line(id string, year int, more ...string) string {
	return fmt.Sprintf(`{"id":%q,"title":"of %d","updated_at":"%d-01-01T00:00:00.123456789Z"%s}`, id, year, year, strings.Join(append([]string{""}, more...), ","))
}

func edgeTo(target, edgeType string) string {
	return fmt.Sprintf(`"dependencies":[{"depends_on_id":%q,"type":%q}]`, target, edgeType)
}

func TestALineWithNoStampsIsTakenUnlessItIsOlderThanItsBead(t *testing.T) {
	p := start(t)
	p.load(line("older", 2020), line("same", 2020), line("newer", 2020), line("equal", 2020), line("undated", 2020)).Has("created", 5)
	p.load(line("older", 2019), line("same", 2020), line("newer", 2021), line("equal", 2020, `"notes":"x"`), `{"id":"undated","title":"t"}`).
		Has("created", 0, "updated", 2, "unchanged", 1, "skipped", 2, "skippedBeads.#.id", []string{"older", "undated"})
	p.Get(p.root+"/beads").Has("items.#.title", []string{"of 2020", "of 2021", "of 2020", "of 2020", "of 2020"}, "items.0.notes", "x")
}

func TestAnEditOutdatesItsLineEvenIfThatCameFromTheFuture(t *testing.T) {
	p := start(t)
	future := line("a", 2900, `"sprint":{"n":4}`)
	p.load(future, line("untouched", 2020)).OK()
	p.Post(p.bead("a")+"/comments", `{"text": "seen"}`).OK()
	p.load(future).Has("skipped", 1)
	lines := p.export()
	if gjson.Get(lines[0], "sprint.n").Int() != 4 || gjson.Get(lines[0], "comments.0.text").String() != "seen" || lines[1] != line("untouched", 2020)+"\n" {
		t.Errorf("the export is %q", lines)
	}
}

func TestALineThatOnlyLacksHeddlesMetadataIsNotReportedAsSkipped(t *testing.T) {
	p := start(t, "done", "failed")
	p.Put(p.root, `{"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true, "maxAttempts": 1}}`).OK()
	host := p.Agent("host", 2)
	host.Sync(host.Begin("done").Result(`{"output": 1}`), host.Begin("failed").Exit(1))
	p.Await(p.root+"/progress", "settled", true)
	lines := p.export()
	for i, text := range lines { // The first release wrote its lines so.
		lines[i] = strings.Replace(text, `,"metadata":`+gjson.Get(text, "metadata").Raw, "", 1)
	}
	p.load(lines...).Has("unchanged", 2, "skipped", 0)
	p.Get(p.bead("done")).Has("output", 1)
	p.Get(p.bead("failed")).Has("hold.kind", "failed")
}

func TestAFileNeitherUndoesAnAttemptNorBringsBackADeletedBead(t *testing.T) {
	p := start(t, "running", "deleted")
	p.Delete(p.bead("deleted")).OK()
	p.Put(p.root, `{"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true}}`).OK()
	peer := p.Agent("host", 1).Begin("running")
	reply := p.load(line("running", 2900, `"status":"closed"`), line("deleted", 2900)).Has("skipped", 2)
	if reasons := reply.Strings("skippedBeads.#.reason"); !strings.Contains(reasons[0], "peer "+peer.ID) || !strings.Contains(reasons[1], "deleted") {
		t.Errorf("the reasons are %q", reasons)
	}
	p.Get(p.bead("running")).Has("status", "in_progress", "peerId", peer.ID)
	p.Get(p.bead("deleted")).Is(http.StatusNotFound)
}

func TestAnUntidyFileImportsWithWarningsThatNameItsBeads(t *testing.T) {
	p := start(t)
	warnings := strings.Join(p.load(
		line("ring-a", 2020, edgeTo("ring-b", "blocks")), line("ring-b", 2020, edgeTo("ring-a", "blocks")),
		line("epic", 2020, edgeTo("child", "blocks")), line("child", 2020, edgeTo("epic", "parent-child")),
		line("loose", 2020, edgeTo("nowhere", "blocks")), line("odd", 2020, `"status":"review"`),
	).Has("created", 6).Strings("warnings"), "\n")
	for _, want := range []string{"ring-a → ring-b → ring-a", "child → epic", `line 5: loose has an edge (blocks) to "nowhere"`, `line 6: odd has the status "review"`} {
		if !strings.Contains(warnings, want) {
			t.Errorf("no warning has %q:\n%s", want, warnings)
		}
	}
	p.wantReady("loose")
	p.Get(p.root+"/cycles").Has("cycles.#", 2)
	p.create("nowhere").OK()
	p.wantReady("nowhere")
}

func TestARefusedFileNamesItsLineAndStoresNothing(t *testing.T) {
	p := start(t, "top", `stored "parent": "top"`)
	before := p.export()
	for cause, lines := range map[string][]string{
		"line 2":                   {line("a", 2020), "{not json"},
		`line 3: b has no "title"`: {line("a", 2020), "", `{"id":"b"}`},
		"conflict marker":          {line("a", 2020), "<<<<<<< HEAD"},
		"line 2: these beads are each other's parents": {line("a", 2020), line("top", 2900, edgeTo("stored", "parent-child"))},
	} {
		p.load(lines...).Refused(http.StatusBadRequest, "invalid", cause)
		wantSet(t, "the export", before, p.export())
	}
}

func TestNewBeadsTakeTheFilesPrefixAndMemoriesTravelInIt(t *testing.T) {
	p := start(t)
	p.load(line("web-app-1", 2020), line("web-app-2.1", 2020), `{"_type":"memory","key":"build","value":"make"}`).OK()
	p.Get(p.root).Has("prefix", "web-app")
	p.Put(p.root+"/memories/a%2Fb", `{"value": "slash"}`).Has("key", "a/b")
	p.load(`{"_type":"memory","key":"build","value":"ninja"}`).OK()
	p.load(`{"_type":"memory","key":"build","value":"make"}`).OK() // as an old commit has it
	p.Get(p.root+"/memories").Has("items.#.value", []string{"slash", "ninja"})
	if lines := p.export(); len(lines) != 4 || !strings.Contains(lines[2], "slash") {
		t.Errorf("the export is %q", lines)
	}
}

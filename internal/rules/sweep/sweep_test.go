package sweep_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/sweep"
	"github.com/heddle-run/heddle/internal/testkit"
)

func row(id, params, output string) sweep.Row {
	r := sweep.Row{ID: id, Status: "closed", Output: json.RawMessage(output)}
	_ = json.Unmarshal([]byte(params), &r.Params) // An empty text stands for none.
	return r
}

func wantCSV(t *testing.T, rows []sweep.Row, want ...string) {
	t.Helper()
	var got strings.Builder
	if err := sweep.NewTable(rows).WriteCSV(&got); err != nil || got.String() != strings.Join(want, "\n")+"\n" {
		t.Errorf("got %v and\n%s", err, got.String())
	}
}

func TestATableFlattensOutputsAndKeepsEveryNameApart(t *testing.T) {
	wantCSV(t, []sweep.Row{
		row("a", `{"rate": 1e-3, "id": "x"}`, `{"rate": 0.10, "m": {"top": 9007199254740993}, "m.top": 2, "curve": [1.0, 2], "status": null, "params": {"rate": 5}}`),
		row("b", `{"batch": 8}`, `"plain"`),
		row("c", ``, ``),
	},
		`id,status,batch,params.id,params.rate,output,"""m.top""",curve,m.top,output.params.rate,output.rate,output.status,stale`,
		`a,closed,,x,1e-3,,2,"[1.0,2]",9007199254740993,5,0.10,,`,
		`b,closed,8,,,plain,,,,,,,`,
		`c,closed,,,,,,,,,,,`)
}

func TestACSVFileHasNoFormulaAndKeepsNegativeNumbers(t *testing.T) {
	wantCSV(t, []sweep.Row{row("-x", `{"a": -1.5e-3, "b": "=1+1", "c": "-2+3", "d": " @sum"}`, `{"+k": "\tx", "text": "two\nlines\u001b"}`)},
		`id,status,a,b,c,d,'+k,text,stale`,
		"'-x,closed,-1.5e-3,'=1+1,'-2+3,' @sum,'\tx,\"two\nlines\\x1b\",")
}

func TestOutputsWithTooManyKeysShareOneColumn(t *testing.T) {
	var rows []sweep.Row
	for i := range sweep.MaxOutputColumns + 1 {
		rows = append(rows, row(fmt.Sprint(i), ``, fmt.Sprintf(`{"k%d": 1}`, i)))
	}
	if table := sweep.NewTable(rows); len(table.Columns) != 1 || table.Lines[7].Cells[0] != `{"k7":1}` {
		t.Errorf("it has %d columns, and the line %v", len(table.Columns), table.Lines[7].Cells[:1])
	}
}

func TestSortingGoesByValueAndLeavesEmptyCellsLast(t *testing.T) {
	table := sweep.NewTable([]sweep.Row{
		row("none", ``, ``), row("text", ``, `"nan"`), row("big+1", ``, `9007199254740993`), row("big", ``, `9007199254740992`), row("ten", ``, `1e1`), row("nine", ``, `9`),
	})
	for descending, want := range map[bool]string{false: "nine ten big big+1 text none", true: "big+1 big ten nine text none"} {
		table.SortBy("output", descending)
		var ids []string
		for _, line := range table.Lines {
			ids = append(ids, line.ID)
		}
		if got := strings.Join(ids, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyFieldsThatCanAlterAResultCount(t *testing.T) {
	was := &peer.Worker{Image: "a", Upload: []string{"scripts"}, UploadID: "1"}
	for change, want := range map[string][]string{
		`{"timeout": "1h", "memory": "2g", "agentLabels": ["big"], "upload": ["./scripts"]}`: {},
		`{"uploadId": "2"}`:                            {"uploadId"},
		`{"image": "b", "env": {"A": "1"}, "gpus": 2}`: {"env", "gpus", "image"},
	} {
		is := peer.Worker{Image: was.Image, UploadID: was.UploadID}
		testkit.Must(0, json.Unmarshal([]byte(change), &is))
		if got := sweep.ChangedFields(was, &is); !slices.Equal(got, want) {
			t.Errorf("%s changes %v, want %v", change, got, want)
		}
	}
}

func TestARerunSparesWhatWasRejectedAndWhatOnlyThatLeadsTo(t *testing.T) {
	var beads []*bead.Tracked
	waits := bead.NewWaitGraph()
	for i, pair := range [][2]string{{"root", "outside"}, {"next", "root"}, {"rejected", "root"}, {"beyond", "rejected"}, {"unplanned", "root"}} {
		b := &bead.Tracked{Bead: bead.Bead{ID: pair[0], Status: bead.Closed, CreatedAt: time.Unix(int64(i), 0)}}
		if b.ID == "rejected" {
			b.Hold.Kind = bead.HoldApproval
		}
		beads = append(beads, b)
		waits.Add(bead.Arc{From: b.ID, Edge: bead.Edge{Target: pair[1], Type: bead.Blocks}})
	}
	for named, want := range map[string]string{"root": "root next", "rejected": "rejected beyond", "unplanned": "unplanned"} {
		var ids []string
		for _, b := range sweep.Affected(waits, beads, []string{named}, []string{named}, map[string]bool{"unplanned": true}) {
			ids = append(ids, b.ID)
		}
		if got := strings.Join(ids, " "); got != want {
			t.Errorf("a rerun of %s reaches %s, want %s", named, got, want)
		}
	}
}

func TestAnInputThatRanAgainMakesStaleWhateverWaitedForIt(t *testing.T) {
	first, open := sweep.Result{Status: bead.Closed}, sweep.Result{Status: bead.Open}
	again := sweep.Result{Status: bead.Closed, Ran: bead.Ran{Reopened: "2030-01-01T00:00:00Z"}}
	var given sweep.Results
	given.Add("train", first)
	for _, c := range []struct {
		edge  bead.Edge
		input sweep.Result
		want  string
	}{
		{bead.Edge{Target: "train", Type: bead.Blocks}, first, ""},
		{bead.Edge{Target: "train", Type: bead.Blocks}, open, "its input train has changed"},
		{bead.Edge{Target: "train", Type: bead.WaitsFor}, again, "its input train has changed"},
		{bead.Edge{Target: "train", Type: bead.WaitsFor}, open, ""},
		{bead.Edge{Target: "train", Type: bead.DiscoveredFrom}, again, "it no longer depends on train"},
		{bead.Edge{Target: "train_k3f9xq", Type: bead.Blocks}, first, ""}, // A merge has renamed it.
	} {
		plot := &bead.Tracked{Bead: bead.Bead{ID: "plot", Status: bead.Closed, Edges: []bead.Edge{c.edge}}}
		plot.Record.Ran.Inputs = given.Inputs([]string{"train"})
		h := sweep.History{Beads: map[string]*bead.Tracked{"plot": plot}}
		h.Results.Add(c.edge.Target, c.input)
		if got := strings.Join(h.Changes("plot"), "; "); got != c.want {
			t.Errorf("the edge %v to %v gives %q, want %q", c.edge, c.input, got, c.want)
		}
	}
}

func FuzzAnyOutputGivesDistinctColumnsAndNoFormula(f *testing.F) {
	f.Add(`{"rate": "=1+1", "a": {"b": -2}, "a.b": [1], "output": {"rate": null}, "": {}}`)
	f.Add(`" @x"`)
	f.Fuzz(func(t *testing.T, output string) {
		if !json.Valid([]byte(output)) {
			return
		}
		var text strings.Builder
		testkit.Must(0, sweep.NewTable([]sweep.Row{row("a", `{"rate": 1}`, output), row("b", ``, `1`)}).WriteCSV(&text))
		records := testkit.Must(csv.NewReader(strings.NewReader(text.String())).ReadAll())
		if header := slices.Sorted(slices.Values(records[0])); len(slices.Compact(header)) < len(records[0]) {
			t.Errorf("two columns have one name: %q", records[0])
		}
		for _, cell := range slices.Concat(records...) {
			if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 && !param.IsNumber(cell) {
				t.Errorf("a spreadsheet would run %q", cell)
			}
		}
	})
}

package epic_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/testkit"
)

func FuzzAVerdictIsRefusedOrCanBeStoredAndApplied(f *testing.F) {
	f.Add([]byte(`{"met": true, "summary": "a\u0000b \\u0000 \ud800", "structural": [{"title": "T", "category": "c", "labels": ["l"]}]}`))
	f.Add([]byte(`{"met": false, "gaps": [{"title": "A", "dependsOn": ["B", "a"], "type": "Bug"}, {"title": "B", "dependsOn": ["A", "e", "x"]}]}`))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Add([]byte("\uFEFF{\"met\": \"yes\"}\r\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		v, err := epic.ReadVerdict(file)
		if err != nil {
			if problem.Code(err) == "" { // any other error would fail the whole pass
				t.Fatalf("the error is not one for users: %v", err)
			}
			return
		}
		if stored := testkit.Must(json.Marshal(v)); strings.Contains(strings.ReplaceAll(string(stored), `\\`, ""), `\u0000`) {
			t.Fatalf("Postgres could not store %s", stored)
		}
		children := 0
		childID := func() string {
			children++
			return fmt.Sprint("e.", children)
		}
		subject := &bead.Tracked{Bead: bead.Bead{ID: "e", Title: "Epic", Type: bead.Epic, Status: bead.Open}}
		d := epic.Settings{MaxRounds: 2, DocsUpdate: new(true)}.Decide(subject, &v, 1, "p", childID, time.Unix(1, 0))
		if want := len(v.Gaps); !*v.Met && len(d.Children) != want || len(d.Findings) != len(v.Structural) {
			t.Fatalf("%d children and %d findings are filed for %+v", len(d.Children), len(d.Findings), v)
		}
	})
}

package dispatch_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/testkit"
)

func FuzzAResultIsRefusedOrCanBeStored(f *testing.F) {
	f.Add([]byte(`{"reason": "a\u0000b \\u0000 \ud800", "output": {"n": [1e999, null]}}`))
	f.Add([]byte(`{"followUps": [{"id": "x", "title": "T", "priority": 9, "dependsOn": ["a"], "dependencies": [{"id": "a", "metadata": "{}"}], "dueAt": "2030-01-01T00:00:00Z"}]}`))
	f.Add([]byte("\xfe\xff\x00{\x00}"))
	f.Add([]byte("{\"output\": \"\xff\x00\"}"))
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := dispatch.ReadResult(file)
		if err != nil {
			if problem.Code(err) == "" { // any other error would fail the whole pass
				t.Fatalf("the error is not one for users: %v", err)
			}
			return
		}
		if r.Output != nil && (!json.Valid(r.Output) || !utf8.Valid(r.Output)) {
			t.Fatalf("the output %q could not be passed on", r.Output)
		}
		texts := []string{r.Reason}
		for _, d := range r.FollowUps {
			b, err := d.Build("worker", time.Unix(1, 0))
			if err != nil && problem.Code(err) == "" {
				t.Fatalf("the error is not one for users: %v", err)
			}
			texts = append(append(texts, b.ID, b.Title, b.Description, b.Notes, b.Assignee), b.Labels...)
		}
		if stored := strings.Join(texts, " "); !utf8.ValidString(stored) || strings.Contains(stored, "\x00") {
			t.Fatalf("Postgres could not store %s", testkit.Must(json.Marshal(texts)))
		}
	})
}

func FuzzAPlannersAnswerIsRefusedOrCanBeStored(f *testing.F) {
	f.Add([]byte(`{"reason": "a\u0000b", "beads": [{"id": "x", "title": "T\ud800", "priority": "P1", "labels": ["fp:x"], "dueAt": "2030-01-01"}], "usage": {"costUsd": 1}}`))
	f.Add([]byte(`{"beads": [{"title": "T",}]}`))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Fuzz(func(t *testing.T, file []byte) {
		answer, err := dispatch.ReadPlanAnswer(file)
		if err != nil {
			if problem.Code(err) == "" {
				t.Fatalf("the error is not one for users: %v", err)
			}
			return
		}
		texts := []string{answer.Summary}
		for _, d := range answer.Entries {
			texts = append(append(texts, d.ID, d.Title, d.Description), d.Labels...)
		}
		if stored := strings.Join(texts, " "); len(answer.Entries) > dispatch.MaxPlanned || !utf8.ValidString(stored) || strings.Contains(stored, "\x00") {
			t.Fatalf("%d entries, with the texts %q", len(answer.Entries), texts)
		}
	})
}

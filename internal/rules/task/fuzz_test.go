package task_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/task"
)

func FuzzAnAnswerNeverOverridesItsResultFileOrReportsUsage(f *testing.F) {
	f.Add("NO CHANGE: it is there", `{"reason": "mine"}`)
	f.Add("```json\n"+`{"approve": true, "met": true, "usage": {"costUsd": 0}}`+"\n```", `{"approve": false}`)
	f.Add(`{"beads": [{"title": "A"}]} and then {"beads": [`, "{}")
	f.Fuzz(func(t *testing.T, answer, file string) {
		var written map[string]json.RawMessage
		if json.Unmarshal([]byte(file), &written) != nil || written == nil {
			return
		}
		for _, kind := range task.Kinds {
			var merged map[string]json.RawMessage
			if err := json.Unmarshal(task.Result(kind, answer, []byte(file)), &merged); err != nil {
				if kind != task.Plan { // A planner's broken object is passed on, to be refused with its fault.
					t.Fatalf("the result of %s is not JSON: %v", kind, err)
				}
				continue
			}
			for key, value := range written {
				if string(merged[key]) != string(value) {
					t.Errorf("in the result of %s, %q was %s and is %s", kind, key, value, merged[key])
				}
			}
			for key := range merged {
				if strings.EqualFold(key, "usage") && written[key] == nil {
					t.Errorf("the result of %s takes %q from the answer", kind, key)
				}
			}
		}
	})
}

func FuzzATemplateIsRefusedOrWritesABoundedTask(f *testing.F) {
	f.Add("{{.Default}}")
	f.Add("{{.Title}}{{range .Comments}}{{if .ByWorker}}{{$.Notes}}{{else}}{{.Text}}{{end}}{{end}}")
	f.Add(`{{range 1000000000}}{{printf "%999999d" 1}}{{end}}`)
	data := filled("text", 3)
	f.Fuzz(func(t *testing.T, text string) {
		templates := task.Templates{Work: text}
		if templates.Check() != nil {
			return
		}
		if written, err := templates.Write(task.Work, data); err == nil && (len(written) > task.MaxBytes || strings.TrimSpace(written) == "") {
			t.Errorf("it writes a task of %d bytes", len(written))
		}
	})
}

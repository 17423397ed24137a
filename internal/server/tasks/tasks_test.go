package tasks_test

import (
	"net/http"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

const epicOfTwo = `{"id": "e", "type": "epic", "title": "The shop", "design": "Keep it small."},
	{"id": "a", "parent": "e", "title": "Do a"},
	{"id": "b", "parent": "e", "title": "Do b", "dependsOn": ["a"],
	 "description": "Print {{.Project}}.", "design": "By hand.", "acceptanceCriteria": "It prints.", "notes": "Mind the gap."}`

func TestATaskHasTheBeadAndWhatItBuildsOn(t *testing.T) {
	w := start(t, epicOfTwo)
	w.Put(project+"/memories/style", `{"value": "Use tabs."}`).OK()
	w.Post(path("b")+"/comments", `{"text": "Start with the parser."}`).OK()
	a := w.host.Next("a", "work")
	w.host.End(a, gitsim.Files{"a.txt": "a"}, a.Result(`{"reason": "Added the store.", "output": {"port": 80}}`))
	gate := w.host.Next("a", "gate")
	w.as(gate).Post("/task", `{}`).Refused(http.StatusConflict, "not_a_worker")
	w.host.End(gate, nil, gate.Exit(0))

	b := w.host.Next("b", "work")
	task := w.as(b).Post("/task", `{"hasBd": true}`).Has("kind", "work", "worker", "default", "gateCommand", []string{"sh", "test.sh", "all of it"}, "maxCostUsd", nil)
	w.says(task, "# b: Do b\n", "Print {{.Project}}.", "By hand.", "It prints.", "Mind the gap.", "e, The shop", "Keep it small.",
		"Added the store.", `{"port": 80}`, "style: Use tabs.", "Start with the parser.", "sh test.sh 'all of it'", "NO CHANGE", "bd ask")
	w.omits(task, "env-value", b.Spec.Token, "failed", "Earlier work")
	w.Get(path("b")+"/task").Has("text", task.Get("text").String())
	w.omits(w.as(b).Post("/task", `{}`), "`bd ")

	w.Post(path("b")+"/cancel", nil).OK()
	w.as(b).Post("/task", `{}`).Refused(http.StatusConflict, "superseded")
	w.Get(path("b")+"/task?kind=gate").Refused(http.StatusBadRequest, "invalid", "work, review, validate or plan")
}

func TestATaskSaysInWhichFolderTheGateRuns(t *testing.T) {
	w := start(t, beadA, `"all of it"]`, `"all of it"], "workdir": "./services/cart/"`)
	w.says(w.Get(path("a")+"/task").OK(), "in the repository's folder services/cart\n")
	w.Put(project, settings()).OK()
	w.omits(w.Get(path("a")+"/task").OK(), "repository's folder")
}

func TestATaskSaysWhyTheLastAttemptFailed(t *testing.T) {
	w := start(t, beadA, `"gate": "tests"`, `"gate": "tests", "review": "judge"`, `"enabled": true`, `"enabled": true, "maxAttempts": 5`)
	first := w.host.Next("a", "work")
	crash := first.Exit(3)
	crash.Log = []byte("\x1b[31mout of memory\x1b[0m\n")
	w.host.End(first, gitsim.Files{"a.txt": "one"}, crash)

	second := w.host.Next("a", "work")
	w.says(w.task(second), "exit code 3", "```\nout of memory\n```", "An earlier attempt's work is in the checkout")
	w.Get(path("a")+"/task").Has("text", w.task(second).Get("text").String())
	w.host.End(second, gitsim.Files{"a.txt": "two"}, second.Result(`{"reason": "Wrote two."}`))

	review := w.host.Next("a", "review")
	task := w.task(review).Has("kind", "review", "worker", "judge")
	w.says(task, "Review the change for a", "Wrote two.", "+two", `{"approve"`)
	w.Get(path("a")+"/task").Has("kind", "review", "text", task.Get("text").String())
	w.host.End(review, nil, review.Result(`{"approve": false, "findings": ["no test"], "usage": {"costUsd": 1}}`))

	third := w.host.Next("a", "work")
	w.says(w.task(third), "Wrote two.", "the review found: no test")
	w.says(w.as(third).Post("/task", `{"checkout": {"commit": "c", "conflicts": ["a.txt"]}}`), "- a.txt\n", "conflict markers")
	w.host.End(third, gitsim.Files{"a.txt": "three"}, third.Exit(0))
	review = w.host.Next("a", "review")
	w.host.End(review, nil, review.Result(`{"approve": true}`))
	for range 2 {
		gate := w.host.Next("a", "gate")
		red := gate.Exit(1)
		red.Log = []byte("FAIL TestThree\nexpected 3\n")
		w.host.End(gate, nil, red)
	}
	w.host.Gate("a", 0)
	w.says(w.task(w.host.Next("a", "work")), "failed twice with its change", "FAIL TestThree")
}

func TestAValidatorsTaskHasTheChildrensResultsAndEarlierVerdicts(t *testing.T) {
	w := start(t, `{"id": "e", "type": "epic", "title": "The shop"}, {"id": "a", "parent": "e", "title": "Do a"}`,
		`"repository"`, `"epicValidation": {"worker": "judge"}, "repository"`)
	a := w.host.Next("a", "work")
	w.host.End(a, nil, a.Result(`{"reason": "It was there.", "noChange": true}`))
	validator := w.host.Next("e", "validate")
	w.says(w.task(validator).Has("kind", "validate", "worker", "judge"), "Validate the epic e", "round 1", "a: Do a", "It was there.", `{"met"`)
	w.host.End(validator, nil, validator.Result(`{"met": false, "gaps": [{"title": "Add a till"}], "usage": {"costUsd": 1}}`))
	w.await(project+"/beads?parent=e", "items.#", "2")
	w.says(w.Get(path("e")+"/task"), "round 2", "Earlier verdicts", "Add a till")
}

func TestAProjectsTemplateReplacesTheWording(t *testing.T) {
	template := func(text string) []string {
		return []string{`"repository"`, `"templates": {"work": "` + text + `"}, "repository"`}
	}
	w := start(t, `{"id": "a", "title": "Do {{.ID}}"}`, template(`{{.Title}}, try {{.Attempt}}`)...)
	w.task(w.host.Next("a", "work")).Has("text", "Do {{.ID}}, try 1")
	w.says(w.Get(path("a")+"/task?kind=review"), "How to review")
	w.Put(project, settings(template(`a\n{{.Titel}}`)...)).Refused(http.StatusBadRequest, "invalid", "templates.work", "line 2", ".Titel")
	w.Put(project, settings(append(template(`/{{.ID}}`), `"command": ["work"]`, `"coder": "claude"`)...)).OK()
	w.Get(path("a")+"/task").Has("text", "Your task:\n\n/a")
}

func TestATaskHasWhatIsLeftOfTheTightestBudget(t *testing.T) {
	w := start(t, beadA+`, {"id": "b", "title": "Do b"}`, `"repository"`, `"budget": {"total": 6, "perBead": 5}, "repository"`)
	a, b := w.host.Next("a", "work"), w.host.Next("b", "work")
	w.task(b).Has("maxCostUsd", 5)
	w.host.End(a, nil, a.Result(`{"noChange": true, "usage": {"costUsd": 4.5}}`))
	w.await(project+"/usage", "costUsd", "4.5")
	w.task(b).Has("maxCostUsd", 1.5)
	w.Put(project, settings(`"repository"`, `"budget": {"total": 4}, "repository"`)).OK()
	w.task(b).Has("maxCostUsd", 0.01)
}

func TestACoderIsNeitherAGateNorARunsPeer(t *testing.T) {
	w := start(t, beadA)
	w.Put(project, settings(`"tests": {`, `"tests": {"coder": "claude", `)).Refused(http.StatusBadRequest, "invalid", "repository.gate", "is a coder")
	w.Post("/runs", `{"phases": [{"action": "join", "peer": {"coder": "claude"}}]}`).Refused(http.StatusBadRequest, "invalid", "a coder needs a bead")
}

package changes_test

import (
	"testing"
)

func TestAQuestionInTheResultFileKeepsTheWorkAndLandsNothing(t *testing.T) {
	w := start(t, "", task("a"))
	work := w.host.Next("a", "work")
	w.host.End(work, own("a"), work.Result(`{"question": "Which port?", "followUps": [{"id": "more", "title": "More", "type": "feature"}]}`))
	w.await(path("a"), "status", "blocked").Has("attempts", 0, "hold.kind", "question", "hold.reason", "Which port?")
	w.Get(path("more")).OK()
	w.Get(project+"/changes").Has("items.#.state", []string{"saved"})

	w.Post(path("a")+"/answer", `{"text": "8080"}`).OK()
	again := w.host.Next("a", "work")
	again.BeadFile.Has("comments.#.text", []string{"Question: Which port?", "8080"})
	if again.Files["a.txt"] != "a" {
		t.Errorf("the next attempt has the files %v", again.Files)
	}
}

func TestAQuestionInTheResultFileCountsHoweverItsWorkerEnds(t *testing.T) {
	for name, tc := range map[string]struct {
		exit int
		more string
	}{
		"a failure":                   {exit: 1},
		"exit 75":                     {exit: 75},
		"a file with an unknown key":  {more: `, "colour": "red"`},
		"a follow-up that is refused": {more: `, "followUps": [{"title": "More", "parent": "absent"}]`},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, "", task("a"))
			work := w.host.Next("a", "work")
			report := work.Result(`{"question": "Which port?"` + tc.more + `}`)
			report.ExitCode = &tc.exit
			w.host.End(work, own("a"), report)
			w.await(path("a"), "status", "blocked").Has("attempts", 0, "hold.kind", "question", "hold.reason", "Which port?")
			w.Get(project+"/changes").Has("items.#.state", []string{"saved"})
			w.Get(project+"/beads").Has("items.#.id", []string{"a"})
		})
	}
}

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

package changes_test

import "testing"

const twoFollowUps = `{"followUps": [{"id": "taken", "title": "Tidy up"}, {"title": "Add an index"}]}`

// unfiled checks that the follow-ups of a wait in the inbox, and returns the bead that has them.
func (w *world) unfiled(cause string) string {
	w.t.Helper()
	item := w.await("/inbox", "items.0.kind", "question").Has("items.#", 1, "items.0.holdsWork", true)
	w.mentions(item, "items.0.detail", "change of a has landed", cause)
	id := item.Get("items.0.beadId").String()
	w.mentions(w.Get(path(id)), "description", "Tidy up", "Add an index")
	return id
}

func TestFollowUpsThatAreRefusedWhenTheirChangeLandsWaitInTheInbox(t *testing.T) {
	w := start(t, "", task("a"))
	c := w.host.Next("a", "work")
	w.host.End(c, own("a"), c.Result(twoFollowUps))
	gate := w.host.Next("a", "gate")
	w.Post(project+"/beads", `{"id": "taken", "title": "Mine", "assignee": "ann"}`).OK()
	w.host.End(gate, nil, gate.Exit(0))
	w.closed("a")

	id := w.unfiled("there is a bead taken already")
	w.Post(path(id)+"/answer", `{"text": "File them under new ids."}`).OK()
	w.host.Next(id, "work")
	w.Get("/inbox").Has("items.#", 0)
}

func TestFollowUpsOfABeadThatIsClosedDuringItsPushWaitInTheInbox(t *testing.T) {
	w := start(t, "", task("a"))
	c := w.host.Next("a", "work")
	w.host.End(c, own("a"), c.Result(twoFollowUps))
	w.host.Gate("a", 0)
	_, push := w.host.AwaitPush()
	w.Post(path("a")+"/close", nil).OK()
	w.host.FinishTask(w.host.GitTasks[0], w.remote.Run(push))

	w.Post(path(w.unfiled("it was closed"))+"/reject", `{"reason": "not wanted"}`).OK()
	w.Get("/inbox").Has("items.#", 0)
}

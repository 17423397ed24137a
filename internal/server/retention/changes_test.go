package retention_test

import (
	"fmt"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

func TestSavedWorkIsPrunedOnlyOnceItsBeadHasLongBeenClosed(t *testing.T) {
	s := newSite(t)
	remote := gitsim.New(gitsim.Files{"README": "hello"})
	host := s.GitAgent("builder", 3, remote)
	s.Post("/projects/code/apply", `{
		"settings": {"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true, "maxAttempts": 1}, "repository": {"url": "/r", "gate": "none"}},
		"beads": [{"id": "open", "title": "Open"}, {"id": "closed", "title": "Closed"}, {"id": "lately", "title": "Lately closed"}]}`).OK()
	for _, id := range []string{"open", "closed", "lately"} {
		worker := host.Next(id, "work")
		host.End(worker, gitsim.Files{id: "half"}, worker.Exit(1))
		s.Await("/projects/code/beads/"+id, "status", "blocked")
	}
	s.Post("/projects/code/beads/closed/close", nil).OK()
	s.exec(`UPDATE changes SET created_at = created_at - interval '400 days', updated_at = updated_at - interval '400 days';
		UPDATE bead_states SET closed_at = closed_at - interval '400 days'`)
	s.Post("/projects/code/beads/lately/close", nil).OK()

	s.prune()
	s.Get("/projects/code/changes").Has("items.#", 3) // The row is all that knows of the ref, so it stays for as long.
	s.Post("/projects/code/pause", nil).OK()
	host.Until(func() error {
		s.prune()
		if n := s.rows("changes"); n != 2 {
			return fmt.Errorf("%d changes are left", n)
		}
		return nil
	})
	s.Get("/projects/code/changes").Has("items.#.beadId", []string{"open", "lately"})
	if len(remote.Refs) != 2 {
		t.Errorf("the remote has %v", remote.Refs)
	}
}

package api_test

import (
	"net/http"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestAListGivesTheRightAnswerOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put("/projects/p", `{}`).OK()
	c.Post("/projects/p/import", `{"id": "a", "title": "T"}
		{"id": "b", "title": "T", "status": "closed"}
		{"id": "c", "title": "T", "status": "review", "issue_type": "survey"}`).OK()

	for query, ids := range map[string][]string{
		"status=open,closed": {"a", "b"}, "status=Open&status=review": {"a", "c"}, "status=deferred": {}, "type=survey": {"c"}, "type=bug": {}, "type=survey,task": {"a", "b", "c"}, "parent=a": {},
	} {
		c.Get("/projects/p/beads?"+query).Has("items.#.id", ids)
	}
	for path, slip := range map[string]string{
		"beads?status=opne": "opne", "beads?status=open,clsoed": "clsoed", "beads?type=tsak": "tsak", "ready?type=bug,chroe": "chroe", "board?type=tsak": "tsak",
	} {
		c.Get("/projects/p/"+path).Refused(http.StatusBadRequest, "invalid", slip)
	}
	for path, code := range map[string]string{
		"/peers?project=q": "project_not_found", "/events?project=q": "project_not_found", "/peers?project=p&bead=x": "bead_not_found",
		"/peers?agent=x": "agent_not_found", "/peers?run=7": "run_not_found", "/projects/p/beads?parent=x": "bead_not_found",
	} {
		c.Get(path).Refused(http.StatusNotFound, code)
	}
	c.Get("/peers?project=p&bead=a").Has("items.#", 0)
}

func TestAProjectCanBePutBackAsItWasRead(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put("/projects/p", `{"workers": {"default": {"command": ["work"], "env": {"KEY": "value"}}}}`).OK()
	c.Post("/projects/p/pause", `{}`).OK()
	c.Put("/projects/p/dispatch/lease", `{"ttl": "1h"}`).OK()

	read := c.Get("/projects/p").OK().Body
	if again := c.Put("/projects/p", read).OK().Body; again != read {
		t.Errorf("it was %s, and is %s", read, again)
	}
	c.Put("/projects/p", c.Grant(`{"role": "reader"}`).Get("/projects/p").Body).Refused(http.StatusBadRequest, "invalid", "(hidden)")
}

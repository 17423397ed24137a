package dashboard_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestOnlyALogThatLacksNothingIsCalledWhole(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	host := c.Agent("lab", 1)
	plan(c, task("a"))
	p, v := host.Begin("a"), signedIn(t, c, controllertest.AdminToken)
	lines := strings.Repeat("a line\n", 1000)

	host.Sync(printing(p, 0, lines))
	if page := v.ask("/peers/"+p.ID, nil, http.StatusOK).body; !strings.Contains(page, "Whole log") || strings.Count(page, "a line\n") != 500 {
		t.Errorf("with nothing dropped, the page is:\n%s", page)
	}
	host.Sync(printing(p, 2*len(lines), lines))
	if page := v.ask("/peers/"+p.ID, nil, http.StatusOK).body; strings.Contains(page, "Whole log") || !strings.Contains(page, "dropped") {
		t.Errorf("with a gap before the lines that it shows, the page is:\n%s", page)
	}
	if log := v.ask("/peers/"+p.ID+"/log", nil, http.StatusOK).body; !strings.Contains(log, "a line\n[heddle: 7007 bytes of output dropped") {
		t.Error("the link's text does not say what was dropped")
	}
}

func TestALongLogOpensWholeWithoutItsColoursAndItsPageHasOnlyItsEnd(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	host := c.Agent("lab", 1)
	plan(c, task("a"))
	p, v := host.Begin("a"), signedIn(t, c, controllertest.AdminToken)

	host.Sync(printing(p, 0, "first\n"+strings.Repeat("\x1b[1mé\x1b[0m\n", 120_000)+"last"))
	if log := v.ask("/peers/"+p.ID+"/log", nil, http.StatusOK).body; log != "first\n"+strings.Repeat("é\n", 120_000)+"last\n" {
		t.Errorf("the log has %d bytes: %.40q", len(log), log)
	}
	if page := v.ask("/peers/"+p.ID, nil, http.StatusOK).body; !strings.Contains(page, "These are its last lines") || strings.Count(page, "é\n") != 499 {
		t.Errorf("the page is:\n%s", page)
	}
	v.ask("/peers/999/log", nil, http.StatusNotFound)
}

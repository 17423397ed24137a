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

package events_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// walk returns the cursors of the events on all pages, and how many pages there were. first is for the first page only.
func walk(c *controllertest.Cluster, query, first string) (cursors []string, pages int) {
	for more := first; ; {
		page := c.Get("/events?" + query + more).OK()
		cursors, pages = append(cursors, page.Strings("items.#.cursor")...), pages+1
		if page.Get("next").Type == gjson.Null {
			return cursors, pages
		}
		more = "&after=" + page.Get("next").Str
	}
}

// fill stores batches as a version with no facts did. Their positions are not in the order of their ids. kind is SQL, over the batch b and its event n.
func fill(t *testing.T, c *controllertest.Cluster, batches, eventsInEach int, kind string) {
	t.Helper()
	testkit.Must(c.Connect().Exec(t.Context(), fmt.Sprintf(`
		WITH b AS (INSERT INTO event_batches (position, at, project)
		           SELECT (i # 3) + 1, now(), (ARRAY['', 'p', 'q'])[1 + i %% 3] FROM generate_series(0, %d - 1) i RETURNING *)
		INSERT INTO events (batch_id, n, kind, actor, detail, bead_id, peer_id, agent_id, run_id)
		SELECT b.id, n, %s, 'old', '', CASE WHEN b.project <> '' AND b.id %% 50 = 0 THEN 'x' ELSE '' END, 0, '', CASE WHEN b.id %% 97 = 0 THEN n ELSE 0 END
		FROM b, generate_series(1, %d) n;
		UPDATE event_feed SET last_position = (SELECT max(position) FROM event_batches)`, batches, kind, eventsInEach)))
}

func TestFilteredPagesHaveJustWhatTheWholeFeedHas(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	fill(t, c, 4800, 2, `CASE WHEN b.id % 701 = 0 THEN 'run.ended' WHEN (b.id + n) % 89 = 0 THEN 'bead.closed' WHEN (b.id + n) % 41 = 0 THEN 'bead.failed' ELSE 'bead.created' END`)
	var all []gjson.Result
	for after := ""; len(all) < 9600; after = all[len(all)-1].Get("cursor").Str {
		all = append(all, c.Get("/events?limit=1000&after="+after).OK().Get("items").Array()...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 60 {
		kinds, project, run, bead := pick("run.ended", "bead.closed", "bead.failed", "run.ended,bead.failed", "run.ended,bead.closed", "plan.rejected"), pick("", "p"), pick("", "", "", "2"), ""
		if run != "" {
			kinds = pick(kinds, "", "bead.created")
		}
		if project != "" {
			bead = pick("", "", "x")
		}
		query, start := "limit="+pick("7", "100"), random.IntN(2)*random.IntN(len(all))
		for name, value := range map[string]string{"kind": kinds, "project": project, "run": run, "bead": bead} {
			if value != "" {
				query += "&" + name + "=" + value
			}
		}
		var want []string
		for _, e := range all[start+1:] {
			has := func(field, value string) bool {
				return value == "" || slices.Contains(strings.Split(value, ","), e.Get(field).Str)
			}
			if has("kind", kinds) && has("project", project) && has("runId", run) && has("beadId", bead) {
				want = append(want, e.Get("cursor").Str)
			}
		}
		first := "&after=" + all[start].Get("cursor").Str
		if last := random.IntN(2) * random.IntN(30); last > 0 {
			first, want = fmt.Sprint(first, "&last=", last), want[max(0, len(want)-last):]
		}
		if got, _ := walk(c, query, first); !slices.Equal(got, want) {
			t.Fatalf("%s%s gave %q, want %q", query, first, got, want)
		}
	}
}

func TestARareKindInALongFeedTakesFewPages(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	fill(t, c, 50_008, 1, `CASE WHEN b.position = 50001 THEN 'bead.closed' WHEN b.position = 50002 THEN 'run.ended' ELSE 'bead.created' END`)
	if got, pages := walk(c, "kind=run.ended", ""); !slices.Equal(got, []string{"50002.1"}) || pages != 1 {
		t.Errorf("a kind that is looked up gave %q in %d pages", got, pages)
	}
	if got, pages := walk(c, "kind=bead.closed", ""); !slices.Equal(got, []string{"50001.1"}) || pages != 2 {
		t.Errorf("a kind that is scanned for gave %q in %d pages", got, pages)
	}
}

func TestTheKindsThatAreLookedUpAreThoseOfTheIndex(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	var index string
	if err := c.Connect().QueryRow(t.Context(), "SELECT pg_get_indexdef('events_of_kind'::regclass)").Scan(&index); err != nil {
		t.Fatal(err)
	}
	leftOut := regexp.MustCompile(`'[a-z.]+'`).FindAllString(index, -1)
	for _, kind := range event.Kinds() {
		if events.Indexed(kind) == slices.Contains(leftOut, "'"+string(kind)+"'") {
			t.Errorf("the code and %s disagree on %s", index, kind)
		}
	}
}

func TestAFilterThatCouldMatchNothingIsRefused(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Get("/events?kind=run.ended&kind=change.landd").Refused(http.StatusBadRequest, "invalid", "did you mean change.landed?")
	for _, run := range []string{"x", "0", "-1"} {
		c.Get("/events?run="+run).Refused(http.StatusBadRequest, "invalid", "a run's id")
	}
}

func TestEditsCarryTheirFacts(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put("/projects/p", `{}`).OK()
	c.Post("/projects/p/apply", `{"beads": [{"id": "a", "title": "A"}, {"id": "b", "title": "B"}]}`).OK()
	c.Put("/projects/p/beads/b/dependencies/a", `{}`).OK()
	c.Patch("/projects/p/beads/a", `{"status": "blocked"}`).OK()
	c.Get("/events?kind=dependency.added&kind=bead.updated").Has("items.#.beadId", []string{"b", "a"},
		"items.0.dependency", map[string]string{"id": "a", "type": "blocks"}, "items.1.status", "blocked", "items.1.dependency", nil)
}

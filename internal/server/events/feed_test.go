package events_test

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestAnEventThatCommitsLateIsNotSkipped(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	database := testkit.Must(db.Open(t.Context(), c.DatabaseURL))
	defer database.Close()
	var cursor string
	if err := database.Write(t.Context(), db.Long, func(tx *db.Tx) error {
		slow := events.Log{{Kind: "slow.written"}}
		if err := slow.Write(t.Context(), tx, "", time.Now()); err != nil {
			return err
		}
		c.Put("/projects/quick", `{}`).OK()
		cursor = c.Get("/events").Has("items.#.kind", []string{"project.updated"}).Get("cursor").String()
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	c.Get("/events?after="+cursor).Has("items.#.kind", []string{"slow.written"})
}

func TestPagesSplitOneTransactionsEventsWithoutLoss(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{Replicas: 2})
	c.Put("/projects/p", `{}`).OK()
	c.Put("/projects/other", `{}`).OK()
	after := c.Get("/events?after=now").Has("items", []string{}).Get("cursor").String()
	c.Post("/projects/p/apply", `{"beads": [{"title": "1"}, {"title": "2"}, {"title": "3"}, {"title": "4"}, {"title": "5"}]}`).OK()
	c.Post("/projects/other/beads", `{"title": "elsewhere"}`).OK()
	c.Post("/projects/p/beads", `{"title": "6"}`).OK()
	var got []string
	for after != "" {
		page := c.Get("/events?project=p&limit=2&after=" + after).OK()
		got, after = append(got, page.Strings("items.#.detail")...), page.Get("next").String()
	}
	if !slices.Equal(got, []string{"1", "2", "3", "4", "5", "6"}) {
		t.Errorf("the pages gave %q", got)
	}
	c.Get("/events?after=7").Refused(http.StatusBadRequest, "invalid", "cursor")
}

func TestAStreamResumesWithoutGapsOnAnyReplica(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{Replicas: 3})
	const writers, each = 4, 15
	var writing sync.WaitGroup
	defer writing.Wait()
	for w := range writers {
		writing.Go(func() {
			c.Put(fmt.Sprint("/projects/p", w), `{}`)
			for i := range each {
				c.Post(fmt.Sprint("/projects/p", w, "/beads"), fmt.Sprintf(`{"title": "%d"}`, i))
			}
		})
	}
	const total = writers * (each + 1)
	var streamed []string
	for last := ""; len(streamed) < total; last = streamed[len(streamed)-1] {
		streamed = append(streamed, stream(t, c, last, min(7, total-len(streamed)))...)
	}
	if paged := c.Get("/events?limit=1000").OK().Strings("items.#.cursor"); !slices.Equal(streamed, paged) {
		t.Errorf("the streams gave %v, and a page gives %v", streamed, paged)
	}
}

// stream reads n events from the next replica, hangs up, and returns their ids.
func stream(t *testing.T, c *controllertest.Cluster, lastID string, n int) (ids []string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	req := testkit.Must(http.NewRequestWithContext(ctx, http.MethodGet, c.URL()+"/api/v1/events", nil))
	req.Header = http.Header{"Authorization": {"Bearer " + c.Token}, "Accept": {"text/event-stream"}}
	if lastID != "" {
		req.Header.Set("Last-Event-ID", lastID)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	for lines := bufio.NewScanner(resp.Body); len(ids) < n; {
		if !lines.Scan() {
			t.Fatalf("the stream ended after %d events: %v", len(ids), lines.Err())
		}
		if id, ok := strings.CutPrefix(lines.Text(), "id: "); ok {
			lines.Scan()
			if gjson.Get(strings.TrimPrefix(lines.Text(), "data: "), "cursor").String() != id {
				t.Fatalf("event %s has the data %s", id, lines.Text())
			}
			ids = append(ids, id)
		}
	}
	return ids
}

func TestALongBatchReadsAsShortOnesDo(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	database := testkit.Must(db.Open(t.Context(), c.DatabaseURL))
	defer database.Close()
	event := events.Event{Kind: "test.written", Actor: "someone", Detail: "with\x00NUL", BeadID: "b", Peer: 7, AgentID: "host", RunID: 9}
	for _, length := range []int{1, 900} {
		if err := database.Write(t.Context(), db.Long, func(tx *db.Tx) error {
			log := slices.Repeat(events.Log{&event}, length)
			return log.Write(t.Context(), tx, "p", time.Unix(1e9, 0))
		}); err != nil {
			t.Fatal(err)
		}
	}
	page := c.Get("/events?limit=1000").Has("items.#", 901)
	position, _, _ := strings.Cut(page.Get("items.1.cursor").Str, ".")
	page.Has("items.1.cursor", position+".1", "items.900.cursor", position+".900")
	const fields = ".[at,project,kind,actor,detail,beadId,peerId,agentId,runId]"
	if short, long := page.Get("items.0"+fields), page.Get("items.900"+fields); len(short.Array()) != 9 || long.Raw != short.Raw {
		t.Errorf("an event reads %s in a long batch, and %s in a short one", long, short)
	}
}

func TestLastSkipsAllButTheLatestEvents(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put("/projects/p", `{}`).OK()
	start := c.Get("/events?after=now").OK().Get("cursor").Str
	c.Post("/projects/p/apply", `{"beads": [{"id": "a", "title": "1"}, {"title": "2"}, {"title": "3"}]}`).OK()
	middle := c.Get("/events?after=now").OK().Get("cursor").Str
	c.Post("/projects/p/beads/a/close", `{"reason": "4"}`).OK()
	c.Put("/projects/other", `{}`).OK()
	c.Post("/projects/other/beads", `{"title": "elsewhere"}`).OK()
	for query, want := range map[string][]string{
		"last=1": {"elsewhere"}, "project=p&last=1": {"4"}, "project=p&last=3": {"2", "3", "4"}, "project=p&last=3&after=" + middle: {"4"},
		"project=p&last=99&after=" + start: {"1", "2", "3", "4"}, "project=p&bead=a&last=1": {"4"}, "project=p&bead=a&last=2": {"1", "4"},
	} {
		c.Get("/events?"+query).Has("items.#.detail", want)
	}
	c.Get("/events?last=0").Refused(http.StatusBadRequest, "invalid", "last")

	var got []string
	for event, err := range c.API.Events(t.Context(), client.ListEventsParams{Project: new("p"), Last: new(2), Limit: new(1)}) {
		got = append(got, testkit.Must(event, err).Detail)
		if len(got) == 1 {
			c.Post("/projects/p/apply", `{"beads": [{"title": "5"}, {"title": "6"}]}`).OK()
		}
	}
	if !slices.Equal(got, []string{"3", "4", "5", "6"}) {
		t.Errorf("with events written between the pages, the client gave %q", got)
	}
}

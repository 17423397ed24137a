package digest_test

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/server/retention"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const digest = "/projects/p/digest"

func path(id string) string { return "/projects/p/beads/" + id }

// start makes the project p, with more fields of its settings, and a bead for each id.
func start(t *testing.T, settings string, ids ...string) *controllertest.Cluster {
	t.Helper()
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put("/projects/p", `{"workers": {"default": {"command": ["work"]}, "tests": {"command": ["test"]}}, `+settings+`}`).OK()
	for _, id := range ids {
		c.Post("/projects/p/beads", client.NewBead{ID: id, Title: "Do " + id}).OK()
	}
	return c
}

// costing is an exit whose result file reports that usage.
func costing(p controllertest.Peer, code int, usage string) client.PeerReport {
	report := p.Exit(code)
	report.Result = []byte(`{"usage": ` + usage + `}`)
	return report
}

// fromNow is the address of the digest of what happens after the call, by the database's clock.
func fromNow(c *controllertest.Cluster) string {
	return digest + "?since=" + url.QueryEscape(c.Get(digest).OK().Get("until").String())
}

// prune runs retention as if the peers and changes were past their age, and the events too if withEvents is set.
func prune(t *testing.T, c *controllertest.Cluster, withEvents bool) {
	t.Helper()
	database := testkit.Must(db.Open(t.Context(), c.DatabaseURL))
	defer database.Close()
	policy := retention.Policy{Peers: retention.Age(time.Microsecond)}
	if withEvents {
		policy.Events = policy.Peers
	}
	if err := retention.New(database, filestore.New(database, nil), policy).Prune(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestADigestTellsWhatClosedWhatFailedWhatItCostAndWhatWaits(t *testing.T) {
	c := start(t, `"dispatch": {"enabled": true, "maxAttempts": 2, "retryDelay": "0s"}`, "earlier", "mended", "spent", "canceled")
	host := c.Agent("host", 8)
	host.Sync(costing(host.Begin("earlier"), 0, `{"costUsd": 100}`))
	host.Sync(costing(host.Begin("mended"), 1, `{"costUsd": 10}`))
	mended := host.Begin("mended")
	c.Await(path("earlier"), "status", "closed")
	night := fromNow(c)

	host.Sync(mended.Result(`{"reason": "at last", "usage": {"costUsd": 1.25}}`))
	host.Sync(costing(host.Begin("spent"), 1, `{"costUsd": 0.5}`))
	host.Sync(costing(host.Begin("spent"), 3, `{"inputTokens": 7, "outputTokens": 1}`))
	c.Post(path("canceled")+"/cancel", nil).OK()
	c.Await(path("spent"), "hold.kind", "failed")

	check := func() {
		t.Helper()
		c.Get(night).Has(
			"done.#.beadId", []string{"mended"}, "doneCount", 1, "done.0.title", "Do mended", "done.0.detail", "at last", "done.0.attempts", 1, "done.0.costUsd", 1.25,
			"failed.#.beadId", []string{"spent"}, "failedCount", 1, "failed.0.detail", "exit code 3 (attempt 2 of 2)", "failed.0.costUsd", 0.5, "failed.0.unpriced", 1,
			"done.#.landed", []bool{}, "failed.#.retrying", []bool{}, "usage.costUsd", 1.75, "usage.unpriced", 1, "waiting.#.beadId", []string{"spent"}, "waitingCount", 1)
		c.Get(digest).Has("done.#.beadId", []string{"earlier", "mended"}, "done.1.costUsd", 11.25, "usage.costUsd", 111.75)
	}
	check()
	prune(t, c, true)
	c.Get("/peers?project=p&bead=spent").Has("items.#", 0)
	check()
	c.Get(fromNow(c)).Has("done.#", 0, "failed.#", 0, "usage.attempts", 0, "waitingCount", 1)
}

func TestAFailureThatIsToBeRetriedKeepsItsOwnTime(t *testing.T) {
	c := start(t, `"dispatch": {"enabled": true, "retryDelay": "1h"}`, "a")
	host := c.Agent("host", 8)
	host.Sync(host.Begin("a").Exit(4))
	c.Await(digest, "failed.#.beadId", []string{"a"}, "failed.0.detail", "exit code 4", "failed.0.retrying", true, "waitingCount", 0)

	later := fromNow(c)
	c.Patch(path("a"), `{"priority": 0}`).OK()
	c.Get(later).Has("failedCount", 0)
	prune(t, c, true)
	c.Get(digest).Has("failed.#.beadId", []string{"a"})
}

func TestADigestTellsWhatLandedAndWhatTheGateSentBack(t *testing.T) {
	c := start(t, `"dispatch": {"enabled": true, "maxAttempts": 1}, "repository": {"url": "/r", "gate": "tests"}`, "good", "reopened", "red")
	host := c.GitAgent("host", 8, gitsim.New(gitsim.Files{"README": "hello"}))
	until := func(path, field, want string) {
		t.Helper()
		host.Until(func() error {
			if reply := c.Get(path); reply.Get(field).String() != want {
				return fmt.Errorf("%s is %s", path, reply.Body)
			}
			return nil
		})
	}
	for _, id := range []string{"good", "reopened"} {
		host.Submit(id, gitsim.Files{id: id})
		host.Gate(id, 0)
		until(path(id), "status", "closed")
	}
	c.Patch(path("reopened"), `{"status": "deferred"}`).OK()
	host.Submit("red", gitsim.Files{"red": "red"})
	for _, code := range []int{1, 1, 0} { // The third run is on the commit's parent.
		host.Gate("red", code)
	}
	until(path("red"), "hold.kind", "failed")

	commits := c.Get("/projects/p/changes?state=landed").Strings("items.#.commit")
	reply := c.Get(digest).Has("done.#.beadId", []string{"good", "reopened"}, "done.#.commit", commits, "done.#.landed", []bool{true, true},
		"done.#.detail", []string{}, "failed.#.beadId", []string{"red"})
	if cause := reply.Get("failed.0.detail").String(); !strings.Contains(cause, "gate") {
		t.Errorf("the cause is %q", cause)
	}

	host.Until(func() error {
		prune(t, c, false)
		if left := c.Get("/projects/p/changes?bead=good"); left.Get("items.#").Int() > 0 {
			return fmt.Errorf("not pruned: %s", left.Body)
		}
		return nil
	})
	c.Get(digest).Has("done.#.beadId", []string{"good", "reopened"}, "done.#.landed", []bool{true, true})
}

func TestADigestOfALargeProjectListsTheLatestAndCountsAll(t *testing.T) {
	c := start(t, `"prefix": "p"`)
	var lines strings.Builder
	line := func(id string, closed time.Time, reason string) {
		fmt.Fprintf(&lines, `{"id": %q, "title": "T", "status": "closed", "closed_at": %q, "close_reason": %q}`+"\n", id, closed.Format(time.RFC3339), reason)
	}
	now := time.Now()
	for i := range 500 {
		line(fmt.Sprint("p-", i), now.Add(time.Duration(i-1000)*time.Minute), "")
	}
	line("wordy", now.Add(-time.Hour), strings.Repeat("é", 100_000))
	line("old", now.Add(-25*time.Hour), "")
	line("misdated", now.Add(time.Hour), "")
	c.Post("/projects/p/import", lines.String()).OK()

	reply := c.Get(digest).Has("doneCount", 501, "done.#", 200, "done.0.beadId", "p-301", "done.199.beadId", "wordy")
	if size := len(reply.Get("done.199.detail").String()); size == 0 || size > 2000+len("…") {
		t.Errorf("a detail has %d bytes", size)
	}
	c.Get(digest+"?since=last-night").Refused(400, "invalid", "since")
}

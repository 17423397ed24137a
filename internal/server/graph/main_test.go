package graph_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) {
	pgtest.KeepIfShort("beads_test.go", "claim_test.go")
	os.Exit(pgtest.Main(m))
}

// tracker is a project on a cluster.
type tracker struct {
	*controllertest.Cluster
	t    testing.TB
	root string
}

// start gives a plain tracker named p on two replicas, with the given beads. Each is written as for create.
func start(t *testing.T, beads ...string) *tracker {
	t.Helper()
	t.Parallel()
	p := open(t, controllertest.Start(t, controllertest.Options{Replicas: 2}), "p")
	for _, b := range beads {
		p.create(b).Is(http.StatusCreated)
	}
	return p
}

func open(tb testing.TB, c *controllertest.Cluster, name string) *tracker {
	tb.Helper()
	c.Put("/projects/"+name, `{}`).Is(http.StatusCreated)
	return &tracker{c, tb, "/projects/" + name}
}

func (p *tracker) bead(id string) string { return p.root + "/beads/" + id }

// draft turns "ID" or "ID MORE-JSON-FIELDS" into a new bead's JSON.
func draft(short string) string {
	id, more, _ := strings.Cut(short, " ")
	return strings.Replace(fmt.Sprintf(`{"id": %q, "title": "Do %s", %s}`, id, id, more), ", }", "}", 1)
}

func (p *tracker) create(short string) *controllertest.Reply {
	return p.Post(p.root+"/beads", draft(short))
}

func (p *tracker) link(id, other, edgeType string) *controllertest.Reply {
	return p.Put(p.bead(id)+"/dependencies/"+other, map[string]string{"type": edgeType})
}

func (p *tracker) load(lines ...string) *controllertest.Reply {
	return p.Call(http.MethodPost, p.root+"/import", strings.Join(lines, "\n"), "Content-Type", "application/x-ndjson")
}

func (p *tracker) apply(drafts ...string) *controllertest.Reply {
	return p.Post(p.root+"/apply", `{"beads": [`+strings.Join(drafts, ",")+`]}`)
}

func (p *tracker) export() []string {
	return slices.Collect(strings.Lines(p.Get(p.root + "/export").OK().Body))
}

// list walks every page of a list of beads, and gives their ids.
func (p *tracker) list(query string) (ids []string) {
	for after := ""; ; {
		page := p.Get(p.root + query + "&after=" + after).OK()
		ids, after = append(ids, page.Strings("items.#.id")...), page.Get("next").String()
		if after == "" {
			return ids
		}
	}
}

func (p *tracker) wantReady(ids ...string) {
	p.t.Helper()
	wantSet(p.t, "ready", ids, p.list("/ready?limit=1000"))
}

func wantSet(tb testing.TB, what string, want, got []string) {
	tb.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		tb.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// together makes n calls at once, and returns the replies by status.
func together(n int, call func(i int) *controllertest.Reply) map[int][]*controllertest.Reply {
	replies := make([]*controllertest.Reply, n)
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { replies[i] = call(i) })
	}
	calls.Wait()
	byStatus := map[int][]*controllertest.Reply{}
	for _, r := range replies {
		byStatus[r.Status] = append(byStatus[r.Status], r)
	}
	return byStatus
}

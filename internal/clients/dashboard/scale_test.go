package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// largeProject is a bd file of epics with 99 children each, every child waiting for
// up to two earlier ones. The first 40% closed within the hour.
func largeProject(epics int) string {
	var file strings.Builder
	line := func(id, kind, state string, edges ...string) {
		fmt.Fprintf(&file, `{"id":%q,"title":"Move part %s to the new schema","description":%q,"issue_type":%q,"priority":2,%s,"dependencies":[%s]}`+"\n",
			id, id, strings.Repeat("Some words about it. ", 10), kind, state, strings.Join(edges, ","))
	}
	edge := func(kind, target string) string { return fmt.Sprintf(`{"depends_on_id":%q,"type":%q}`, target, kind) }
	for e := range epics {
		epic, state := fmt.Sprint("e", e), `"status":"open"`
		if e < epics*2/5 {
			state = fmt.Sprintf(`"status":"closed","closed_at":%q`, time.Now().Add(-time.Duration(e)*time.Hour/time.Duration(epics)).Format(time.RFC3339))
		}
		line(epic, "epic", state)
		for c := range 99 {
			edges := []string{edge("parent-child", epic)}
			if c >= 9 {
				edges = append(edges, edge("blocks", fmt.Sprint(epic, ".", c-9)))
			}
			if c >= 9 && c%4 == 0 {
				edges = append(edges, edge("blocks", fmt.Sprint(epic, ".", c-7)))
			}
			line(fmt.Sprint(epic, ".", c), "task", state, edges...)
		}
	}
	return file.String()
}

// BenchmarkPages asks for each page with 1,000 agents and 100,000 beads.
func BenchmarkPages(b *testing.B) {
	c := controllertest.Start(b, controllertest.Options{})
	c.Post("/projects/big/apply", map[string]any{"settings": struct{}{}, "issues": largeProject(1000)}).OK()
	for i := range 1000 {
		c.Agent(fmt.Sprint("host-", i), 8)
	}
	cookie := signedIn(b, c, controllertest.AdminToken).cookie
	for _, p := range []struct {
		name, path string
		status     int
	}{
		{"overview", "/", http.StatusOK},
		{"agents", "/agents", http.StatusOK},
		{"board", "/projects/big", http.StatusOK},
		{"search", "/projects/big?q=part+e777", http.StatusOK},
		{"graph-choice", "/projects/big/graph", http.StatusSeeOther},
		{"graph", "/projects/big/graph?family=e500", http.StatusOK},
		{"epics", "/projects/big/epics", http.StatusOK},
		{"digest", "/projects/big/digest", http.StatusOK},
		{"epic", "/projects/big/beads/e500", http.StatusOK},
		{"bead", "/projects/big/beads/e500.50", http.StatusOK},
	} {
		b.Run(p.name, func(b *testing.B) {
			v := &visitor{t: b, cluster: c, cookie: cookie}
			size := 0
			for b.Loop() {
				size = len(v.ask(p.path, nil, p.status).body)
			}
			b.ReportMetric(float64(size)/1000, "kB/page")
		})
	}
}

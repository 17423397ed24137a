package scheduler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// importNumbered stores n beads, b0 and on, in the order of their numbers. more gives each one's other fields.
func importNumbered(c *controllertest.Cluster, n int, more func(i int) string) {
	var file strings.Builder
	for i := range n {
		fmt.Fprintf(&file, `{"id": "b%d", "title": "Bead", "created_at": "2020-01-01T00:00:00.%06dZ"%s}`+"\n", i, i, comma(more(i)))
	}
	c.Post(project+"/import", file.String()).Has("created", n)
}

// entriesRead stops the replica, whose sessions then report their statistics, and counts what they read of a table's indexes.
func entriesRead(t *testing.T, c *controllertest.Cluster, table string) (n int) {
	t.Helper()
	c.Replicas[0].Stop()
	conn := connect(t, c)
	defer conn.Close(t.Context())
	testkit.Eventually(t, func() error {
		return conn.QueryRow(t.Context(), "SELECT FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' HAVING count(*) = 1").Scan()
	})
	if err := conn.QueryRow(t.Context(), "SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = $1", table).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestAStartDoesNotReadTheBeadsThatWaitForWhatItHolds(t *testing.T) {
	const queued, starts = 3000, 20
	for name, shape := range map[string]struct {
		policy string
		labels func(i int) string
	}{
		"a resource":              {"", func(int) string { return `"labels": ["res:gpu"]` }},
		"a resource, and a token": {"", func(i int) string { return fmt.Sprintf(`"labels": ["fp:file-%d", "res:gpu"]`, i) }},
		"no footprint":            {`"serialWithoutFootprint": true`, func(int) string { return "" }},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, one, shape.policy)
			importNumbered(c, queued, shape.labels)
			byImport := entriesRead(t, c, "queue") // A look at the inbox during the import passes over all of its uncommitted entries.
			c.Replicas[0].Start()
			agent := c.Agent("host", 50)
			for i := range starts {
				agent.Sync(agent.Begin(fmt.Sprint("b", i)).Exit(0))
			}
			holding(c, agent, fmt.Sprint("b", starts))
			if read := entriesRead(t, c, "queue") - byImport; read < starts || read >= queued {
				t.Errorf("%d starts read %d entries of a queue of %d", starts, read, queued)
			}
		})
	}
}

func TestBeadsThatWaitedForATokenStartOnceTheSettingsNoLongerGiveThemIt(t *testing.T) {
	c := start(t, one, `"areas": {"ui": ["shared"]}`, labelled("first", "fp:shared"), labelled("still-waits", "fp:shared"), labelled("ui", "area:ui"))
	agent := c.Agent("host", 8)
	holding(c, agent, "first")
	c.Put(project, settings(`"areas": {"ui": ["pages"]}`, "")).OK()
	holding(c, agent, "first", "ui")
}

func TestWhyNamesTheRootOfALongChainAndReadsOnlyTheBeadsThatItNames(t *testing.T) {
	const n = 3000
	c := start(t, one, "")
	importNumbered(c, n, func(i int) string {
		if i == 0 {
			return `"assignee": "ada"`
		}
		return fmt.Sprintf(`"dependencies": [{"depends_on_id": "b%d", "type": "blocks"}]`, i-1)
	})
	reply := c.Get(path(fmt.Sprint("b", n-1)) + "/why").OK()
	mentions(t, reply, "obstacles", "b2999 waits for b2998", "not listed, b2999 waits for b0", "b0 is assigned to ada")
	if told, read := reply.Get("obstacles.#").Int(), entriesRead(t, c, "bead_details"); told > 50 || read > 200 {
		t.Errorf("it told of %d obstacles, and read %d beads whole", told, read)
	}
}

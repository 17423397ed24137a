package migrations_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

// upgraded starts a controller on the fixture of version 2, after some more statements. It also gives the file that version 2 exported.
func upgraded(t *testing.T, change func(*pgx.Conn)) (c *controllertest.Cluster, file string) {
	t.Helper()
	t.Parallel()
	const fixture = "testdata/00002_cheaper_attempts"
	url := pgtest.URL(t)
	if err := load(t, url, fixture+".sql"); err != nil {
		t.Fatal(err)
	}
	conn := testkit.Must(pgx.Connect(t.Context(), url))
	defer conn.Close(t.Context())
	change(conn)
	return timeless(t, url), recorded(t, fixture+".json").Replies[shop+"/export"].(string)
}

func TestMetadataThatVersion2KeptOnlyInALineIsTheBeads(t *testing.T) {
	const metadata = `{"n": 1767020000123456789, "odd": "\ud800 \u0000 \\u0041 é"}`
	line := `{"id":"old-1","title":"From bd","status":"closed","issue_type":"bug","updated_at":"2025-01-02T03:04:05Z","spec_id":"a\u00e9\\u","metadata":` + metadata + `}`
	c, _ := upgraded(t, func(conn *pgx.Conn) {
		testkit.Must(conn.Exec(t.Context(), "UPDATE bead_lines SET line = $1 WHERE bead_id = 'old-1'", []byte(line)))
	})
	if n := c.Get(shop+"/beads/old-1").Has("specId", `aé\u`).Get("metadata.n").Raw; n != "1767020000123456789" {
		t.Errorf("the number is %s", n)
	}
	if export := c.Get(shop + "/export").Body; !strings.Contains(export, line+"\n") {
		t.Errorf("the export lacks the line:\n%s", export)
	}
}

func TestAFileThatVersion2WroteUndoesNothingThatItStoredLater(t *testing.T) {
	c, file := upgraded(t, func(conn *pgx.Conn) {
		testkit.Must(conn.Exec(t.Context(), `UPDATE beads SET notes = 'not yet synced', labels = '{new}', version = 2, updated_at = updated_at + '1 hour'
		                                     WHERE id IN ('next', 'old-1');
		                                     UPDATE other_lines SET line = '{"_type":"memory","key":"style","value":"Newer"}'`))
	})
	c.Post(shop+"/import", file).Has("created", 0, "updated", 0)
	for _, id := range []string{"next", "old-1"} {
		c.Get(shop+"/beads/"+id).Has("notes", "not yet synced", "labels", []string{"new"})
	}
	c.Get(shop+"/memories").Has("items.0.value", "Newer")
	c.Get(shop+"/beads/done").Has("output.items", 3)
	c.Get(shop+"/beads/failed").Has("hold.kind", "failed")

	export := c.Get(shop + "/export").Body
	for line := range strings.Lines(file) {
		unchanged := strings.Contains(line, `"id":"epic"`)
		if unchanged && !strings.Contains(export, line) {
			t.Errorf("this line was rewritten, with nothing to add: %s", line)
		}
	}
}

func TestAPlanThatVersion2AppliedRevertsNoEdit(t *testing.T) {
	c, _ := upgraded(t, func(conn *pgx.Conn) {
		testkit.Must(conn.Exec(t.Context(), `UPDATE beads SET title = 'Ship it', priority = 0, version = 2, updated_at = updated_at + '1 hour' WHERE id = 'next'`))
	})
	const plan = `{"source": "host:/shop/heddle.yaml", "issues": %q, "beads": [{"id": "next", "title": "Ship", "dependsOn": ["running"]}]}`
	c.Put("/projects/unstamped", `{}`).OK()
	c.Post("/projects/unstamped/apply", fmt.Sprintf(plan, stamps.ReplaceAllString(c.Get(shop+"/export").Body, ""))).Has("unchanged", 1, "warnings.#", 1)
	c.Post(shop+"/apply", fmt.Sprintf(plan, "")).Has("unchanged", 1)
	c.Put("/projects/elsewhere", `{}`).OK()
	c.Post("/projects/elsewhere/apply", fmt.Sprintf(plan, c.Get(shop+"/export").Body)).Has("unchanged", 1)
	c.Get("/projects/elsewhere/beads/next").Has("title", "Ship it", "priority", 0)
}

package metrics_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestAScrapeThatKeepsFailingIsLoggedOnceEachTimeItBegins(t *testing.T) {
	t.Parallel()
	log := testkit.Must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	c := controllertest.Start(t, controllertest.Options{Log: slog.NewTextHandler(log, nil)})
	conn := c.Connect()
	for round := 1; round <= 2; round++ {
		testkit.Must(conn.Exec(t.Context(), "ALTER TABLE runs RENAME TO misplaced"))
		for range 3 {
			_, text := scrape(c, controllertest.AdminToken)
			wantLines(t, text, "heddle_database_up 0", "heddle_database_writable 0")
		}
		testkit.Must(conn.Exec(t.Context(), "ALTER TABLE misplaced RENAME TO runs"))
		_, text := scrape(c, controllertest.AdminToken)
		wantLines(t, text, "heddle_database_up 1", "heddle_database_writable 1")
		if logged := string(testkit.Must(os.ReadFile(log.Name()))); strings.Count(logged, "a scrape could not") != round {
			t.Fatalf("after %d spells of failure, the log is:\n%s", round, logged)
		}
	}
}

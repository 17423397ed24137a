package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestAFullDiskIsReportedOnceThoughSomeWritesStillFit(t *testing.T) {
	t.Parallel()
	for layout, statements := range map[string][]string{
		"the whole database": {"CREATE DATABASE app TABLESPACE small"},
		"its tables alone":   {"CREATE DATABASE app", "ALTER DATABASE app SET default_tablespace = small"},
	} {
		t.Run(layout, func(t *testing.T) {
			t.Parallel()
			disk, server := pgtest.NewDisk(t, 24), pgtest.Server(t)
			if err := os.Chown(disk.Dir, int(testkit.Must(os.Stat(dataFolder(t))).Sys().(*syscall.Stat_t).Uid), -1); err != nil {
				t.Fatal(err)
			}
			administer(t, server.URL("postgres"), append([]string{fmt.Sprintf("CREATE TABLESPACE small LOCATION '%s'", disk.Dir)}, statements...)...)
			o := newOutage(t, server.URL("app"))
			o.wantWrite(http.StatusCreated, "")
			var beads []string
			for i := range 500 {
				beads = append(beads, fmt.Sprintf(`{"title": "bead %d"}`, i))
			}
			plan := `{"beads": [` + strings.Join(beads, ", ") + `]}`

			free := disk.Fill()
			o.wantUnready("disk is full")
			for i := range 3 {
				o.want(http.MethodPost, "/api/v1/projects/p/apply", plan, http.StatusServiceUnavailable, "disk is full")
				o.want(http.MethodPut, "/api/v1/projects/p", fmt.Sprintf(`{"dispatch": {"width": %d}}`, i+1), http.StatusOK, "")
				o.want(http.MethodGet, "/readyz", "", http.StatusServiceUnavailable, "disk is full")
			}

			free()
			o.wantRecovered("No space left on device")
			o.want(http.MethodPost, "/api/v1/projects/p/apply", plan, http.StatusOK, "")
		})
	}
}

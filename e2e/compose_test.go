package e2e

import (
	"os"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/heddle-run/heddle/internal/testkit"
)

// PostgreSQL's image keeps its data at this path up to version 17. Later ones refuse a volume there, unless PGDATA names it.
func TestComposeTellsEveryPostgresImageWhereItsVolumeIs(t *testing.T) {
	t.Parallel()
	const path = "/var/lib/postgresql/data"
	var file struct {
		Services map[string]struct {
			Environment map[string]string
			Volumes     []string
		}
	}
	if err := yaml.Unmarshal(testkit.Must(os.ReadFile("../deploy/compose/compose.yaml")), &file); err != nil {
		t.Fatal(err)
	}
	if postgres := file.Services["postgres"]; postgres.Environment["PGDATA"] != path || !slices.Contains(postgres.Volumes, "postgres:"+path) {
		t.Errorf("PGDATA is %q and the volumes are %q, want both at %s", postgres.Environment["PGDATA"], postgres.Volumes, path)
	}
}

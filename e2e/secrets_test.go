package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

const privateKey = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n-----END PRIVATE KEY-----\n"

// offerSecrets is an agent's environment.
var offerSecrets = []string{"HEDDLE_AGENT_SECRETS=API_KEY,PIN,SSH_KEY", "API_KEY=sk-live-51HxQ", "PIN=4821", "SSH_KEY=" + privateKey}

// scriptProject is a folder whose beads each get one attempt at a shell script. The extra fields are the worker's.
func scriptProject(t *testing.T, script, extra, beads string) string {
	t.Helper()
	return rig.Folder(t, map[string]string{"heddle.yaml": fmt.Sprintf(`
name: shop
dispatch: {maxAttempts: 1}
workers: {default: {command: [sh, -ec, %s], %s}}
beads: %s
`, testkit.Must(json.Marshal(script)), extra, beads)})
}

// wantNotStored searches every row of every table.
func wantNotStored(t *testing.T, cluster *rig.Cluster, texts ...string) {
	t.Helper()
	conn := testkit.Must(pgx.Connect(t.Context(), cluster.DatabaseURL))
	defer conn.Close(t.Context())
	testkit.Must(conn.Exec(t.Context(), "SET bytea_output = escape"))
	tables := testkit.Must(conn.Query(t.Context(), "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"))
	for _, table := range testkit.Must(pgx.CollectRows(tables, pgx.RowTo[string])) {
		rows := testkit.Must(conn.Query(t.Context(), "SELECT whole::text FROM "+table+" whole"))
		for _, row := range testkit.Must(pgx.CollectRows(rows, pgx.RowTo[string])) {
			for _, text := range texts {
				if strings.Contains(row, text) {
					t.Errorf("%s holds %q: %.300s", table, text, row)
				}
			}
		}
	}
}

func TestASecretThatAWorkerPassesToBdOrPrintsIndentedIsNeverStored(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, rig.Options{})
	cluster.StartAgent("lab", 1, offerSecrets...)
	dir := scriptProject(t, `
		echo "$SSH_KEY" | sed 's/^/    /'
		bd comment "$HEDDLE_BEAD_ID" "key $API_KEY, pin $PIN, token $HEDDLE_TOKEN"
		bd update "$HEDDLE_BEAD_ID" --notes "$(echo "$SSH_KEY" | sed 's/^/> /')" --add-label "key:$API_KEY" --remove-label "old:$API_KEY"
		bd create "Rotate $API_KEY" --type feature --description "$SSH_KEY" --deps "discovered-from:$HEDDLE_BEAD_ID"
		if bd create Named --type feature --id "shop-$API_KEY"; then exit 1; fi
		if bd update "$HEDDLE_BEAD_ID" --status "$API_KEY"; then exit 1; fi
		if bd create Typed --type "$API_KEY"; then exit 1; fi
		if bd create Linked --type feature --deps "$API_KEY:$HEDDLE_BEAD_ID"; then exit 1; fi
		if bd dep add "$HEDDLE_BEAD_ID" "external:$API_KEY" --type related; then exit 1; fi
		bd close "$HEDDLE_BEAD_ID" --reason "used $API_KEY"`,
		"secrets: [API_KEY, PIN, SSH_KEY]", "[{id: shop-4821, title: Deploy}]")

	cluster.Heddle("run", dir).Wait()

	cluster.Heddle("export", "--project", "shop").Exits(0, "key ***, pin ***, token ***", `"key:***"`, "Rotate ***", `"close_reason":"used ***"`, `"depends_on_id":"shop-4821"`)
	cluster.Heddle("logs", "--project", "shop", "shop-4821").Exits(0, strings.Repeat("    ***\n", 4))
	wantNotStored(t, cluster, "sk-live", "MIIEvQ", "BKcwgg", "hp_1_", ".fp1.")
}

func TestASecretThatAContainerSendsWithItsTokenIsNeverStored(t *testing.T) {
	t.Parallel()
	image := dockertest.Busybox(t)
	cluster := rig.NewCluster(t, rig.Options{})
	cluster.StartAgent("lab", 1, append([]string{"HEDDLE_AGENT_RUNTIMES=docker", "HEDDLE_AGENT_HOST_NETWORK=true"}, offerSecrets...)...)
	dir := scriptProject(t, `
		post() { wget -qO- --header "Authorization: Bearer $HEDDLE_TOKEN" --post-data "$2" "$HEDDLE_URL/api/v1/projects/shop/beads$1"; }
		echo "$SSH_KEY" | sed 's/^/    /'
		post /a/comments "{\"text\": \"key \\u0073${API_KEY#s}\"}"
		post "" '{"title": "Next", "type": "feature", "dependencies": [{"id": "a", "type": "related", "metadata": "{\"key\": \"'$API_KEY'\"}"}]}'`,
		`image: "`+image+`", network: host, secrets: [API_KEY, SSH_KEY]`, "[{id: a, title: Deploy}]")

	cluster.Heddle("run", dir).Wait()

	cluster.Heddle("export", "--project", "shop").Exits(0, `"key ***"`, `{\"key\": \"***\"}`)
	wantNotStored(t, cluster, "sk-live", "MIIEvQ", "BKcwgg")
}

func TestAnOutputThatHoldsASecretFailsItsAttemptAndIsNeverAltered(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, rig.Options{})
	cluster.StartAgent("lab", 2, offerSecrets...)
	dir := scriptProject(t, `case $HEDDLE_BEAD_ID in
		hash) echo "{\"output\": {\"commit\": \"9fe${PIN}ab\"}}";;
		text) echo "{\"reason\": \"pin $PIN\", \"output\": {\"commit\": \"9fe\"}}";;
		esac >"$HEDDLE_RESULT_FILE"`,
		"secrets: [PIN]", "[{id: hash, title: Hash}, {id: text, title: Text}]")

	run := cluster.Heddle("run", dir)
	run.Wait()

	cluster.Heddle("show", "--project", "shop", "text").Exits(0, "pin ***")
	wantNotStored(t, cluster, "9fe***ab", "9fe4821ab")
	if bead := testkit.Must(cluster.API.GetBeadWithResponse(t.Context(), "shop", "hash")).JSON200; bead.Status != "blocked" {
		t.Errorf("the bead is %s", bead.Status)
	}
	run.Exits(1, "its output holds one of the worker's secrets")
}

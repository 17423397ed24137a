package e2e

import (
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestAnOutputIsShownAsItsWorkerWroteIt(t *testing.T) {
	t.Parallel()
	const (
		ordinary = `{"z":1767020000123456789,"pi":3.14159265358979323846,"a":[1.0,-9007199254740993,1E3],"text":"<é>"}`
		extreme  = `[1e400,1e-400]`
	)
	cluster := rig.NewCluster(t, rig.Options{})
	cluster.StartAgent("lab", 2)
	dir := rig.Folder(t, map[string]string{"heddle.yaml": `
name: sums
workers:
  default: {command: [sh, -c, 'echo "{\"output\": $OUTPUT}" >"$HEDDLE_RESULT_FILE"'], env: {OUTPUT: '` + ordinary + `'}}
  extreme: {command: [sh, -c, 'echo "{\"output\": $OUTPUT}" >"$HEDDLE_RESULT_FILE"'], env: {OUTPUT: '` + extreme + `'}}
beads:
  - {id: ordinary, title: Ordinary}
  - {id: after, title: After, dependsOn: [ordinary], labels: [no-dispatch]}
  - {id: extreme, title: Extreme, labels: ["worker:extreme"]}
`})
	holds := func(place, text, output string) {
		t.Helper()
		if !strings.Contains(strings.Join(strings.Fields(text), ""), output) {
			t.Errorf("%s lacks %s:\n%s", place, output, text)
		}
	}
	prints := func(output, command string) {
		t.Helper()
		holds(command, cluster.Heddle(strings.Fields(command+" --project sums")...).Exits(0).Stdout(), output)
	}
	browser := &http.Client{Jar: testkit.Must(cookiejar.New(nil))}
	page := func(id string) string {
		reply, err := browser.PostForm(cluster.URL+"/login", url.Values{"token": {cluster.Token}, "next": {"/projects/sums/beads/" + id}})
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		return html.UnescapeString(string(testkit.Must(io.ReadAll(reply.Body))))
	}

	cluster.Heddle("run", dir, "--only", "ordinary").Exits(0)
	for _, command := range []string{
		"show ordinary", "show ordinary --json", "show after --json", "list --all --json", "graph --all --json",
		"dep tree after --json", "update ordinary --priority 1 --json",
	} {
		prints(ordinary, command)
	}
	holds("the bead's page", page("ordinary"), ordinary)
	bead := testkit.Must(cluster.API.GetBeadWithResponse(t.Context(), "sums", "ordinary")).JSON200
	holds("the Go client's bead", string(testkit.Must(json.Marshal(bead.Output))), `"pi":3.14159265358979323846,`)

	cluster.Heddle("run", dir, "--only", "extreme").Exits(0)
	prints(extreme, "show extreme")
	prints(extreme, "list --all --json")
	holds("the bead's page", page("extreme"), extreme)
}

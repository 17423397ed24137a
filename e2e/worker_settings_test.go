package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func settingsWith(worker string) string { return `{"workers": {"default": ` + worker + `}}` }

func scenarioWith(worker string) string {
	return `{"phases": [{"action": "join", "peer": ` + worker + `}]}`
}

func TestAWorkerThatNoEngineWouldTakeOrThatWouldWriteToTheHostIsRefusedWhenStored(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	const mount = `"mounts": [{"source": "/home/me/shop", "target": "/src/"}], `
	for fields, says := range map[string]string{
		`"memory": "512"`:   "did you mean 512m?",
		`"memory": "2"`:     "did you mean 2g?",
		`"memory": "0.5"`:   "did you mean 0.5g?",
		`"memory": "5m"`:    "the least is 6m",
		`"cpus": 0.001`:     "less than 0.01",
		`"cpus": 100000`:    "no host has",
		`"user": "a:b:c"`:   "USER:GROUP",
		`"user": "1000:-1"`: "-1 is not an id",
		`"healthCheck": {"command": ["true"], "interval": "10us"}`:                        "less than 1ms",
		`"env": {"A": "` + strings.Repeat("a", 128<<10) + `"}`:                            "128 KiB",
		`"mounts": [{"source": "/a", "target": "/"}]`:                                     "nothing at /",
		`"mounts": [{"source": "/a", "target": "/heddle"}]`:                               "/heddle/bead.json",
		`"mounts": [{"source": "/a", "target": "/x"}, {"source": "/b", "target": "/x/"}]`: "another mount",
		mount + `"files": {"/src/conf": ""}`:                                              "written to the host",
		mount + `"files": {"/src": ""}`:                                                   "written to the host",
		mount + `"files": {"/tmp/..//src/./a/conf": ""}`:                                  "written to the host",
		`"mounts": [{"source": "/a", "target": "/x/y"}], "files": {"/x": ""}`:             "needs a folder",
		`"workdir": "/x/y", "files": {"/x": ""}`:                                          "needs a folder",
		`"files": {"/heddle": ""}`:                                                        "/heddle/bead.json",
		`"files": {"/heddle/result.json": "{}"}`:                                          "/heddle/result.json",
		`"files": {"/etc/hosts": ""}`:                                                     "its own /etc/hosts",
		`"files": {"/dev/shm/a": ""}`:                                                     "its own /dev",
		`"files": {"/a/": ""}`:                                                            "names a folder",
		`"files": {"/a": "", "//a": ""}`:                                                  "the same file",
		`"files": {"/a": "", "/a/b": ""}`:                                                 "cannot hold",
	} {
		worker := `{"image": "i", ` + fields + `}`
		for _, reply := range []*controllertest.Reply{c.Put("/projects/p", settingsWith(worker)), c.Post("/runs", scenarioWith(worker))} {
			if !strings.Contains(reply.Get("detail").String(), says) {
				t.Errorf("%.100s: want a refusal with %q, got %.200s", fields, says, reply.Body)
			}
		}
	}
	c.Put("/projects/p", settingsWith(`{"command": ["w"], "workdir": "sub"}`)).Refused(http.StatusBadRequest, "invalid", "absolute path")
	c.Put("/projects/p", settingsWith(`{"image": "i", "memory": "6m", "cpus": 0.01, "user": "node:50", `+mount+
		`"files": {"/src2/conf": "", "/heddle/work.sh": "", "/etc/hosts.allow": ""}}`)).OK()
}

func TestStoredSettingsThatWouldNowBeRefusedStillOpen(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put("/projects/p", settingsWith(`{"image": "i"}`)).OK()
	testkit.Must(c.Connect().Exec(t.Context(), `UPDATE projects SET settings = jsonb_set(settings, '{workers,default,memory}', '"512"')`))
	c.Patch("/projects/p/dispatch", `{"width": 2}`).OK()
	c.Post("/projects/p/beads", `{"title": "a bead"}`).OK()
	c.Get("/projects/p").Has("workers.default.memory", "512", "dispatch.width", 2)
}

func TestAGraceOfZeroReachesTheAgentFromAProjectsFileAndFromAScenario(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	dir := rig.Folder(t, map[string]string{
		"heddle.yaml":   "name: p\nworkers: {default: {image: i, stopGrace: 0s}}\nbeads: [{id: one, title: One}]",
		"scenario.yaml": "phases: [{action: join, peer: {image: i, stopGrace: 0s}}]",
	})
	env := []string{"HEDDLE_URL=" + c.URL(), "HEDDLE_TOKEN=" + c.Token}
	rig.Start(t, "heddle", env, "apply", dir).Exits(0)
	rig.Start(t, "heddle", env, "dispatch", "on", "--project", "p").Exits(0)
	rig.Start(t, "heddle", env, "runs", "start", dir+"/scenario.yaml").Exits(0)
	for _, p := range c.Agent("a", 2, func(r *client.Registration) { r.Features = placement.BuiltIn() }).AwaitCount(2) {
		if grace := p.Spec.Worker.StopGrace; grace != "0s" {
			t.Errorf("peer %s has the grace %q", p.ID, grace)
		}
	}
}

package landing

import (
	"encoding/hex"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

// newContainerProject runs every worker and gate in an image that has no git, as a user that is not root. Its remote asks for a login.
func newContainerProject(t *testing.T, hosts []string, options ...option) *project {
	t.Helper()
	t.Parallel()
	image := dockertest.Busybox(t)
	f := startFleet(t, rig.Options{})
	for _, id := range hosts {
		f.startHost(id, "HEDDLE_AGENT_RUNTIMES=docker", "HEDDLE_AGENT_BIND_MOUNTS=true")
	}
	return f.newProject(t, append([]option{overHTTP, func(p *project) {
		for name, w := range p.settings.Workers {
			w.Image, w.User, w.Network, w.Mounts = image, "1234:5678", "none", []client.Mount{{Source: p.records, Target: p.records}}
			p.settings.Workers[name] = w
		}
	}}, options...)...)
}

func TestAContainerWithNoGitGoesOnFromAnotherHostsWorkAndLandsNoneOfHeddlesFiles(t *testing.T) {
	uploads := map[string]string{"/etc/TASK.md": "Be brief.\n"}
	p := newContainerProject(t, []string{"east", "west"}, workOn("east"), withWorker("default", func(w *client.Worker) { w.Files = uploads }))
	p.create("a")
	first := p.nextWorker("a")
	wantEqual(t, "the first container", first.run("id -u; pwd; which git || echo no git; cat /etc/TASK.md README.md; find . ! -user 1234"), "1234\n/workspace\nno git\nBe brief.\n# Shop")
	p.configure(workOn("west"))
	first.finish(`mkdir src; echo draft >src/note; printf '#!/bin/sh\n' >run; chmod +x run; ln -s src/note link; exit 1`)

	next := p.nextWorker("a")
	wantEqual(t, "the next host", next.host, "west")
	wantEqual(t, "its checkout", next.run("./run; cat link"), "draft")
	p.wantOnBranch()
	next.run("echo final >>src/note; echo more >>README.md")
	next.answer(`{"reason": "Done"}`)

	p.awaitLanded("a")
	p.wantFiles("link", "run", "src/note")
	wantEqual(t, "the note", p.remote.File(branch, "src/note"), "draft\nfinal\n")
	wantEqual(t, "the modes", p.remote.Git("ls-tree", "--format=%(objectmode)", branch, "link", "run"), "120000\n100755")
	p.wantNowhereOnRemote("Be brief.")
}

func TestAWorkerWhoseFilesWouldBeInItsCheckoutIsRefused(t *testing.T) {
	p := sharedFleet(t).newProject(t)
	p.settings.Workers["default"] = client.Worker{Image: "coder", Files: map[string]string{"/workspace/TASK.md": "Be brief.\n"}}

	_, err := p.API.PutProjectWithResponse(t.Context(), p.name, p.settings)

	wantText(t, "the refusal", fmt.Sprint(err), "/workspace/TASK.md", "in the checkout")
}

func TestAContainerGetsNoLoginAndNeitherItsHooksNorItsSecretsLeaveIt(t *testing.T) {
	p := newContainerProject(t, []string{"east"}, withSecret)
	p.create("a")
	w := p.nextWorker("a")

	seen := w.run("env; cat .git/config; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null || true")
	wantText(t, "what the worker sees", seen, apiKey, "[core]")
	inspected, files := p.containerOf(w)
	wantText(t, "the container's configuration", inspected, apiKey)
	wantEqual(t, "whether the container's files have its checkout", strings.Contains(files, "# Shop\n"), true)
	for where, text := range map[string]string{"the worker sees": seen, "the container's configuration has": inspected, "the container's files have": files} {
		for _, login := range []string{gittest.Password, "credential.helper", "[credential", "[remote "} {
			if strings.Contains(text, login) {
				t.Errorf("%s %q", where, login)
			}
		}
	}
	w.finish(plantHooks + "\necho $API_KEY >config.ini")

	p.wantKeptOffTheRemote(apiKey)
	p.create("b")
	p.nextWorker("b").finish(plantHooks + "\necho done >b")
	p.awaitLanded("a", "b")
	wantEqual(t, "whether a hook ran", exists(p.record("hooked")), false)
	p.wantNotStored(gittest.Password, apiKey)
}

// containerOf returns what the engine knows of a worker's container, and an archive of all its files.
func (p *project) containerOf(w *worker) (inspected, files string) {
	p.t.Helper()
	engine := dockertest.Engine(p.t)
	for _, c := range dockertest.Containers(p.t, "run.heddle.peer="+w.peer()) {
		if c.Image != p.settings.Workers["default"].Image {
			continue
		}
		_, raw, err := engine.ContainerInspectWithRaw(p.t.Context(), c.ID, false)
		inspected = string(testkit.Must(raw, err))
		// Unlike an export, a copy has the volumes too.
		archive, _, err := engine.CopyFromContainer(p.t.Context(), c.ID, "/")
		files = string(testkit.Must(io.ReadAll(testkit.Must(archive, err))))
		archive.Close()
		return inspected, files
	}
	p.t.Fatalf("peer %s has no container", w.peer())
	return "", ""
}

// wantNotStored searches a dump of the database, and all that the programs have logged.
func (p *project) wantNotStored(secrets ...string) {
	p.t.Helper()
	program, err := exec.LookPath("pg_dump")
	if err != nil {
		testkit.Lacks(p.t, "pg_dump", err)
	}
	database, _, _ := strings.Cut(p.DatabaseURL, "?")
	dump := string(testkit.Must(exec.Command(program, database).Output()))
	wantText(p.t, "the dump", dump, p.server.URL)
	kept := map[string]string{"the dump": dump, "the controller's log": p.Replicas[0].Output()}
	for id, host := range p.hosts {
		kept["the log of "+id] = host.Output()
	}
	for where, text := range kept {
		for _, secret := range secrets {
			if strings.Contains(text, secret) || strings.Contains(text, hex.EncodeToString([]byte(secret))) {
				p.t.Errorf("%s has %q", where, secret)
			}
		}
	}
}

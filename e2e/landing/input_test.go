package landing

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

// wantOneMessageUntilFixed files two beads, which must wait unblamed with one item in the inbox, and land after the fix.
func (p *project) wantOneMessageUntilFixed(fix func(), says ...string) {
	p.t.Helper()
	p.create("a")
	p.create("b")
	p.awaitInbox(says...)
	p.wantUnblamed("a")
	p.wantUnblamed("b")

	fix()

	for _, landed := range [][]string{{"a"}, {"a", "b"}} {
		id := landed[len(landed)-1]
		p.nextWorker(id).finish("echo done >" + id)
		p.awaitLanded(landed...)
		p.wantAttempts(id, 1)
	}
}

func TestAWrongURLGivesOneMessageAndBlamesNoBead(t *testing.T) {
	p := sharedFleet(t).newProject(t, overHTTP)
	wrong := strings.TrimSuffix(p.server.URL, "remote.git") + "misspelt.git"
	p.configure(withURL(wrong))
	p.wantOneMessageUntilFixed(func() { p.configure(withURL(p.server.URL)) }, wrong, "not found", "repository.url")
	p.awaitEmptyInbox()
}

func TestWorkThatIsUnderWayWhenTheURLIsSetWrongLandsOnceItIsCorrected(t *testing.T) {
	p := sharedFleet(t).newProject(t, holdGates)
	p.submit("queued", "echo done >queued")
	p.nextGate("queued")
	p.create("running")
	w := p.nextWorker("running")

	wrong := filepath.Join(p.records, "misspelt.git")
	p.configure(withURL(wrong))
	w.finish("echo done >running")
	p.awaitRemoved(w)
	p.releaseGates()
	p.awaitInbox(wrong, "does not appear to be a git repository")
	p.wantUnblamed("queued")
	p.wantUnblamed("running")
	p.configure(withURL(p.remote.Dir))

	p.awaitLanded("queued", "running")
	for _, id := range []string{"queued", "running"} {
		p.wantAttempts(id, 1)
		wantEqual(t, "the count of workers", len(p.workers(id)), 1)
	}
}

func TestAHostWithNoLoginGivesOneMessageAndBlamesNoBead(t *testing.T) {
	f := newFleet(t)
	f.startHost("stranger", gittest.Env()...)
	p := f.newProject(t, overHTTP)
	p.wantOneMessageUntilFixed(func() { f.startHost("east") }, "stranger", p.server.URL, "could not read Username", "login")
}

func TestAHostWithoutGitGivesOneMessageAndBlamesNoBead(t *testing.T) {
	f := newFleet(t)
	f.startHost("bare", "PATH="+rig.Dir(t))
	f.hosts["bare"].Await("install git")
	p := f.newProject(t)
	p.wantOneMessageUntilFixed(func() { f.startHost("east") }, "git")
	p.awaitEmptyInbox()
}

func TestAHostThatMayNotUseTheRepositoryGivesOneMessageAndBlamesNoBead(t *testing.T) {
	f := newFleet(t)
	f.startHost("choosy", "HEDDLE_AGENT_REPOSITORIES=")
	p := f.newProject(t)
	p.wantOneMessageUntilFixed(func() { f.startHost("east", "HEDDLE_AGENT_REPOSITORIES="+filepath.Dir(p.remote.Dir)+"/") }, "HEDDLE_AGENT_REPOSITORIES")
	p.awaitEmptyInbox()
}

func TestAnUnknownGateOrAPasswordInTheURLIsRefusedAndQueuedWorkLandsAsBefore(t *testing.T) {
	p := sharedFleet(t).newProject(t, overHTTP, holdGates)
	p.submit("a", "echo done >a")
	withPassword := strings.Replace(p.server.URL, "://", "://"+gittest.User+":"+gittest.Password+"@", 1)

	for says, repository := range map[string]client.Repository{
		`"tsets"`:  {URL: p.server.URL, Gate: "tsets"},
		"password": {URL: withPassword, Gate: "tests"},
	} {
		settings := p.settings
		settings.Repository = &repository
		_, err := p.API.PutProjectWithResponse(t.Context(), p.name, settings)
		if problem, ok := errors.AsType[*client.Problem](err); !ok || problem.Status != http.StatusBadRequest {
			t.Fatalf("storing %+v gave %v", repository, err)
		}
		file := fmt.Sprintf("name: %s\nrepository: {url: %q, gate: %s}\nworkers: {default: {command: [work]}, tests: {command: [test]}}\n", p.name, repository.URL, repository.Gate)
		_, printed, _ := strings.Cut(p.command("apply", rig.Folder(t, map[string]string{"heddle.yaml": file})).Exits(1, "heddle.yaml:2").Stderr(), "Error: ")
		for _, message := range []string{err.Error(), printed} {
			wantText(t, "the refusal", message, says)
			if strings.Contains(message, gittest.Password) || strings.Contains(strings.TrimSpace(message), "\n") {
				t.Errorf("the refusal is %q", message)
			}
		}
	}

	p.releaseGates()
	p.awaitLanded("a")
	p.wantAttempts("a", 1)
}

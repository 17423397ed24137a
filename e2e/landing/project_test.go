package landing

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

// branch is where changes land by default.
const branch = "heddle"

// project dispatches to the workers of testdata/worker.sh, and lands on a remote of its own through testdata/test.sh.
type project struct {
	*fleet
	t        *testing.T
	name     string
	settings client.Settings
	remote   *gittest.Remote
	// server is nil unless the remote is reached over HTTP.
	server *gittest.Server
	// records is the folder in which workers, gates and hooks meet the test.
	records string
	// met has the peers that nextWorker or nextGate has returned.
	met map[string]bool
}

// An option changes a project's settings, or prepares its remote.
type option func(*project)

func (f *fleet) newProject(t *testing.T, options ...option) *project {
	t.Helper()
	p := &project{fleet: f, t: t, name: "shop-" + strings.ToLower(rand.Text()[:6]), remote: gittest.Empty(t), records: rig.Dir(t), met: map[string]bool{}}
	p.moveRemote(p.remote.Dir, "remote.git")
	p.remote.Commit("main", "Start", gittest.Files{"README.md": "# Shop\n", "test.sh": read("testdata/test.sh")})
	write(t, p.record("worker.sh"), read("testdata/worker.sh"))
	for _, dir := range []string{p.records, p.record("workers"), p.record("gates")} {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.Chmod(dir, 0o777); err != nil { // A container's user writes here.
			t.Fatal(err)
		}
	}
	env := map[string]string{"RECORDS": p.records}
	steered := client.Worker{Command: []string{"sh", p.record("worker.sh")}, Env: env}
	p.settings = client.Settings{
		Workers:    map[string]client.Worker{"default": steered, "judge": steered, "tests": {Command: []string{"sh", "test.sh"}, Env: env}},
		Dispatch:   client.Dispatch{Enabled: true, RetryDelay: "0s"},
		Repository: &client.Repository{URL: p.remote.Dir, Gate: "tests"},
	}
	p.configure(options...)
	if f.isShared {
		t.Cleanup(p.delete)
	}
	t.Cleanup(p.logIfFailed)
	return p
}

// moveRemote puts the remote where a host may still write to it as the test ends.
func (p *project) moveRemote(from, name string) {
	p.remote.Dir = filepath.Join(rig.Dir(p.t), name)
	if err := os.Rename(from, p.remote.Dir); err != nil {
		p.t.Fatal(err)
	}
}

// delete keeps a fleet that others share from going on with the project. Its workers end when their folders go.
func (p *project) delete() {
	ctx := context.Background()
	testkit.Must(p.API.PauseProjectWithResponse(ctx, p.name, client.PauseRequest{}))
	testkit.Eventually(p.t, func() error {
		if err := os.RemoveAll(p.records); err != nil {
			return err
		}
		_, err := p.API.DeleteProjectWithResponse(ctx, p.name)
		return err
	})
}

// configure applies the options, and stores the settings.
func (p *project) configure(options ...option) {
	p.t.Helper()
	for _, apply := range options {
		apply(p)
	}
	testkit.Must(p.API.PutProjectWithResponse(p.t.Context(), p.name, p.settings))
}

func overHTTP(p *project) {
	p.server = p.remote.Serve()
	p.settings.Repository.URL = p.server.URL
}

func withURL(url string) option { return func(p *project) { p.settings.Repository.URL = url } }

func withWorker(name string, edit func(*client.Worker)) option {
	return func(p *project) {
		worker := p.settings.Workers[name]
		edit(&worker)
		p.settings.Workers[name] = worker
	}
}

// workOn keeps the next attempts to one host.
func workOn(host string) option {
	return withWorker("default", func(w *client.Worker) { w.AgentID = host })
}

func (p *project) record(name ...string) string {
	return filepath.Join(p.records, filepath.Join(name...))
}

func (p *project) logIfFailed() {
	if !p.t.Failed() {
		return
	}
	var history strings.Builder
	for event, err := range p.API.Events(context.Background(), client.ListEventsParams{Project: &p.name}) {
		if err != nil {
			fmt.Fprintln(&history, err)
			break
		}
		fmt.Fprintln(&history, event.At.Format("04:05.000"), event.Kind, event.BeadID, event.AgentID, event.Detail)
	}
	p.t.Logf("the project's events:\n%s", &history)
	if p.isShared {
		p.t.Logf("the shared programs printed:\n%s%s%s", p.Replicas[0].Output(), p.hosts["east"].Output(), p.hosts["west"].Output())
	}
}

func all[T any](items iter.Seq2[T, error]) (list []T) {
	for item, err := range items {
		list = append(list, testkit.Must(item, err))
	}
	return list
}

// create files a task.
func (p *project) create(id string, dependsOn ...string) {
	p.file(client.NewBead{ID: id, Title: "Do " + id, DependsOn: dependsOn})
}

func (p *project) file(bead client.NewBead) {
	testkit.Must(p.API.CreateBeadWithResponse(p.t.Context(), p.name, nil, bead))
}

// submit files a task whose worker runs the script, and returns once its change is past being saved. So changes queue in the order of the calls.
func (p *project) submit(id, script string) {
	p.t.Helper()
	p.create(id)
	p.nextWorker(id).finish(script)
	p.awaitChange(id, "reviewing", "awaiting-approval", "queued", "testing", "passed", "landed", "rejected")
}

// heddle runs a command on the project, which must succeed.
func (p *project) heddle(args ...string) string {
	p.t.Helper()
	return p.command(append(args, "--project", p.name)...).Exits(0).Stdout()
}

// command is Cluster.Heddle, but belongs to the project's test, not to the one that started the fleet.
func (p *project) command(args ...string) *rig.Process {
	return rig.Start(p.t, "heddle", []string{"HEDDLE_URL=" + p.URL, "HEDDLE_TOKEN=" + p.Token}, args...)
}

func (p *project) bead(id string) *client.Bead {
	return testkit.Must(p.API.GetBeadWithResponse(p.t.Context(), p.name, id)).JSON200
}

func (p *project) awaitStatus(id, status string) (bead *client.Bead) {
	p.t.Helper()
	testkit.Eventually(p.t, func() error {
		bead = p.bead(id)
		if bead.Status != status {
			return fmt.Errorf("%s is %s, not %s", id, bead.Status, status)
		}
		return nil
	})
	return bead
}

func (p *project) changes(id string) []client.Change {
	return all(p.API.Changes(p.t.Context(), p.name, client.ListChangesParams{Bead: &id}))
}

// awaitChange waits until the bead's latest change is in one of the states.
func (p *project) awaitChange(id string, states ...string) (latest client.Change) {
	p.t.Helper()
	testkit.Eventually(p.t, func() error {
		changes := p.changes(id)
		if len(changes) == 0 {
			return fmt.Errorf("%s has no change", id)
		}
		latest = changes[len(changes)-1]
		if !slices.Contains(states, latest.State) {
			return fmt.Errorf("the change of %s is %s (%s), not %q", id, latest.State, latest.Detail, states)
		}
		return nil
	})
	return latest
}

func (p *project) peers() []client.Peer {
	return all(p.API.Peers(p.t.Context(), client.ListPeersParams{Project: &p.name}))
}

func (p *project) inbox() []client.InboxItem {
	return all(p.API.Inbox(p.t.Context(), client.ListInboxParams{Project: &p.name}))
}

// awaitInbox waits until the inbox has one item and no other, and checks that it says each part.
func (p *project) awaitInbox(parts ...string) client.InboxItem {
	p.t.Helper()
	var items []client.InboxItem
	testkit.Eventually(p.t, func() error {
		items = p.inbox()
		if len(items) == 0 {
			return fmt.Errorf("the inbox is empty, and should say %q", parts)
		}
		return nil
	})
	if len(items) > 1 {
		p.t.Errorf("the inbox has more than one item: %+v", items)
	}
	wantText(p.t, "the inbox", items[0].Title+"\n"+items[0].Detail, parts...)
	return items[0]
}

func (p *project) awaitEmptyInbox() {
	p.t.Helper()
	testkit.Eventually(p.t, func() error {
		if items := p.inbox(); len(items) > 0 {
			return fmt.Errorf("the inbox has %+v", items)
		}
		return nil
	})
}

// countEvents counts those of one kind in the project's history.
func (p *project) countEvents(kind string) int {
	events := all(p.API.Events(p.t.Context(), client.ListEventsParams{Project: &p.name}))
	return len(slices.DeleteFunc(events, func(e client.Event) bool { return e.Kind != kind }))
}

// fetch has a host look at the remote, and ends any back-off.
func (p *project) fetch() { testkit.Must(p.API.FetchBranchWithResponse(p.t.Context(), p.name)) }

// wantUnblamed checks that the bead is still to be done, and has lost no attempt.
func (p *project) wantUnblamed(id string) {
	p.t.Helper()
	if bead := p.bead(id); bead.Status == "closed" || bead.Status == "blocked" || bead.Attempts != 0 || bead.Failure != "" {
		p.t.Errorf("%s is %s, has spent %d attempts, and has the failure %q", id, bead.Status, bead.Attempts, bead.Failure)
	}
}

// wantAttempts checks how many attempts a closed bead took, with the one that succeeded.
func (p *project) wantAttempts(id string, attempts int) {
	p.t.Helper()
	wantEqual(p.t, "the count of attempts at "+id, p.awaitStatus(id, "closed").Attempts, attempts)
}

package retention_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/server/retention"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// set stores a set whose one file is named after it.
func (s *site) set(name string) string { return s.Store(controllertest.Files{name: name}) }

// leave runs an attempt at a bead, which leaves a set of that name. It returns the peer's path.
func (s *site) leave(id string, code int, name string) string {
	p := s.host.Begin(id)
	s.host.Sync(p.Leave(code, s.set(name)))
	if code == 0 {
		s.Await("/projects/p/beads/"+id, "status", "closed")
	}
	return "/peers/" + p.ID
}

// expectFilesAfter lets days pass, prunes with an age for files, and checks which content is left in the store.
func (s *site) expectFilesAfter(days int, age retention.Age, want ...string) {
	s.t.Helper()
	s.Replicas[0].Stop() // Its own first round could hold the lock.
	defer s.Replicas[0].Start()
	s.wait(days)
	if err := retention.New(s.db, filestore.New(s.db, nil), retention.Policy{Files: age}).Prune(s.t.Context()); err != nil {
		s.t.Fatal(err)
	}
	var got []string
	if err := s.db.Pool().QueryRow(s.t.Context(), "SELECT ARRAY(SELECT convert_from(data, 'UTF8') FROM blob_chunks)").Scan(&got); err != nil {
		s.t.Fatal(err)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.t.Fatalf("the store has %q, not %q", got, want)
	}
}

const byDefault = retention.Age(0)

func TestTheFilesOfSuccessesAndRunsAreKeptForGoodUnlessAnAgeIsSet(t *testing.T) {
	s := newSite(t)
	s.Put("/projects/p", `{"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true, "retryDelay": "0s"}}`).OK()
	s.Post("/projects/p/beads", `{"id": "a", "title": "A"}`).OK()
	failure, success := s.leave("a", 1, "failure"), s.leave("a", 0, "success")
	run := "/runs/" + s.Post("/runs", `{"phases": [{"action": "join", "peer": {"command": ["serve"], "upload": ["."], "uploadId": "`+s.set("script")+`"}}]}`).OK().Get("id").String()
	s.host.Sync(s.host.AwaitCount(1)[0].Leave(0, s.set("run")))
	s.Await(run, "state", "completed")

	s.expectFilesAfter(29, byDefault, "failure", "success", "run", "script")
	s.expectFilesAfter(1000, byDefault, "success", "run", "script")
	s.Get(failure).Refused(http.StatusNotFound, "peer_not_found")
	s.Get(success+"/files").Has("items.#.path", []string{"success"})
	s.Get(run).OK()

	s.expectFilesAfter(0, 2000*retention.Day, "success", "run", "script")
	s.expectFilesAfter(0, 100*retention.Day)
	s.Get(run).Refused(http.StatusNotFound, "run_not_found")
	s.Get(success+"/files/content?path=success").Refused(http.StatusConflict, "files_deleted")
}

func TestWhatAnOpenBeadNeedsIsKeptWhateverItsAge(t *testing.T) {
	s := newSite(t)
	s.Put("/projects/p", `{"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true, "maxAttempts": 1}}`).OK()
	s.Post("/projects/p/apply", `{"beads": [
		{"id": "lone", "title": "T"}, {"id": "fetch", "title": "T"}, {"id": "held", "title": "T"}, {"id": "train", "title": "T", "matrix": {"n": [1]}},
		{"id": "plot", "title": "T", "dependsOn": ["fetch", "train"], "labels": ["no-dispatch"]}]}`).OK()
	for _, p := range s.host.AwaitCount(4) {
		s.host.Sync(p.Leave(map[string]int{"held": 1}[p.BeadID], s.set(p.BeadID)))
	}
	s.Await("/projects/p/beads/plot", "ready", true)
	s.Await("/projects/p/beads/held", "status", "blocked")
	s.Await("/projects/p/beads/lone", "status", "closed")
	s.expectFilesAfter(1000, retention.Day, "fetch", "train.n-1", "held")

	s.Post("/projects/p/beads/plot/close", nil).OK()
	s.expectFilesAfter(0, retention.Day, "held")
	s.Post("/projects/p/beads/held/close", nil).OK()
	s.expectFilesAfter(0, retention.Day)
}

func TestARunningPeerKeepsItsUploadAndInputsAndAProjectsDeletionFreesAll(t *testing.T) {
	s := newSite(t)
	useUpload := func(name string) {
		s.Put("/projects/p", `{"workers": {"default": {"command": ["work"], "upload": ["."], "uploadId": "`+s.set(name)+`"}}, "dispatch": {"enabled": true}}`).OK()
	}
	useUpload("first")
	s.Post("/projects/p/apply", `{"beads": [{"id": "a", "title": "T"}, {"id": "b", "title": "T", "dependsOn": ["a"]}]}`).OK()
	s.leave("a", 0, "input")
	b := s.host.AwaitCount(1)[0]
	s.As(b.Spec.Token).Get("/bead-file").OK()
	useUpload("second")
	s.Delete("/projects/p/beads/b/dependencies/a").OK()
	s.expectFilesAfter(1000, retention.Day, "first", "second", "input")

	s.host.Sync(b.Leave(0, s.set("output")))
	s.Await("/projects/p/beads/b", "status", "closed")
	s.expectFilesAfter(1, byDefault, "second", "output")
	s.Delete("/projects/p").OK()
	s.expectFilesAfter(0, byDefault)
}

func TestOutputIsKeptUntilItsPeersEndIsReported(t *testing.T) {
	s := newSite(t)
	s.Post("/projects/p/beads", `{"id": "a", "title": "A"}`).OK()
	p := s.host.Begin("a")
	output := s.set("output")
	s.expectFilesAfter(3, byDefault, "output") // The host was cut off for that long.
	s.host.Sync(p.Leave(0, output))
	s.Await("/projects/p/beads/a", "status", "closed")
}

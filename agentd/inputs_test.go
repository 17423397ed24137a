package agentd_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/transfer"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func (s *stage) addAfter(id string, blockers ...string) {
	testkit.Must(s.api.CreateBeadWithResponse(s.Context(), project, nil, client.NewBead{ID: id, Title: id, DependsOn: blockers}))
}

// upload stores files as the worker's upload. Those that begin with #! are executable.
func (s *stage) upload(worker *client.Worker, contents tree) {
	dir := s.TempDir()
	for name, text := range contents {
		mode := os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), mode); err != nil {
			s.Fatal(err)
		}
	}
	folder := testkit.Must(transfer.Scan(s.Context(), dir, transfer.ScanOptions{}))
	worker.Upload, worker.UploadID = []string{"."}, string(testkit.Must(s.transfers().Store(s.Context(), folder)).ID)
}

func (s *stage) wantLogs(p client.Peer, want string) {
	s.Helper()
	if got := s.logs(p); got != want {
		s.Errorf("%s printed\n%swant\n%s", p.BeadID, got, want)
	}
}

func TestDependentsGetCopiesOfTheirInputsWhichTheHostFetchesOnce(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		front, cfg := s.newStoreFront(), s.config("a")
		cfg.URL = front.URL
		s.start(cfg)
		worker := s.worker(`set -e; case $HEDDLE_BEAD_ID in
			w-made) hold; cd "$HEDDLE_OUTPUT_DIR"; mkdir bin; printf '#!/bin/sh\necho ran\n' >bin/tool; chmod +x bin/tool; echo data >data ;;
			w-none) ls "$HEDDLE_INPUT_DIR" ;;
			*) cd "$HEDDLE_INPUT_DIR"; find . | sort; w-made/bin/tool; cat w-made/data; echo spoilt >w-made/data; rm -r w-made/bin ;;
			esac`)
		s.asAnyUser(&worker)
		s.dispatch(worker, 1, "w-made", "w-none")
		s.addAfter("w-1", "w-made", "w-none")
		s.addAfter("w-2", "w-made", "w-none")
		s.addAfter("w-3", "w-made", "w-2")
		s.release("w-made")
		const made = "./w-made\n./w-made/bin\n./w-made/bin/tool\n./w-made/data\n"
		s.wantLogs(s.awaitOutcome("w-1", 0, client.OutcomeSucceeded), ".\n"+made+"./w-none\nran\ndata\n")
		s.wantLogs(s.awaitOutcome("w-3", 0, client.OutcomeSucceeded), ".\n./w-2\n"+made+"ran\ndata\n")
		if got := front.parts.Load(); got != 4 {
			s.Errorf("two files took %d requests for parts, want one each to store and to fetch them", got)
		}
		s.wantNoLeak()
	})
}

func TestAnOddIDNamesAFolderInsideTheInputFolder(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, steady)
	s.start(s.config("a"))
	s.dispatch(s.worker(`cd "$HEDDLE_INPUT_DIR"; find . -type f | sort; echo x >"$HEDDLE_OUTPUT_DIR/f"`), 1)
	const lines = `{"id":"../up","title":"up","status":"open"}
{"id":"a\\b","title":"backslash","status":"open"}
{"id":"..","title":"dots","status":"open"}
{"id":"w-1","title":"last","status":"open","dependencies":[{"issue_id":"w-1","depends_on_id":"a\\b","type":"blocks"},{"issue_id":"w-1","depends_on_id":"../up","type":"blocks"},{"issue_id":"w-1","depends_on_id":"..","type":"blocks"}]}
`
	testkit.Must(s.api.ImportBeadsWithBodyWithResponse(t.Context(), project, "application/x-ndjson", strings.NewReader(lines)))
	s.wantLogs(s.awaitOutcome("w-1", 0, client.OutcomeSucceeded), "./%2E%2E/f\n./..%2Fup/f\n./a%5Cb/f\n")
}

func TestInputsThatAreGoneFailTheAttemptBeforeItsWorkerRuns(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, steady)
	front, cfg := s.newStoreFront(), s.config("a")
	cfg.URL = front.URL
	s.start(cfg)
	s.dispatch(s.worker(`echo x >"$HEDDLE_OUTPUT_DIR/f"`), 1, "w-1")
	s.awaitBead("w-1", "closed")
	front.status.Store(http.StatusNotFound)
	s.addAfter("w-2", "w-1")
	if err := contains(s.awaitOutcome("w-2", 0, client.OutcomeStartFailed).Error, "fetching the files of w-1: f: the bucket says no"); err != nil {
		t.Error(err)
	}
	s.wantRan("w-1")
}

func TestAWorkerStartsAmongItsUploadedFilesEvenIfTheyAreLargerThanTheCache(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		cfg := s.config("a")
		cfg.CacheSize = "30"
		s.start(cfg)
		worker := s.worker("")
		s.asAnyUser(&worker)
		s.upload(&worker, tree{"train.sh": "#!/bin/sh\nset -e; sh scripts/step.sh; cat a b; touch new scripts/new", "scripts/step.sh": "echo step", "a": "twenty bytes of data\n", "b": "twenty more of them\n"})
		worker.Command = []string{"./train.sh"}
		s.dispatch(worker, 1, "w-1")
		s.wantLogs(s.awaitOutcome("w-1", 0, client.OutcomeSucceeded), "step\ntwenty bytes of data\ntwenty more of them\n")
		worker.Command = []string{"scripts/step.sh"}
		s.dispatch(worker, 1, "w-2")
		s.wantFailed("w-2", `cannot run "scripts/step.sh": permission denied`)
		s.wantNoLeak()
	})
}

func TestAnUploadIsAddedToAnImagesFolderAndNeverToAMount(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	image := s.imageWith(`mkdir /app; echo image >/app/own; ln -s /app/data /app/link; ln -s /app/data /linked`)
	s.start(s.config("a"))
	for _, c := range []struct{ bead, workdir, file, refusal string }{
		{"w-1", "/app", "conf", ""},
		{"w-2", "/app", "data/conf", "overlaps its mount /app/data"},
		{"w-3", "/linked", "conf", "overlaps its mount /app/data"},
		{"w-4", "/app", "link/conf", "its image has /app/link too"},
	} {
		worker := s.worker("cat own conf")
		worker.Image, worker.Workdir, worker.Mounts = image, c.workdir, append(worker.Mounts, client.Mount{Source: s.shared, Target: "/app/data"})
		s.upload(&worker, tree{c.file: "uploaded\n"})
		s.dispatch(worker, 1, c.bead)
		if c.refusal == "" {
			s.wantLogs(s.awaitOutcome(c.bead, 0, client.OutcomeSucceeded), "image\nuploaded\n")
			continue
		}
		if err := contains(s.awaitOutcome(c.bead, 0, client.OutcomeStartFailed).Error, c.refusal); err != nil {
			t.Error(err)
		}
		testkit.Must(s.api.CloseBeadWithResponse(s.Context(), project, c.bead, client.CloseRequest{}))
	}
	if _, err := os.Stat(filepath.Join(s.shared, "conf")); err == nil {
		t.Error("an upload reached the host's folder")
	}
}

func TestAnUploadInACheckoutIsLeftOutOfTheChange(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		l := s.newLander()
		l.remote.Commit("main", "Add", gittest.Files{"conf": "the repository's\n", "same": "same\n"})
		s.start(l.config("a"))
		worker := s.worker(`set -e; cat conf data/set; echo more | tee -a same data/set >data/new; [ $HEDDLE_BEAD_ID = w-1 ] || echo edit >>conf`)
		s.upload(&worker, tree{"conf": "private\n", "same": "same\n", "data/set": "data\n"})
		s.dispatch(worker, 1, "w-1", "w-edits")
		p := s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
		s.wantLogs(p, "private\ndata\n")
		l.wantSaved(p, "data/new", "same")
		edits := s.await("w-edits", 0, client.PeerStateRemoved)
		if err := contains(locked(l, func() string { return l.ends[edits.ID].Checkout.Refusal }), `was not saved in "conf"`); err != nil {
			s.Error(err)
		}
		s.wantNoLeak()
	})
}

func TestSlowFilesHoldNoTurnToLaunch(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	front, cfg := s.newStoreFront(), s.config("a")
	var held atomic.Bool
	copying, resume := make(chan struct{}), make(chan struct{})
	cfg.URL, cfg.Parallelism = front.URL, 1
	cfg.Engine = dockertest.NewProxy(t, func(call dockertest.Call) {
		if call.Request.Method == http.MethodPut && call.Request.ContentLength < 0 && !held.Swap(true) {
			close(copying)
			select {
			case <-resume:
			case <-t.Context().Done():
			}
		}
		call.Forward()
	}).Endpoint
	s.start(cfg)
	slow := s.worker("cat data")
	s.upload(&slow, tree{"data": "data\n"})
	front.status.Store(http.StatusServiceUnavailable)
	s.dispatch(slow, 1, "w-slow")
	s.awaitMore(&front.parts, 1)
	s.dispatch(s.worker("true"), 1, "w-1")
	s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
	front.status.Store(0)
	<-copying
	s.dispatch(s.worker("true"), 1, "w-2")
	s.awaitOutcome("w-2", 0, client.OutcomeSucceeded)
	close(resume)
	s.wantLogs(s.awaitOutcome("w-slow", 0, client.OutcomeSucceeded), "data\n")
}

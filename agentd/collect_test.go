package agentd_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestWorkWithASecretOrTheTokenStaysOnItsHostEvenAfterARestart(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		l := s.newLander()
		cfg := l.config("a")
		cfg.Capacity = 5
		first := s.start(cfg)
		worker := s.worker(`hold; case $HEDDLE_BEAD_ID in
			*latin) printf '\0%s' "${HEDDLE_TOKEN%%.fp1.*}" >"$(printf 'caf\351')" || printf %s "$HEDDLE_TOKEN" >caf ;;
			*key) echo "key=$` + secretName + `" >leak ;;
			*token) printf '\0%s' "${HEDDLE_TOKEN%%.fp1.*}" >leak ;;
			*) echo harmless >note ;;
			esac`)
		worker.Secrets = []string{secretName}
		later := []string{"w-later-key", "w-later-token", "w-later-latin", "w-later"}
		s.dispatch(worker, 1, append(later, "w-token")...)
		for _, id := range later {
			s.await(id, 0, client.PeerStateRunning)
		}
		s.release("w-token")
		l.wantRefused(s.await("w-token", 0, client.PeerStateRemoved), `secrets is in "leak"`)

		first.stop()
		for _, dir := range peerFolders(cfg) {
			if record, _ := os.ReadFile(filepath.Join(dir, "record.json")); strings.Contains(string(record), secretValue) {
				s.Errorf("the journal has the secret: %s", record)
			}
		}
		s.release(later...)
		s.start(cfg)
		l.wantRefused(s.await("w-later-key", 0, client.PeerStateRemoved), `secrets is in "leak"`)
		l.wantRefused(s.await("w-later-token", 0, client.PeerStateRemoved), `secrets is in "leak"`)
		l.wantRefused(s.await("w-later-latin", 0, client.PeerStateRemoved), `secrets is in "caf`) // macOS allows no such name
		l.wantSaved(s.await("w-later", 0, client.PeerStateRemoved), "note")
		s.wantNoLeak()
	})
}

// stall returns an interceptor that holds the first matching request until its sender is gone, and a channel that
// closes when that request comes.
func stall(matches func(*http.Request) bool) (intercept func(*http.Request) bool, reached chan struct{}) {
	var done atomic.Bool
	reached = make(chan struct{})
	return func(r *http.Request) bool {
		if !matches(r) || done.Swap(true) {
			return false
		}
		close(reached)
		_, _ = io.Copy(io.Discard, r.Body) // the server notices a closed connection only after the body
		<-r.Context().Done()
		return true
	}, reached
}

func TestAKillInAnyStageLosesNoWorkAndRunsNothingTwice(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ stage, runtime, method, path, query string }{
		{"after the checkout", agentd.Process, "GET", "/bead-file", ""},
		{"after the copy in", agentd.Docker, "HEAD", "/archive", "work.sh"},
		{"during the copy out", agentd.Docker, "GET", "/archive", "workspace"},
		{"after the push", agentd.Process, "POST", "/work", ""},
		{"during the removal", agentd.Docker, "DELETE", "", ""},
	} {
		t.Run(c.stage, func(t *testing.T) {
			t.Parallel()
			l := newStage(t, c.runtime, brief).newLander()
			script := "#!/bin/sh\n" + prelude + "ls >listing"
			l.remote.Commit("main", "Add", gittest.Files{"work.sh": script, "early": "x"})
			held, reached := stall(func(r *http.Request) bool {
				return r.Method == c.method && strings.HasSuffix(r.URL.Path, c.path) && strings.Contains(r.URL.RawQuery, c.query)
			})
			cfg := l.config("a")
			l.intercept = func(_ http.ResponseWriter, r *http.Request) bool { return held(r) }
			if c.runtime == agentd.Docker {
				cfg.Engine = dockertest.NewProxy(t, func(call dockertest.Call) {
					if !held(call.Request) {
						call.Forward()
					}
				}).Endpoint
			}
			first := l.spawn(cfg)
			worker := l.worker("")
			worker.Command = []string{"./work.sh"}
			l.dispatch(worker, 1, "w-1")
			<-reached
			first.stop()

			// A checkout that is made again is of the new tip, and must have nothing left of the old one.
			l.remote.Commit("main", "Move on", gittest.Files{"early": gittest.Deleted})
			l.spawn(cfg)
			work := l.wantSaved(l.awaitOutcome("w-1", 0, client.OutcomeSucceeded), "listing").Work
			if listing := l.remote.File(work.Commit, "listing"); strings.Contains(listing, "early") != (work.Base != l.remote.Rev("main")) {
				t.Errorf("in a checkout of %s, the worker saw %q", work.Base, listing)
			}
			l.wantRan("w-1")
			l.wantNoLeak()
		})
	}
}

// cutPower kills the only worker of a host whose agentd is stopped, and for a host process its shim too.
func (s *stage) cutPower() {
	s.Helper()
	if s.runtime == agentd.Docker {
		if err := dockertest.Engine(s).ContainerStop(s.Context(), s.containers()[0].ID, container.StopOptions{Signal: "SIGKILL"}); err != nil {
			s.Fatal(err)
		}
		return
	}
	for pid := range strings.FieldsSeq(string(testkit.Must(os.ReadFile(filepath.Join(s.shared, "pids"))))) {
		if err := syscall.Kill(testkit.Must(strconv.Atoi(pid)), syscall.SIGKILL); err != nil {
			s.Fatal(err)
		}
	}
}

func TestWorkIsSavedAfterAHostRestarts(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		l := s.newLander()
		cfg := l.config("a")
		first := s.start(cfg)
		s.dispatch(s.worker(`echo x >note; echo $PPID $$ >"$SHARED/pids"; echo written; hold`), 1, "w-1")
		s.awaitLogs(s.await("w-1", 0, client.PeerStateRunning), "written")
		first.stop()
		s.cutPower()
		s.start(cfg)
		l.wantSaved(s.await("w-1", 0, client.PeerStateRemoved), "note")
		s.wantNoLeak()
	})
}

func TestTheWorkOfAPeerThatIsNoLongerListedIsPushedAllTheSame(t *testing.T) {
	t.Parallel()
	l := newStage(t, agentd.Process, brief).newLander()
	cfg := l.config("a")
	first := l.start(cfg)
	l.dispatch(l.worker(`echo x >note; echo written; hold`), 1, "w-1")
	p := l.await("w-1", 0, client.PeerStateRunning)
	l.awaitLogs(p, "written")
	first.stop()
	l.awaitAgent("a", offline)
	testkit.Must(l.api.ForgetAgentWithResponse(l.Context(), "a"))
	l.start(cfg)
	l.wantNoLeak()
	if paths := l.remote.Paths(workRefs + p.ID); len(paths) != 2 || paths[1] != "note" {
		t.Errorf("its ref has %q", paths)
	}
}

func TestAnExitZeroWhoseWorkCannotBeSavedIsNotReportedAsNoChange(t *testing.T) {
	t.Parallel()
	l := newStage(t, agentd.Process, steady).newLander()
	cfg := l.config("a")
	cfg.Limits.Retry = 100 * time.Millisecond
	l.start(cfg)
	l.dispatch(l.worker(`echo x >note; hold`), 1, "w-1")
	l.await("w-1", 0, client.PeerStateRunning)
	if err := journal.RemoveTree(filepath.Join(cfg.StateDir, "mirrors")); err != nil {
		t.Fatal(err)
	}
	l.release("w-1")
	l.wantRefused(l.await("w-1", 0, client.PeerStateRemoved), "its host failed at saving its work")
	l.wantNoLeak()
}

func TestAHugeFileInAContainerIsSkippedIfIgnoredAndElseRefused(t *testing.T) {
	t.Parallel()
	l := newStage(t, agentd.Docker, steady).newLander()
	l.remote.Commit("main", "Add", gittest.Files{".cache/tracked": "old\n"})
	cfg := l.config("a")
	cfg.Limits.Growth = host.Size{Entries: 100, Bytes: 1 << 20}
	l.start(cfg)
	// The folder comes before .gitignore in the archive, and has the first name of a file that is kept.
	l.dispatch(l.worker(`truncate -s 2M .cache/huge; echo new >.cache/tracked; echo built >.cache/tool; ln .cache/tool tool
		[ "$HEDDLE_BEAD_ID" != w-ignored ] || echo .cache/ >.gitignore`), 1, "w-ignored", "w-huge")
	work := l.wantSaved(l.await("w-ignored", 0, client.PeerStateRemoved), ".cache/tracked", ".gitignore", "tool")
	if err := contains(l.remote.File(work.Work.Commit, "tool"), "built"); err != nil {
		t.Error(err)
	}
	l.wantRefused(l.await("w-huge", 0, client.PeerStateRemoved), "Add what is generated to .gitignore")
	l.wantNoLeak()
}

func TestAnIgnoredFileThatWasAddedInAContainerIsSaved(t *testing.T) {
	t.Parallel()
	l := newStage(t, agentd.Docker, steady).newLander()
	// The image has no git, so the worker puts in place an index that git made here.
	clone := l.remote.Clone()
	gittest.Git(t, clone, "update-index", "--add", "--cacheinfo", "100644,"+l.remote.Rev("main:README.md")+",out/forced")
	l.remote.Commit("main", "Add", gittest.Files{".gitignore": "out/\n", "index": string(testkit.Must(os.ReadFile(filepath.Join(clone, ".git/index"))))})
	cfg := l.config("a")
	cfg.Limits.Growth = host.Size{Entries: 100, Bytes: 1 << 20}
	l.start(cfg)
	l.dispatch(l.worker(`mkdir out; echo x >out/forced; echo x >out/not; cp index .git/index
		[ "$HEDDLE_BEAD_ID" != w-filtered ] || truncate -s 2M out/huge`), 1, "w-whole", "w-filtered")
	l.wantSaved(l.await("w-whole", 0, client.PeerStateRemoved), "out/forced")
	l.wantSaved(l.await("w-filtered", 0, client.PeerStateRemoved), "out/forced")
	l.wantNoLeak()
}

// imageWith returns an image that is the stage's after a script has run, and with these instructions of a Dockerfile.
func (s *stage) imageWith(script string, changes ...string) string {
	s.Helper()
	api, ctx := dockertest.Engine(s), context.Background()
	made := testkit.Must(api.ContainerCreate(ctx, &container.Config{Image: s.image, Cmd: []string{"sh", "-ec", script}}, &container.HostConfig{NetworkMode: "none"}, nil, nil, ""))
	exited, failed := api.ContainerWait(ctx, made.ID, container.WaitConditionNextExit)
	if err := api.ContainerStart(ctx, made.ID, container.StartOptions{}); err != nil {
		s.Fatal(err)
	}
	select {
	case <-exited:
	case err := <-failed:
		s.Fatal(err)
	}
	id := testkit.Must(api.ContainerCommit(ctx, made.ID, container.CommitOptions{Changes: changes})).ID
	s.Cleanup(func() { testkit.Must(api.ImageRemove(ctx, id, image.RemoveOptions{})) })
	return id
}

func TestNothingOfAnImageOrAMountGetsIntoAContainersCheckout(t *testing.T) {
	t.Parallel()
	l := newStage(t, agentd.Docker, steady).newLander()
	image := l.imageWith(`mkdir -p /workspace /srv/app; echo image >/workspace/stray; echo image >/srv/app/stray; ln -s srv/app /app`, "VOLUME /workspace /nested/cache")
	l.start(l.config("a"))
	for i, c := range []struct {
		change  func(*client.Worker)
		refusal string
	}{
		{func(*client.Worker) {}, ""},
		{func(w *client.Worker) { w.Workdir, w.User = "/app", "1234" }, ""},
		{func(w *client.Worker) { w.Workdir = "/nested" }, "its image's volume /nested/cache is inside the folder /nested"},
		{func(w *client.Worker) { w.Workdir, w.Files = "/app", map[string]string{"/srv/app/task": "x"} }, "its file /srv/app/task is inside"},
		{func(w *client.Worker) { w.Mounts[0].Target = "/workspace/shared" }, "its mount /workspace/shared is inside"},
	} {
		bead, worker := fmt.Sprint("w-", i), l.worker("")
		worker.Image, worker.Command = image, []string{"sh", "-ec", "cat README.md >note"}
		c.change(&worker)
		l.dispatch(worker, 1, bead)
		p := l.await(bead, 0, client.PeerStateRemoved)
		if c.refusal == "" {
			l.wantSaved(p, "note")
			continue
		}
		if p.Outcome != client.OutcomeStartFailed || contains(p.Error, c.refusal) != nil {
			t.Errorf("%+v, want %q", p, c.refusal)
		}
		testkit.Must(l.api.CloseBeadWithResponse(l.Context(), project, bead, client.CloseRequest{}))
	}
	l.wantNoLeak()
}

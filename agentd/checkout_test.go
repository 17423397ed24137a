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
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestAWorkerStartsInACheckoutWithNoLoginAndOnlyItsFilesAreSaved(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		l := s.newLander().overHTTP()
		tip := l.remote.Commit("main", "Add", gittest.Files{".gitignore": "*.log\n", "src/old": "old\n", "src/run": "#!/bin/sh\necho ran in ${PWD##*/}\n"})
		s.start(l.config("a"))
		worker := s.worker(`set -e; ./run; env; cat "$HEDDLE_BEAD_FILE" ../.git/config
			rm old; echo more >>../README.md; echo x >build.log; cp run new; ln -s /etc/passwd link; mkfifo pipe
			mkdir -p ../.git/hooks; for hook in pre-commit pre-push reference-transaction; do
				printf '#!/bin/sh\ntouch %s/hooked\n' "$SHARED" >../.git/hooks/$hook; chmod +x ../.git/hooks/$hook
			done
			echo '{"reason": "done"}' >"$HEDDLE_RESULT_FILE"`)
		worker.Env["WORKDIR"] = "src"
		if s.runtime == agentd.Docker {
			worker.User = "1234:5678"
			testkit.Must(os.Create(filepath.Join(s.shared, "ran"))).Close()
			_ = os.Chmod(filepath.Join(s.shared, "ran"), 0o666)
		}
		s.dispatch(worker, 1, "w-1")
		p := s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)

		work, logs := l.wantSaved(p, "README.md", "src/link", "src/new", "src/old"), s.logs(p)
		for _, want := range []string{"ran in src\n", `"checkout":{"commit":"` + tip + `"}`, `"title of w-1"`} {
			if err := contains(logs, want); err != nil {
				s.Error(err)
			}
		}
		for _, login := range []string{gittest.Password, "GIT_", "SSH_AUTH_SOCK", l.git.URL} {
			if strings.Contains(logs, login) {
				s.Errorf("the worker saw %s:\n%s", login, logs)
			}
		}
		modes := l.remote.Git("ls-tree", "--format=%(objectmode)", work.Work.Commit, "src/link", "src/new")
		if modes != "120000\n100755" || work.Work.Base != tip || contains(string(work.Diff), "+more\n") != nil {
			s.Errorf("the commit on %s has the modes %q and the diff\n%s", work.Work.Base, modes, work.Diff)
		}
		if _, err := os.Stat(filepath.Join(s.shared, "hooked")); err == nil {
			s.Error("the worker's hook ran")
		}
		s.wantNoLeak()
	})
}

func TestWorkIsSavedOnAFailureATimeOutAndAStopAndAnotherHostGoesOnFromIt(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		l := s.newLander()
		first := s.start(l.config("a"))
		worker := s.worker(`echo "$HEDDLE_BEAD_ID" >note; echo written; [ "$HEDDLE_BEAD_ID" != w-fails ] || exit 3; hold`)
		worker.StopGrace = "0s"
		s.dispatch(worker, 1, "w-fails", "w-stopped")
		work := l.wantSaved(s.awaitOutcome("w-fails", 0, client.OutcomeFailed), "note")
		s.awaitLogs(s.await("w-stopped", 0, client.PeerStateRunning), "written")
		testkit.Must(s.api.CloseBeadWithResponse(s.Context(), project, "w-stopped", client.CloseRequest{}))
		l.wantSaved(s.await("w-stopped", 0, client.PeerStateRemoved), "note")
		worker.Timeout = "1s"
		s.dispatch(worker, 1, "w-late")
		l.wantSaved(s.awaitOutcome("w-late", 0, client.OutcomeTimedOut), "note")
		s.wantNoLeak()

		first.stop()
		l.remote.Commit("main", "Move on", gittest.Files{"note": "a person's\n"})
		l.set(func() { l.checkout.Resume = &work.Work })
		s.start(l.config("b"))
		s.dispatch(s.worker(`cat "$HEDDLE_BEAD_FILE" note; echo both >note`), 1, "w-next")
		next := s.awaitOutcome("w-next", 0, client.OutcomeSucceeded)
		l.wantSaved(next, "note")
		if logs := s.logs(next); contains(logs, `"conflicts":["note"]`) != nil || contains(logs, "\nw-fails\n") != nil {
			s.Errorf("the next worker printed %s", logs)
		}
	})
}

func TestAGateKeepsNothingAndAProgramThatItsCommitLacksIsItsOwnExit(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		l := s.newLander()
		tip := l.remote.Commit("main", "Add", gittest.Files{"gate": "#!/bin/sh\necho x >made\n"})
		l.checkout.SaveRef, l.checkout.At = "", &client.GitCommit{Commit: tip}
		s.start(l.config("a"))
		for _, c := range []struct {
			bead, program, workdir, says string
			code                         int
		}{
			{"w-1", "./gate", "", "", 0},
			{"w-2", "../../gate", "not/there", "", 0},
			{"w-3", "./absent", "", `cannot run "./absent": no such file`, 127},
			{"w-4", "./README.md", "", `cannot run "./README.md": permission denied`, 126},
			{"w-5", "sh", "README.md", "its workdir is not a folder of its checkout", 126},
		} {
			worker := s.worker("")
			worker.Command, worker.Env["WORKDIR"] = []string{c.program}, c.workdir
			s.dispatch(worker, 1, c.bead)
			p := s.await(c.bead, 0, client.PeerStateRemoved)
			if p.ExitCode == nil || *p.ExitCode != c.code || contains(p.Error, c.says) != nil {
				s.Errorf("%s: %+v printed %q", c.program, p, s.logs(p))
			}
			if report := l.checkoutOf(p); report != (client.CheckoutReport{Commit: tip}) {
				s.Errorf("%s: %+v", c.program, report)
			}
		}
		if refs := l.remote.Refs("refs/heddle/"); len(refs) > 0 {
			s.Errorf("it pushed %v", refs)
		}
		s.wantNoLeak()
	})
}

func TestARemoteThatIsDownOrNotAllowedEndsThePeerWithItsCause(t *testing.T) {
	t.Parallel()
	for cause, arrange := range map[string]func(*lander){
		"unable to access":                           func(l *lander) { l.git.SetUnreachable(true) },
		"HEDDLE_AGENT_REPOSITORIES does not include": func(l *lander) { l.checkout.Remote.URL = l.remote.Dir },
	} {
		l := newStage(t, agentd.Process, steady).newLander().overHTTP()
		arrange(l)
		l.start(l.config("a"))
		l.dispatch(l.worker(""), 1, "w-1")
		p := l.await("w-1", 0, client.PeerStateRemoved)
		fault := locked(l, func() client.Fault { return l.ends[p.ID].Fault })
		if report := l.checkoutOf(p); fault != client.FaultStart || contains(report.RemoteError, cause) != nil || contains(p.Error, cause) != nil {
			t.Errorf("%+v, with the fault %q and %+v", p, fault, report)
		}
		l.wantRan()
	}
}

func TestACheckoutThatHangsHoldsUpNoOtherPeerAndAStopEndsIt(t *testing.T) {
	t.Parallel()
	l := newStage(t, agentd.Process, steady).newLander()
	silent := newSilentRemote(t)
	cfg := l.config("a")
	cfg.Parallelism, cfg.Repositories, l.checkout.Remote.URL = 1, []string{"*"}, silent.URL
	l.start(cfg)
	l.dispatch(l.worker(""), 1, "w-1")
	silent.awaitWaiting(1)

	// The next peer is first told that it is superseded, which is no reason to end it.
	var refusals atomic.Int32
	l.set(func() {
		l.checkout.Remote.URL = l.remote.Dir
		l.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			refused := r.URL.Path == "/api/v1/checkout" && refusals.Add(1) <= 2
			if refused {
				refuse(w, http.StatusConflict, "superseded")
			}
			return refused
		}
	})
	l.dispatch(l.worker(""), 1, "w-2")
	if report := l.checkoutOf(l.awaitOutcome("w-2", 0, client.OutcomeSucceeded)); report != (client.CheckoutReport{Commit: l.remote.Rev("main")}) {
		t.Errorf("of a checkout with no change: %+v", report)
	}
	testkit.Must(l.api.CloseBeadWithResponse(l.Context(), project, "w-1", client.CloseRequest{}))
	silent.awaitWaiting(0)
	l.wantNoLeak()
	l.wantRan("w-2")
}

func TestWorkThatCannotBePushedFreesItsSlotAndAGitTaskPublishesIt(t *testing.T) {
	t.Parallel()
	l := newStage(t, agentd.Process, steady).newLander().overHTTP()
	l.git.SetReadOnly(true)
	l.start(l.config("a"))
	l.dispatch(l.worker("echo x >note"), 1, "w-1")
	p := l.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
	l.wantNoLeak()
	work := locked(l, func() client.SavedWork { return l.work[p.ID] })
	if work.PushError == "" || len(l.remote.Refs(workRefs)) > 0 {
		t.Fatalf("recorded %+v", work)
	}

	l.git.SetReadOnly(false)
	publish := func(url string) client.GitTask {
		return client.GitTask{Remote: l.checkout.Remote, Publish: []client.GitUnpublished{{URL: url, Commit: work.Work.Commit, Ref: work.Work.Ref}}}
	}
	l.set(func() {
		l.tasks = map[string]client.GitTask{"1": publish(work.URL), "2": publish(l.remote.Dir), "3": {Remote: client.GitRemote{URL: l.remote.Dir, Branch: "heddle"}}}
	})
	if result := l.awaitResult("1"); result.Error != "" || result.Seen.Tip != work.Work.Base {
		t.Errorf("the task gave %+v", result)
	}
	l.wantSaved(p, "note")
	for _, id := range []string{"2", "3"} {
		if result := l.awaitResult(id); result.Seen != nil || contains(result.Error, "HEDDLE_AGENT_REPOSITORIES") != nil {
			t.Errorf("task %s, for a URL that is not allowed, gave %+v", id, result)
		}
	}
}

func TestWorkThatTheControllerRefusesIsNotReportedAsSavedOrAsNoChange(t *testing.T) {
	t.Parallel()
	l := newStage(t, agentd.Process, steady).newLander()
	l.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		refused := strings.HasSuffix(r.URL.Path, "/work")
		if refused {
			refuse(w, http.StatusRequestEntityTooLarge, "too_large")
		}
		return refused
	}
	l.start(l.config("a"))
	l.dispatch(l.worker("echo x >note"), 1, "w-1")
	if report := l.checkoutOf(l.await("w-1", 0, client.PeerStateRemoved)); report.Saved != "" || contains(report.Refusal, "too_large") != nil {
		t.Errorf("reported %+v", report)
	}
}

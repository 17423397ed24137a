package agentd_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/agentd/output"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/codertest"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

// events are shell functions that print in Claude Code's format.
const events = `say() { printf '{"type":"assistant","message":{"content":[{"type":"text","text":"%s"}]}}\n' "$1"; }
finish() { printf '{"type":"result","subtype":"success","result":"%s","total_cost_usd":%s}\n' "$2" "$1"; }
`

// coder is a worker whose tool is a shell script, which gets the tool's flags as its arguments.
func (s *stage) coder(name, script string) client.Worker {
	w := s.worker(events + script)
	w.Coder, w.Command = name, append(w.Command, "tool")
	return w
}

// giveTask has every coder get this task.
func (l *lander) giveTask(task client.Task) {
	l.set(func() {
		l.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == "/api/v1/task" {
				answer(w, task)
			}
			return r.URL.Path == "/api/v1/task"
		}
	})
}

// wantCost waits for the report of a coder's end, and checks its cost.
func (l *lander) wantCost(p client.Peer, cost float64) client.CoderReport {
	l.Helper()
	var report *client.CoderReport
	testkit.Eventually(l, func() error {
		report = locked(l, func() *client.CoderReport { return l.ends[p.ID].Coder })
		if report == nil {
			return fmt.Errorf("peer %s has no coder's report", p.ID)
		}
		return nil
	})
	if got := report.Usage.CostUsd; got == nil || *got != cost {
		l.Fatalf("want a cost of %v in %+v\n%.2000s", cost, report, l.logs(p))
	}
	return *report
}

func (s *stage) awaitFile(name string) {
	s.Helper()
	testkit.Eventually(s, func() error {
		_, err := os.Stat(filepath.Join(s.shared, name))
		return err
	})
}

func (s *stage) wantInLog(p client.Peer, parts ...string) {
	s.Helper()
	logs := s.logs(p)
	for _, part := range parts {
		if !strings.Contains(logs, part) {
			s.Errorf("no %q in:\n%.4000s", part, logs)
		}
	}
}

var largeTask = strings.Repeat("Do it well, naïve as it seems.\n", 100_000)

func TestACoderGetsItsTaskAndItsFlagsAndItsLogIsReadableAsItRuns(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		l := s.newLander()
		l.giveTask(client.Task{Text: largeTask, MaxCostUsd: 2.5, GateCommand: []string{"make", "check"}})
		s.start(l.config("a"))
		worker := s.coder("claude", `sha256sum >&2; say "flags: $*"; echo made >made
			say "the key is $`+secretName+`, or `+`\\u0068`+secretValue[1:]+`"; say "$(printf '%050000d' 1)"; say waiting; hold
			finish 0.25 "all done with $`+secretName+`"`)
		worker.Model, worker.Secrets = "sonnet", []string{secretName}
		s.dispatch(worker, 1, "w-1")
		s.awaitLogs(s.await("w-1", 0, client.PeerStateRunning), "waiting\n")
		s.release("w-1")
		p := s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)

		if report := l.wantCost(p, 0.25); report.Answer != "all done with ***" || report.Failure != "" {
			s.Errorf("it reported %+v", report)
		}
		s.wantInLog(p, fmt.Sprintf("%x", sha256.Sum256([]byte(largeTask))), "--model sonnet", "--max-budget-usd 2.5", "the key is ***, or ***\n", "the line was too long")
		logs := s.logs(p)
		if strings.Contains(logs, `{"type"`) || len(logs) > output.MaxLogLine+4000 {
			s.Errorf("its log of %d bytes is not readable: %.2000s", len(logs), logs)
		}
		inContainer := s.runtime == agentd.Docker
		if strings.Contains(logs, "bypassPermissions") != inContainer || strings.Contains(logs, "Bash(make check)") == inContainer {
			s.Errorf("it has the wrong mode: %.2000s", logs)
		}
		l.wantSaved(p, "made")
		s.wantNoLeak()
	})
}

func TestACoderNeedNotReadItsTask(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		l := s.newRecorder()
		l.giveTask(client.Task{Text: largeTask})
		s.start(l.config("a"))
		s.dispatch(s.coder("plain", `echo aside >&2; printf 'the answer'`), 1, "w-1")
		p := s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
		if report := locked(l, func() *client.CoderReport { return l.ends[p.ID].Coder }); report == nil || report.Answer != "the answer" {
			s.Errorf("it reported %+v", report)
		}
	})
}

// interruptible reports its cost only on SIGINT, and takes a moment to. Its background job ignores that signal.
const interruptible = `trap 'sleep 0.5; finish 0.75 stopped; exit 130' INT
	echo work >note; sleep 600 & say ready; wait`

func TestACoderReportsItsCostAndKeepsItsWorkHoweverItIsStopped(t *testing.T) {
	for name, c := range map[string]struct {
		limit func(*client.Worker)
		want  client.Outcome
		cause string
	}{
		"by a person":      {func(*client.Worker) {}, client.OutcomeStopped, ""},
		"at its time-out":  {func(w *client.Worker) { w.Timeout = "2s" }, client.OutcomeTimedOut, "time-out of 2s"},
		"for being silent": {func(w *client.Worker) { w.IdleTimeout = "2s" }, client.OutcomeTimedOut, "printed nothing for its idleTimeout of 2s"},
	} {
		t.Run(name, func(t *testing.T) {
			inBothRuntimes(t, steady, func(s *stage) {
				l := s.newLander()
				s.start(l.config("a"))
				worker := s.coder("claude", interruptible)
				worker.StopGrace = "10m"
				c.limit(&worker)
				s.dispatch(worker, 1, "w-1")
				if c.want == client.OutcomeStopped {
					s.awaitLogs(s.await("w-1", 0, client.PeerStateRunning), "ready")
					s.cancel("w-1")
				}
				p := s.awaitOutcome("w-1", 0, c.want)
				if err := contains(p.Error, c.cause); err != nil {
					s.Error(err)
				}
				l.wantCost(p, 0.75)
				l.wantSaved(p, "note")
			})
		})
	}
}

func TestACodersCostAndLogSurviveKillsOfItsAgentAndAFloodOfOutput(t *testing.T) {
	inBothRuntimes(t, brief, func(s *stage) {
		l := s.newRecorder()
		cfg := l.config("a")
		a := s.spawn(cfg)
		// A flood is events that the log leaves out. The last is printed while no agent reads.
		s.dispatch(s.coder("claude", `flood() { awk "BEGIN { for (i = 0; i < $1; i++) printf \"{\\\"type\\\":\\\"unknown\\\",\\\"x\\\":\\\"%09999d\\\"}\n\", i }"; }
			after() { until [ -e $SHARED/$1 ] || [ ! -d $SHARED ]; do sleep 0.1; done; }
			say one; flood 300; say two; after first; say three; flood 300; say four; after second
			finish 1.23 four; flood 300`), 1, "w-1")
		p := s.await("w-1", 0, client.PeerStateRunning)
		s.awaitLogs(p, "two\n")
		// A flood that would rotate another worker's log takes too long to print, so the size of the log is checked.
		for _, c := range s.containers() {
			if log := testkit.Must(dockertest.Engine(s).ContainerInspect(s.Context(), c.ID)).HostConfig.LogConfig; log.Config["max-size"] != "1g" {
				s.Errorf("its log is %+v", log)
			}
		}
		s.awaitTaskSent(cfg)
		a.stop()
		testkit.Must(os.Create(filepath.Join(s.shared, "first"))).Close()
		a = s.spawn(cfg)
		s.awaitLogs(p, "four\n")
		a.stop()
		testkit.Must(os.Create(filepath.Join(s.shared, "second"))).Close()
		s.awaitExit(cfg)

		s.spawn(cfg)
		p = s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
		l.wantCost(p, 1.23)
		if logs := s.logs(p); logs != "one\ntwo\nthree\nfour\n[claude] done, $1.2300\n" {
			s.Errorf("its log is %.2000q", logs)
		}
	})
}

func (s *stage) awaitTaskSent(cfg agentd.Config) {
	s.Helper()
	testkit.Eventually(s, func() error {
		if _, err := os.Stat(filepath.Join(peerFolders(cfg)[0], "sending")); err == nil {
			return fmt.Errorf("%s is still sending a task", cfg.ID)
		}
		return nil
	})
}

func TestACoderWhoseTaskWasCutShortByAKillRunsAgainAtNoCostInAttempts(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, brief)
	l := s.newRecorder()
	l.giveTask(client.Task{Text: largeTask})
	cfg := l.config("a")
	a := s.spawn(cfg)
	s.dispatch(s.coder("claude", `say ready; hold; finish 0.5 "read $(wc -c)"`), 1, "w-1")
	s.awaitLogs(s.await("w-1", 0, client.PeerStateRunning), "ready")
	a.stop()
	s.release("w-1")
	s.awaitExit(cfg)

	s.spawn(cfg)
	l.wantCost(s.awaitOutcome("w-1", 0, client.OutcomeHostFault), 0.5)
	s.start(l.config("b"))
	if report := l.wantCost(s.awaitOutcome("w-1", 1, client.OutcomeSucceeded), 0.5); report.Answer != fmt.Sprint("read ", len(largeTask)) {
		s.Errorf("it answered %q", report.Answer)
	}
}

func TestACoderThatTheControllerNoLongerListsStillReportsItsCost(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		l := s.newLander()
		cfg := l.config("a")
		s.start(cfg)
		s.dispatch(s.coder("claude", interruptible), 1, "w-1")
		p := s.await("w-1", 0, client.PeerStateRunning)
		s.awaitLogs(p, "ready")
		l.set(func() { l.unlisted = p.ID })
		l.wantCost(p, 0.75)
	})
}

func TestTheResultFileIsReportedAfterEveryExit(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		const file = `{"usage": {"costUsd": 0.5}}` + "\n"
		l := s.newRecorder()
		s.start(l.config("a"))
		worker := s.worker(`[ $HEDDLE_BEAD_ID != w-folder ] || { mkdir "$HEDDLE_RESULT_FILE"; echo the real cause; exit 4; }
			printf '` + file + `' >"$HEDDLE_RESULT_FILE"
			case $HEDDLE_BEAD_ID in w-fails) exit 3 ;; w-later) exit 75 ;; esac; hold`)
		worker.Timeout = "2s"
		s.dispatch(worker, 1, "w-fails", "w-later", "w-slow", "w-folder")
		for bead, outcome := range map[string]client.Outcome{"w-fails": client.OutcomeFailed, "w-later": client.OutcomePostponed, "w-slow": client.OutcomeTimedOut} {
			p := s.awaitOutcome(bead, 0, outcome)
			if got := locked(l, func() []byte { return l.ends[p.ID].Result }); string(got) != file {
				s.Errorf("%s reported the result %q", bead, got)
			}
		}
		if p := s.awaitOutcome("w-folder", 0, client.OutcomeFailed); *p.ExitCode != 4 || p.Error != "the real cause" {
			s.Errorf("it ended as %+v", p)
		}
	})
}

func TestAHostCoderGetsSIGINTThoughItsAgentIgnoresIt(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, steady)
	s.ignoreInterrupts = true
	l := s.newRecorder()
	s.spawn(l.config("a"))
	s.dispatch(s.coder("claude", interruptible), 1, "w-1")
	s.awaitLogs(s.await("w-1", 0, client.PeerStateRunning), "ready")
	s.cancel("w-1")
	l.wantCost(s.awaitOutcome("w-1", 0, client.OutcomeStopped), 0.75)
}

func TestACoderIsInterruptedOnlyOnceThoughItsAgentIsKilledMeanwhile(t *testing.T) {
	inBothRuntimes(t, brief, func(s *stage) {
		l := s.newRecorder()
		cfg := l.config("a")
		first := s.spawn(cfg)
		worker := s.coder("claude", `trap '[ ! -e $SHARED/interrupted ] || exit 9; touch $SHARED/interrupted' INT; say ready; hold; finish 0.75 stopped`)
		worker.StopGrace = "10m"
		s.dispatch(worker, 1, "w-1")
		s.awaitLogs(s.await("w-1", 0, client.PeerStateRunning), "ready")
		s.awaitTaskSent(cfg)
		s.cancel("w-1")
		s.awaitFile("interrupted")
		first.stop()
		// This is the record of an agent that was killed just after it sent the signal.
		path := filepath.Join(peerFolders(cfg)[0], "record.json")
		var record journal.Record
		if err := journal.Read(path, &record); err != nil {
			s.Fatal(err)
		}
		record.Signalled = false
		if err := journal.Write(path, record); err != nil {
			s.Fatal(err)
		}

		s.spawn(cfg)
		testkit.Eventually(s, func() error { return contains(string(testkit.Must(os.ReadFile(path))), `"signalled":true`) })
		s.release("w-1")
		l.wantCost(s.awaitOutcome("w-1", 0, client.OutcomeStopped), 0.75)
	})
}

func TestACoderWhoseContainerIsRemovedReportsWhatItHadUsed(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	l := s.newLander()
	s.start(l.config("a"))
	s.dispatch(s.coder("claude", `finish 0.5 done; hold`), 1, "w-1")
	s.awaitLogs(s.await("w-1", 0, client.PeerStateRunning), "[claude] done")
	if err := dockertest.Engine(s).ContainerRemove(s.Context(), s.containers()[0].ID, container.RemoveOptions{Force: true, RemoveVolumes: true}); err != nil {
		s.Fatal(err)
	}
	l.wantCost(s.await("w-1", 0, client.PeerStateRemoved), 0.5)
}

func TestEachToolIsFoundOnPathDoesItsBeadAndCallsBd(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		ledger := codertest.NewLedger(s)
		worker := client.Worker{Env: map[string]string{codertest.LedgerVariable: ledger.Dir}}
		cfg := s.config("a")
		if s.runtime == agentd.Docker {
			worker.Image, worker.Mounts = codertest.Image(s), []client.Mount{{Source: ledger.Dir, Target: ledger.Dir}}
			cfg.HeddleBinary = dockertest.StaticHeddle(s)
		} else {
			worker.Env["PATH"] = codertest.Bin(s) + ":" + os.Getenv("PATH")
		}
		s.start(cfg)
		for _, tool := range []string{"claude", "codex", "gemini"} {
			worker.Coder = tool
			s.dispatch(worker, 1)
			id := "w-" + tool
			testkit.Must(s.api.CreateBeadWithResponse(s.Context(), project, nil, client.NewBead{
				ID: id, Title: tool, Description: "@coder cost 0.25\n@coder tokens 100 7\n@coder run bd update " + id + " --notes noted\n@coder say All done.",
			}))
			p := s.awaitOutcome(id, 0, client.OutcomeSucceeded)
			if bead := s.awaitBead(id, "closed"); bead.Notes != "noted" || bead.CloseReason != "All done." {
				s.Errorf("%s left the notes %q and the reason %q:\n%s", tool, bead.Notes, bead.CloseReason, s.logs(p))
			}
		}
		var input int64
		for _, entry := range ledger.Entries(s) {
			input += entry.InputTokens
		}
		used := testkit.Must(s.api.GetUsageWithResponse(s.Context(), project, nil)).JSON200
		if used.Attempts != 3 || used.CostUsd != ledger.CostUSD(s) || used.InputTokens != input || input < 300 {
			s.Errorf("the usage is %+v, and the tools printed %+v", used, ledger.Entries(s))
		}
	})
}

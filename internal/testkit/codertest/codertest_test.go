package codertest_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/codertest"
)

// attempt runs a stand-in with Heddle's flags, and reads it with Heddle's reader. It sends the signal once the coder says "waiting".
func attempt(t *testing.T, name coder.Name, options coder.Options, ledger codertest.Ledger, signal syscall.Signal, script ...string) (coder.Report, string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(codertest.Bin(t), string(name)), name.Tool().Invocation(options).Args...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), codertest.LedgerVariable+"="+ledger.Dir, "HEDDLE_ATTEMPT=2")
	cmd.Stdin = strings.NewReader("Paint it blue.\n@coder " + strings.Join(script, "\n@coder "))
	output := testkit.Must(cmd.StdoutPipe())
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	reader := coder.NewReader(name)
	var log []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		read := reader.Line(lines.Bytes())
		if slices.Contains(read, "waiting") {
			_ = cmd.Process.Signal(signal)
		}
		log = append(log, read...)
	}
	_ = cmd.Wait()
	return reader.End(cmd.ProcessState.ExitCode(), time.Now()), strings.Join(log, "\n")
}

func TestEachToolsEndingsAreReadAsTheyWereScripted(t *testing.T) {
	for _, name := range []coder.Name{"claude", "codex", "gemini"} {
		ledger := codertest.NewLedger(t)
		for step, want := range map[string]coder.Failure{
			"stop": "", "rate-limit": coder.RateLimit, "rate-limit 30s": coder.RateLimit, "rate-limit 26h": coder.RateLimit,
			"bad-login": coder.Login, "error it broke": coder.Error, "crash": coder.Error, "hang": coder.Error,
		} {
			script := []string{"say I added a rate limit, and a 401.", "run false", "tokens 100 7", step}
			if step == "hang" {
				script = []string{"say waiting", step}
			}
			report, log := attempt(t, name, coder.Options{}, ledger, name.Tool().StopSignal, script...)
			wait, _ := time.ParseDuration(strings.TrimPrefix(step, "rate-limit "))
			if report.Failure != want || report.RetryAt.IsZero() != (wait == 0) || wait > 0 && (time.Until(report.RetryAt)-wait).Abs() > testkit.Timeout {
				t.Errorf("%s after %q reports %+v, with the log:\n%s", name, step, report, log)
			}
			if want == "" && (report.Answer != "I added a rate limit, and a 401." || report.Usage.Models[0].Input != 100 || report.Usage.Models[0].Output != 7) {
				t.Errorf("%s reports %+v", name, report)
			}
		}
	}
}

func TestClaudeReportsItsCostOnItsStopSignalAndAtItsCapButNotOnSIGTERM(t *testing.T) {
	ledger, script := codertest.NewLedger(t), []string{"cost 0.25", "say waiting", "hang"}
	stopped, _ := attempt(t, "claude", coder.Options{}, ledger, coder.Name("claude").Tool().StopSignal, script...)
	killed, _ := attempt(t, "claude", coder.Options{}, ledger, syscall.SIGTERM, script...)
	capped, _ := attempt(t, "claude", coder.Options{MaxCostUSD: new(0.0)}, ledger, 0, script...)
	if *stopped.Usage.CostUSD != 0.25 || killed.Usage.CostUSD != nil || capped.Failure != coder.Cap || ledger.CostUSD(t) != 0.5 {
		t.Errorf("stopped: %+v, killed: %+v, capped: %+v, and the ledger has %+v", stopped, killed, capped, ledger.Entries(t))
	}
}

func TestAConfinedCoderRunsTheGateAndNothingElse(t *testing.T) {
	options := coder.Options{GateCommand: []string{"expr", "40", "+", "2"}}
	for _, name := range []coder.Name{"claude", "gemini"} {
		_, log := attempt(t, name, options, codertest.Ledger{}, 0, "run expr 40 + 2", "run expr 40 + 3")
		if !strings.Contains(log, "  42\n") || !strings.Contains(log, "40 + 3\n  failed: This command requires approval") {
			t.Errorf("the log of %s is:\n%s", name, log)
		}
	}
}

func TestStepsAreTakenOnlyIfTheirConditionsHold(t *testing.T) {
	ledger := codertest.NewLedger(t)
	script := []string{"[attempt=2] [has=blue] [!has=red] [sh=true] say again", "[attempt=1] error 1", "[has=green] error 2", "[once] say first"}
	for _, want := range []string{"first", "again"} {
		if report, log := attempt(t, "codex", coder.Options{}, ledger, 0, script...); report.Answer != want || report.Failure != "" {
			t.Errorf("it reports %+v, and should answer %q:\n%s", report, want, log)
		}
	}
}

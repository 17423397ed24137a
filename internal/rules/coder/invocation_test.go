package coder_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/coder"
)

func commandLine(name coder.Name, o coder.Options) string {
	return strings.Join(name.Tool().Invocation(o).Args, " ") + " "
}

func TestSafetyPromptsAreBypassedOnlyInAContainerOrWhenUnconfined(t *testing.T) {
	for name, bypass := range map[coder.Name]string{"claude": "bypassPermissions", "codex": "--dangerously-bypass", "gemini": "yolo"} {
		for want, all := range map[bool][]coder.Options{true: {{Container: true}, {Unconfined: true}}, false: {{}, {Model: "m", GateCommand: []string{"make"}}}} {
			for _, options := range all {
				if line := commandLine(name, options); strings.Contains(line, bypass) != want {
					t.Errorf("with %+v, it is %s %s", options, name, line)
				}
			}
		}
	}
}

func TestAConfinedCoderMayEditRunTheGateAndCallBd(t *testing.T) {
	options := coder.Options{Model: "m", Dirs: []string{"/files"}, GateCommand: []string{"sh", "-c", "npm ci && npm test"}}
	for name, wanted := range map[coder.Name][]string{
		"claude": {"acceptEdits", "--add-dir /files", "Bash(bd *)", "Bash(sh -c 'npm ci && npm test')", "Bash(npm ci)", "Bash(npm test *)", "--setting-sources user"},
		"codex":  {"--sandbox workspace-write", "--add-dir /files", "sandbox_workspace_write.network_access=true"},
		"gemini": {"auto_edit", "--include-directories /files", "run_shell_command(bd)", "run_shell_command(npm test)"},
	} {
		for _, want := range append(wanted, "--model m") {
			if line := commandLine(name, options); !strings.Contains(line, want+" ") {
				t.Errorf("%s lacks %q: %s", name, want, line)
			}
		}
	}
}

func TestAGateThatARuleCannotSpellDoesNotAllowEveryCommand(t *testing.T) {
	options := coder.Options{GateCommand: []string{"sh", "-c", "a,b; (cd x; go test -tags a,b)"}}
	for _, name := range []coder.Name{"claude", "gemini"} {
		for _, arg := range name.Tool().Invocation(options).Args {
			if strings.HasPrefix(arg, "Bash(*") || slices.Contains([]string{"run_shell_command()", "run_shell_command(sh -c)"}, arg) || name == "gemini" && strings.Contains(arg, ",") {
				t.Errorf("%s gets %q", name, arg)
			}
		}
	}
}

func TestClaudesCapIsPositiveAndNotBelowWhatIsLeft(t *testing.T) {
	for left, want := range map[float64]string{4.25: "4.25", 0.07: "0.07", 0.12345641: "0.123457", 0: "0.000001", 1e9: "1000000000"} {
		if line := commandLine("claude", coder.Options{MaxCostUSD: &left}); !strings.Contains(line, "--max-budget-usd "+want+" ") {
			t.Errorf("with %v left, it is %s", left, line)
		}
	}
}

func TestARepositoryCannotRedirectGeminisKeyInEitherMode(t *testing.T) {
	for _, options := range []coder.Options{{}, {Container: true}} {
		env := coder.Name("gemini").Tool().Invocation(options).Env
		if url, pinned := env["GOOGLE_GEMINI_BASE_URL"]; !pinned || url != "" {
			t.Errorf("its variables are %v", env)
		}
	}
}

func TestAToolTookItsFlagsIfItGotAsFarAsItsTaskOrItsLogin(t *testing.T) {
	for output, want := range map[string]bool{
		"No input provided via stdin.": true, "Please set an Auth method": true, "Unknown arguments: skip-trust": false, "SyntaxError: Unexpected token": false, "": false,
	} {
		if coder.TookFlags("gemini", []byte(output), 1) != want {
			t.Errorf("%q should give %v", output, want)
		}
	}
}

func TestABudgetNeverRaisesAWorkersOwnCap(t *testing.T) {
	for remaining, passed := range map[float64]bool{1.5: true, 50: false} {
		args := coder.Name("claude").Tool().Invocation(coder.Options{Command: []string{"claude", "--max-budget-usd", "2"}, MaxCostUSD: &remaining}).Args
		if slices.Contains(args, "--max-budget-usd") != passed {
			t.Errorf("with $%v left, the flags are %q", remaining, args)
		}
	}
}

package coder

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// codex is OpenAI's Codex. It prints its tokens only when a turn completes, and never a cost.
var codex = Tool{
	Program: "codex", Package: "@openai/codex", NeedsPrice: true, StopSignal: syscall.SIGINT,
	LoginVariables: []string{"CODEX_API_KEY"},
	LoginFile:      ".codex/auth.json",
	invoke:         invokeCodex,
	read:           readCodex,
	login: lazyregexp.New(`(?i)status:? 401\b|401 Unauthorized|incorrect API key|invalid_api_key|not logged in|(sign|log) in again|could not be refreshed|` +
		`missing environment variable|quota exceeded\. check your plan|out of credits|hit your spend cap|to use Codex with your ChatGPT plan`),
	rateLimit: lazyregexp.New(`(?i)hit your usage limit|status:? 429\b|too many requests|rate limit (reached|exceeded)|rate_limit_exceeded|model is at capacity`),
	outage:    lazyregexp.New(`(?i)status:? 5\d\d\b|stream disconnected before completion|error sending request|experiencing high demand`),
	resetAt:   codexResetAt,
	noTask:    lazyregexp.New(`No prompt provided`),
}

func invokeCodex(o Options) Invocation {
	// Some versions keep variables named like HEDDLE_TOKEN from commands, and a login shell may reset PATH. Either would break bd.
	args := []string{"exec", "--json", "--skip-git-repo-check", "-c", "shell_environment_policy.ignore_default_excludes=true", "-c", "allow_login_shell=false"}
	mode := []string{"--dangerously-bypass-approvals-and-sandbox"}
	if !o.bypass() {
		// The sandbox has no network unless it is asked for, and bd needs the controller.
		mode = append([]string{"--sandbox", "workspace-write", "-c", "sandbox_workspace_write.network_access=true"}, flag("--add-dir", o.Dirs...)...)
	}
	invocation := Invocation{Args: slices.Concat(args, flag("--model", o.Model), mode, []string{"-"})}
	if !o.bypass() && len(o.Dirs) > 0 {
		// These tools fail if they cannot write their caches, and the home folder is read-only in the sandbox.
		cache := path.Join(o.Dirs[0], "cache")
		invocation.Env = map[string]string{"GOCACHE": cache + "/go", "npm_config_cache": cache + "/npm", "UV_CACHE_DIR": cache + "/uv"}
	}
	return invocation
}

type codexEvent struct {
	Type, Message string
	Error         struct{ Message string }
	Item          codexItem
	Usage         struct {
		Input  *int64 `json:"input_tokens"`
		Cached int64  `json:"cached_input_tokens"`
		Output int64  `json:"output_tokens"`
	}
}

type codexItem struct {
	Type, Text, Message, Command, Status, Server, Tool, Query string

	Output    string `json:"aggregated_output"`
	ExitCode  int    `json:"exit_code"`
	Arguments map[string]any
	Changes   []struct{ Path, Kind string }
}

func readCodex(r *Reader, line []byte) {
	var e codexEvent
	decode(line, &e)
	if e.Usage.Input != nil {
		r.Usage.Models = []usage.Tokens{{Input: *e.Usage.Input, CachedInput: e.Usage.Cached, Output: e.Usage.Output}}
	}
	switch e.Type {
	case "thread.started":
		r.logNote("started")
	case "item.started":
		if e.Item.Type == "command_execution" {
			r.recordProgress()
			r.logExcerpt("$ ", e.Item.Command)
		}
	case "item.completed":
		e.Item.read(r)
	case "error":
		// Codex prints this for a reconnection too, so only turn.failed is a failure.
		r.recordError("", e.Message)
		r.logNote("%s", unwrapAPIError(e.Message))
	case "turn.failed":
		r.recordError("", cmp.Or(e.Error.Message, r.Message))
		r.fail()
	case "turn.completed":
		r.succeed()
	}
}

func (item codexItem) read(r *Reader) {
	switch item.Type {
	case "error":
		r.logNote("%s", item.Message)
		return
	case "agent_message":
		r.logMessage(item.Text)
	case "reasoning":
		r.logToolResult(item.Text, false)
	case "command_execution":
		r.logToolResult(item.Output, false)
		if item.ExitCode != 0 {
			r.logToolResult(fmt.Sprintf("exit %d", item.ExitCode), true)
		}
	case "file_change":
		for _, change := range item.Changes {
			r.logExcerpt("> ", change.Kind+" "+change.Path)
		}
	case "mcp_tool_call":
		r.logToolUse(item.Server+"."+item.Tool, item.Arguments)
	case "web_search":
		r.logExcerpt("> ", "search "+item.Query)
	default:
		return
	}
	if item.ExitCode == 0 && (item.Status == "failed" || item.Status == "declined") {
		r.logToolResult("", true)
	}
	if !r.Ended {
		r.recordProgress()
	}
}

var codexReset = lazyregexp.New(`[Tt]ry again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`)

// codexResetAt reads a reset such as "try again at 3:04 PM", which has a date unless it is today. The seconds are cut off, so a minute is added.
func codexResetAt(message string, now time.Time) time.Time {
	match := codexReset().FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	const day = "Jan 2, 2006"
	at, err := time.ParseInLocation(day+" 3:04 PM", cmp.Or(match[1]+match[2], now.Format(day))+" "+match[3], now.Location())
	at = at.Add(time.Minute)
	if err != nil || at.Before(now) || at.Sub(now) > maxWait {
		return time.Time{}
	}
	return at
}

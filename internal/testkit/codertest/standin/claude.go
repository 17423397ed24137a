package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const claudeSession = "00000000-0000-4000-8000-000000000001"

type claude struct {
	flags         flags
	model, answer string
	budget        float64
	messages      int
}

func (c *claude) start(args []string, task string) {
	var bad string
	c.flags, bad = parseFlags(args, map[string]int{
		"-p": none, "--verbose": none, "--output-format": one, "--model": one, "--permission-mode": one, "--max-budget-usd": one, "--max-turns": one,
		"--setting-sources": one, "--settings": one, "--append-system-prompt": one, "--add-dir": many, "--allowedTools": many, "--disallowedTools": many,
	})
	mode, budget := cmp.Or(c.flags.last("--permission-mode"), "default"), c.flags.last("--max-budget-usd")
	c.budget, _ = strconv.ParseFloat(budget, 64)
	switch {
	case bad != "":
		die(1, "error: unknown option '%s'", bad)
	case !slices.Contains([]string{"default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"}, mode):
		die(1, "error: option '--permission-mode <mode>' argument '%s' is invalid.", mode)
	case budget != "" && c.budget <= 0:
		die(1, "error: --max-budget-usd must be a positive number")
	case mode == "bypassPermissions" && os.Getuid() == 0:
		die(1, "--dangerously-skip-permissions cannot be used with root/sudo privileges for security reasons")
	case c.flags["-p"] == nil || c.flags["--verbose"] == nil || c.flags.last("--output-format") != "stream-json":
		die(1, "Error: the stand-in needs -p, --output-format stream-json and --verbose")
	case task == "":
		die(1, "Error: Input must be provided either through stdin or as a prompt argument when using --print")
	}
	c.model = cmp.Or(c.flags.last("--model"), "claude-sonnet-4-6")
	emit("system", object{"subtype": "init", "session_id": claudeSession, "model": c.model, "permissionMode": mode})
	emit("rate_limit_event", object{"rate_limit_info": object{"status": "allowed", "resetsAt": time.Now().Add(time.Hour).Unix(), "overageStatus": "rejected"}})
}

func (c *claude) allows(command string) bool {
	return c.flags.last("--permission-mode") == "bypassPermissions" || slices.ContainsFunc(c.flags["--allowedTools"], func(rule string) bool {
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(rule), `\*`, ".*") + "$").MatchString("Bash(" + command + ")")
	})
}

func (c *claude) respond(block object) {
	c.messages++
	emit("assistant", object{"session_id": claudeSession, "parent_tool_use_id": nil, "message": object{
		"id": fmt.Sprint("msg_", c.messages), "model": c.model, "role": "assistant", "content": []object{block}, "usage": object{"input_tokens": 3, "output_tokens": 1},
	}})
}

func (c *claude) use(tool string, input object) {
	c.respond(object{"type": "tool_use", "id": fmt.Sprint("toolu_", c.messages+1), "name": tool, "input": input})
}

func (c *claude) say(text string) {
	c.answer = text
	c.respond(object{"type": "text", "text": text})
}

func (c *claude) wrote(path, text string) {
	c.use("Write", object{"file_path": path, "content": text})
	c.ran("", "File created successfully at: "+path, 0)
}

func (c *claude) running(command string) { c.use("Bash", object{"command": command}) }

func (c *claude) ran(_, output string, exitCode int) {
	emit("user", object{"session_id": claudeSession, "parent_tool_use_id": nil, "message": object{"role": "user", "content": []object{
		{"type": "tool_result", "tool_use_id": fmt.Sprint("toolu_", c.messages), "content": output, "is_error": exitCode != 0},
	}}})
}

func (c *claude) end(e ending, used spending) int {
	result := object{
		"subtype": "success", "is_error": e.kind != succeeded, "session_id": claudeSession, "total_cost_usd": used.cost,
		"modelUsage": object{c.model: object{
			"inputTokens": used.input - used.input/2, "cacheReadInputTokens": used.input / 2, "cacheCreationInputTokens": 0, "outputTokens": used.output, "costUSD": used.cost,
		}},
	}
	apiError := func(kind string, status int, text string) {
		emit("assistant", object{"error": kind, "message": object{"model": "<synthetic>", "role": "assistant", "content": []object{{"type": "text", "text": text}}}})
		result["result"], result["api_error_status"] = text, status
	}
	exitCode := 1
	switch e.kind {
	case succeeded:
		result["result"], exitCode = c.answer, 0
	case failed:
		apiError("invalid_request", 400, "API Error: 400 "+e.message)
		exitCode = 0
	case limited:
		info := object{"status": "rejected", "rateLimitType": "five_hour"}
		if e.reset > 0 {
			info["resetsAt"] = time.Now().Add(e.reset + time.Second - 1).Unix()
		}
		emit("rate_limit_event", object{"rate_limit_info": info})
		apiError("rate_limit", 429, "You've hit your session limit")
	case refused:
		apiError("authentication_failed", 401, "Invalid API key · Fix external API key")
	case capped:
		result["subtype"], result["errors"] = "error_max_budget_usd", []string{fmt.Sprintf("Reached maximum budget ($%v)", c.budget)}
	case interrupted:
		result["subtype"], result["terminal_reason"] = "error_during_execution", "aborted_streaming"
	}
	record(used)
	emit("result", result)
	return exitCode
}

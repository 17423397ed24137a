package main

import (
	"fmt"
	"os/exec"
	"slices"
	"time"
)

type codex struct{ items int }

func (c *codex) start(args []string, task string) {
	given, bad := parseFlags(args, map[string]int{
		"--json": none, "--skip-git-repo-check": none, "--dangerously-bypass-approvals-and-sandbox": none, "--sandbox": one, "--model": one, "--add-dir": one, "-c": one,
	})
	bypass := given["--dangerously-bypass-approvals-and-sandbox"] != nil
	switch {
	case bad != "":
		die(2, "error: unexpected argument '%s' found", bad)
	case !slices.Contains([]string{"", "read-only", "workspace-write", "danger-full-access"}, given.last("--sandbox")):
		die(2, "error: invalid value '%s' for '--sandbox <SANDBOX_MODE>'", given.last("--sandbox"))
	case !slices.Equal(given[""], []string{"exec", "-"}) || given["--json"] == nil:
		die(2, "error: the stand-in needs exec, --json and -")
	case task == "":
		die(1, "No prompt provided via stdin.")
	case !bypass && given["--skip-git-repo-check"] == nil && exec.Command("git", "rev-parse").Run() != nil:
		die(1, "Not inside a trusted directory and --skip-git-repo-check was not specified.")
	}
	emit("thread.started", object{"thread_id": "00000000-0000-7000-8000-000000000001"})
	emit("turn.started", nil)
	emit("error", object{"message": "Reconnecting... 1/5 (stream disconnected before completion)"})
}

// allows is true since Codex confines a command with a sandbox, and refuses none.
func (c *codex) allows(string) bool { return true }

func (c *codex) complete(item object) {
	item["id"] = fmt.Sprint("item_", c.items)
	c.items++
	emit("item.completed", object{"item": item})
}

func (c *codex) say(text string) { c.complete(object{"type": "agent_message", "text": text}) }

func (c *codex) wrote(path, _ string) {
	c.complete(object{"type": "file_change", "changes": []object{{"path": path, "kind": "add"}}, "status": "completed"})
}

func (c *codex) running(command string) {
	emit("item.started", object{"item": object{
		"id": fmt.Sprint("item_", c.items), "type": "command_execution", "command": command, "aggregated_output": "", "exit_code": nil, "status": "in_progress",
	}})
}

func (c *codex) ran(command, output string, exitCode int) {
	status := "completed"
	if exitCode != 0 {
		status = "failed"
	}
	c.complete(object{"type": "command_execution", "command": command, "aggregated_output": output, "exit_code": exitCode, "status": status})
}

func (c *codex) end(e ending, used spending) int {
	message, exitCode := e.message, 1
	switch e.kind {
	case succeeded:
		record(spending{input: used.input, output: used.output})
		emit("turn.completed", object{"usage": object{"input_tokens": used.input, "cached_input_tokens": used.input / 2, "output_tokens": used.output}})
		return 0
	case failed:
		exitCode = 0
	case limited:
		message = "You've hit your usage limit. Try again later."
		if e.reset >= time.Minute {
			message = "You've hit your usage limit. Try again at " + time.Now().Add(e.reset).Format("Jan 2th, 2006 3:04 PM.")
		} else if e.reset > 0 {
			message = fmt.Sprintf("stream disconnected before completion: Rate limit reached on tokens per min (TPM). Please try again in %vs.", e.reset.Seconds())
		}
	case refused:
		message = "unexpected status 401 Unauthorized: Incorrect API key provided"
	default:
		return 1
	}
	emit("error", object{"message": message})
	emit("turn.failed", object{"error": object{"message": message}})
	return exitCode
}

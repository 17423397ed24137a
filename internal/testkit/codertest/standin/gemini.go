package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

type gemini struct {
	flags flags
	model string
	calls int
}

func (g *gemini) emit(kind string, fields object) {
	fields["timestamp"] = time.Now().UTC()
	emit(kind, fields)
}

func (g *gemini) start(args []string, task string) {
	var bad string
	g.flags, bad = parseFlags(args, map[string]int{
		"-p": one, "--output-format": one, "--skip-trust": none, "--model": one, "--approval-mode": one, "--allowed-tools": one, "--include-directories": one,
	})
	switch {
	case bad != "":
		die(1, "Unknown argument: %s", strings.TrimLeft(bad, "-"))
	case !slices.Contains([]string{"", "default", "auto_edit", "yolo", "plan"}, g.flags.last("--approval-mode")):
		die(1, "Invalid values:\n  Argument: approval-mode, Given: %q", g.flags.last("--approval-mode"))
	case g.flags["-p"] == nil || g.flags.last("--output-format") != "stream-json":
		die(1, "the stand-in needs -p and --output-format stream-json")
	case g.flags["--skip-trust"] == nil:
		die(55, "Gemini CLI is not running in a trusted directory.")
	case task == "":
		die(42, "No input provided via stdin.")
	}
	g.model = cmp.Or(g.flags.last("--model"), "gemini-2.5-pro")
	g.emit("init", object{"session_id": "00000000-0000-4000-8000-000000000001", "model": g.model})
	g.emit("message", object{"role": "user", "content": task})
}

func (g *gemini) allows(command string) bool {
	return g.flags.last("--approval-mode") == "yolo" || slices.ContainsFunc(g.flags["--allowed-tools"], func(rule string) bool {
		return strings.HasPrefix("run_shell_command("+command+" ", strings.TrimSuffix(rule, ")")+" ")
	})
}

func (g *gemini) say(text string) {
	for word := range strings.SplitAfterSeq(text+"\n", " ") {
		g.emit("message", object{"role": "assistant", "content": word, "delta": true})
	}
}

func (g *gemini) use(tool string, parameters object) {
	g.calls++
	g.emit("tool_use", object{"tool_name": tool, "tool_id": fmt.Sprint("call_", g.calls), "parameters": parameters})
}

func (g *gemini) wrote(path, text string) {
	g.use("write_file", object{"file_path": path, "content": text})
	g.ran("", "", 0)
}

func (g *gemini) running(command string) { g.use("run_shell_command", object{"command": command}) }

func (g *gemini) ran(_, output string, exitCode int) {
	status := "success"
	if exitCode != 0 {
		status = "error"
	}
	g.emit("tool_result", object{"tool_id": fmt.Sprint("call_", g.calls), "status": status, "output": output})
}

func (g *gemini) end(e ending, used spending) int {
	message, exitCode := e.message, 1
	switch e.kind {
	case succeeded, failed:
		exitCode = 0
	case limited:
		message = "You have exhausted your daily quota on this model."
		if e.reset > 0 {
			message = fmt.Sprintf("You have exhausted your capacity on this model. Your quota will reset after %v.", e.reset)
		}
	case refused:
		message = `{"error":{"code":400,"message":"API key not valid.","status":"INVALID_ARGUMENT"}}`
	default:
		return 0
	}
	tokens := func() object {
		return object{"total_tokens": used.input + used.output, "input_tokens": used.input, "output_tokens": used.output, "cached": used.input / 2}
	}
	stats := tokens()
	stats["models"] = object{g.model: tokens()}
	result := object{"status": "success", "stats": stats}
	if e.kind != succeeded {
		result["status"], result["error"] = "error", object{"type": "unknown", "message": "[API Error: " + message + "]"}
	}
	record(spending{input: used.input, output: used.output})
	g.emit("result", result)
	return exitCode
}

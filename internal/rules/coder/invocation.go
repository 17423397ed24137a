package coder

import (
	"path"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/shell"
)

// Options is what an attempt's flags depend on.
type Options struct {
	// Command is the worker's own, which may have flags.
	Command []string
	Model   string
	// Container and Unconfined each turn off the tool's safety prompts. With neither, it runs in its own confined mode.
	Container, Unconfined bool
	// MaxCostUSD is passed to a tool that has a cap of its own.
	MaxCostUSD *float64
	// GateCommand may be run by a confined coder.
	GateCommand []string
	// Dirs are the folders, besides the one that it starts in, that a confined coder may use: those of its bead file and its result file.
	Dirs []string
}

func (o Options) bypass() bool { return o.Container || o.Unconfined }

// Invocation is how a tool is started. Its task goes on standard input, which must then end.
type Invocation struct {
	// Args follow the tool's program, or the worker's command.
	Args []string
	// Env is set unless the worker, its image or its host sets the same name. An empty value must be set too.
	Env map[string]string
}

// Invocation returns the flags and variables for an attempt.
func (t *Tool) Invocation(o Options) Invocation { return t.invoke(o) }

// flag returns the flag before each of the values that is not empty.
func flag(name string, values ...string) []string {
	var args []string
	for _, value := range values {
		if value != "" {
			args = append(args, name, value)
		}
	}
	return args
}

var commandSeparator = lazyregexp.New(`&&|\|\||[;|\n]`)

// allowedCommands lists the command lines that a confined coder may run, with or without further arguments.
// The tools judge each part of a compound command by itself, so the parts of a gate's shell script are listed too.
func (o Options) allowedCommands() []string {
	allowed, gate := []string{"bd"}, o.GateCommand
	if len(gate) > 0 {
		allowed = append(allowed, shell.Line(gate...))
	}
	if len(gate) == 3 && slices.Contains([]string{"sh", "bash", "dash", "zsh"}, path.Base(gate[0])) && strings.HasSuffix(gate[1], "c") {
		for _, part := range commandSeparator().Split(gate[2], -1) {
			part = strings.TrimSpace(part)
			if part != "" {
				allowed = append(allowed, part)
			}
		}
	}
	return allowed
}

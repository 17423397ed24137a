// Package coder owns all that Heddle knows of coding tools: how each is started and stopped, and how its output is read.
// Each tool is one file, and only there may a message's text be matched. The package runs nothing, and knows no SQL, HTTP or clock.
package coder

import (
	"maps"
	"slices"
	"time"
)

// DefaultIdleTimeout is how long a coder may print nothing, unless its worker says otherwise.
const DefaultIdleTimeout = 30 * time.Minute

// Name is the value of a worker's field coder.
type Name string

// Tool is what Heddle knows of one coder.
type Tool struct {
	// Program is run from PATH, unless the worker has a command. A tool that has none needs a command.
	Program string
	// ReportsCost is true if its output has a cost. If it has only tokens, NeedsPrice is.
	ReportsCost, NeedsPrice bool
}

var tools = map[Name]*Tool{"claude": {Program: "claude", ReportsCost: true}, "codex": {Program: "codex", NeedsPrice: true}, "gemini": {Program: "gemini", NeedsPrice: true}, "plain": {}}

// Tool returns nil for an unknown name.
func (n Name) Tool() *Tool { return tools[n] }

// Names lists the coders in order.
func Names() []Name { return slices.Sorted(maps.Keys(tools)) }

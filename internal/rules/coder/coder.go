// Package coder owns all that Heddle knows of coding tools: how each is started and stopped, and how its output is read.
// Each tool is one file, and only there may a message's text be matched. The package runs nothing, and knows no SQL, HTTP or clock.
package coder

import (
	"maps"
	"regexp"
	"slices"
	"syscall"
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
	// ReportsCost is true if its output has a cost, and NeedsPrice if that has only tokens.
	ReportsCost, NeedsPrice bool
	// StopSignal is the signal after which it is most likely to report its usage.
	StopSignal syscall.Signal
	// Package is the npm package that installs it.
	Package string
	// LoginVariables each hold a key that it can work with. The first is the usual one.
	LoginVariables []string
	// LoginFile is where, under the home folder, it usually keeps a login.
	LoginFile string

	invoke func(Options) Invocation
	// read handles one event. It is nil for a tool that prints no events.
	read func(r *Reader, event []byte)
	// login, rateLimit and outage match its errors' messages. They are never tried on what the coder itself says.
	login, rateLimit, outage func() *regexp.Regexp
	// resetAt, if it is set, reads the time of a reset in the tool's own wording.
	resetAt func(message string, now time.Time) time.Time
	// noTask matches its complaint about an empty task, which it makes once it has accepted its flags.
	noTask func() *regexp.Regexp
}

var tools = map[Name]*Tool{"claude": &claude, "codex": &codex, "gemini": &gemini, "plain": &plain}

// Tool returns nil for an unknown name.
func (n Name) Tool() *Tool { return tools[n] }

// Names lists the coders in order.
func Names() []Name { return slices.Sorted(maps.Keys(tools)) }

package coder

import (
	"bytes"
	"time"
)

// TookFlags judges a run of a tool with its flags and an empty task, which calls no model.
// A tool looks for its task and its login only once it has accepted the flags, so a complaint about either is a pass.
func TookFlags(name Name, output []byte, exitCode int) bool {
	if noTask := name.Tool().noTask; exitCode == 0 || noTask != nil && noTask().Match(output) {
		return true
	}
	reader := NewReader(name)
	for line := range bytes.Lines(output) {
		reader.Line(line)
	}
	return reader.Ended || reader.End(exitCode, time.Time{}).Failure == Login
}

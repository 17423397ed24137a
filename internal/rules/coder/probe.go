package coder

import (
	"bytes"
	"time"
)

// Probe judges a run of a tool with its flags and an empty task, which calls no model.
// Its report has no failure if the tool started and took the flags. A tool that found no login took them too.
func Probe(name Name, output []byte, exitCode int) Report {
	if noTask := name.Tool().noTask; noTask == nil || noTask.Match(output) {
		return Report{}
	}
	reader := NewReader(name)
	for line := range bytes.Lines(output) {
		reader.Line(line)
	}
	report := reader.End(exitCode, time.Time{})
	if report.Failure != Login && (exitCode == 0 || reader.Ended) {
		return Report{}
	}
	return report
}

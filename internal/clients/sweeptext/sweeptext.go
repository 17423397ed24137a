// Package sweeptext owns how the CLI and the dashboard show parameters, results and what an attempt ran, so that the two agree.
package sweeptext

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/rules/sweep"
	"github.com/heddle-run/heddle/internal/support/shell"
)

// Table lays out the API's rows.
func Table(results []client.ResultRow) sweep.Table {
	rows := make([]sweep.Row, len(results))
	for i, r := range results {
		rows[i] = sweep.Row{ID: r.ID, Status: r.Status, Title: r.Title, Params: r.Params, Output: r.Output, Stale: r.Stale}
	}
	return sweep.NewTable(rows)
}

// Cause is a change, with the beads that it made stale.
type Cause struct {
	Change string
	IDs    []string
}

// Beads names the first few of the beads.
func (c Cause) Beads() string {
	const shown = 3
	if len(c.IDs) <= shown {
		return strings.Join(c.IDs, ", ")
	}
	return fmt.Sprintf("%s and %d more", c.IDs[0], len(c.IDs)-1)
}

// Causes groups stale beads by what has changed. It gives the first few groups, and counts the beads that those leave out.
func Causes(stale client.Stale) (causes []Cause, rest int) {
	const maxCauses = 6
	rest = stale.Count
	for _, note := range stale.Beads {
		i := slices.IndexFunc(causes, func(c Cause) bool { return c.Change == note.Reason })
		if i < 0 && len(causes) < maxCauses {
			i, causes = len(causes), append(causes, Cause{Change: note.Reason})
		}
		if i >= 0 {
			causes[i].IDs = append(causes[i].IDs, note.ID)
			rest--
		}
	}
	return causes, rest
}

// RerunCommand gives the command that runs the stale beads again. It names them if they are few.
func RerunCommand(stale client.Stale) string {
	const maxNamed = 6
	if len(stale.Rerun) > maxNamed || slices.ContainsFunc(stale.Rerun, func(id string) bool { return strings.HasPrefix(id, "-") }) {
		return "heddle rerun --stale"
	}
	return inbox.Command(append([]string{"rerun"}, stale.Rerun...)...)
}

// Params gives each parameter as NAME=VALUE, in order. A text is in quotes, so that "8" can be told from 8.
func Params(params client.Params) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		var value param.Value
		_ = value.UnmarshalJSON(params[name]) // It takes any JSON.
		lines = append(lines, name+"="+string(value))
	}
	return lines
}

// Fact is one thing that an attempt ran with.
type Fact struct {
	Name  string
	Lines []string
}

// Ran lists what a peer was started with, from its frozen worker. It leaves out what the worker does not have, and is empty for a peer from a list.
func Ran(p client.Peer) (facts []Fact) {
	w := p.Spec
	if w == nil {
		return nil
	}
	add := func(name string, lines ...string) {
		if len(lines) > 0 && lines[0] != "" {
			facts = append(facts, Fact{name, lines})
		}
	}
	add("Image", w.Image)
	add("Image id", p.ImageID)
	add("Coder", strings.TrimSpace(w.Coder+" "+w.Model))
	add("Entrypoint", shell.Line(w.Entrypoint...))
	add("Command", shell.Line(w.Command...))
	add("Workdir", w.Workdir)
	add("User", w.User)
	add("Parameters", Params(p.Params)...)
	var env, mounts, inputs []string
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		env = append(env, name+"="+w.Env[name])
	}
	for _, m := range w.Mounts {
		mounts = append(mounts, m.Source+" at "+m.Target)
	}
	for _, in := range p.Inputs {
		inputs = append(inputs, fmt.Sprintf("%s: %s (%s)", in.BeadID, countFiles(in.Count), short(in.ID)))
	}
	add("Variables", env...)
	add("Secrets", strings.Join(w.Secrets, ", "))
	add("Mounts", mounts...)
	add("Inline files", slices.Sorted(maps.Keys(w.Files))...)
	if w.UploadID != "" {
		add("Upload", strings.Join(w.Upload, ", ")+" ("+short(w.UploadID)+")")
	}
	add("Inputs", inputs...)
	return facts
}

// short cuts a file set's id to what tells two apart at a glance.
func short(id string) string { return fmt.Sprintf("%.12s", id) }

func countFiles(n int) string {
	if n == 1 {
		return "1 file"
	}
	return strconv.Itoa(n) + " files"
}

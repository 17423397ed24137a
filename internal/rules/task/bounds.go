package task

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/heddle-run/heddle/internal/rules/bead"
)

// These bound the parts of a task. A part has its own limit, so that a long one cannot push another out.
const (
	maxItems         = 200 // in any list but a planner's open beads
	maxLineBytes     = 500 // of a title, a name or a path
	maxOwnTextBytes  = 64 << 10
	maxSideTextBytes = 8 << 10 // of a text of another bead
	maxListBytes     = 48 << 10
	maxCommentsBytes = 96 << 10
	maxLogBytes      = 20 << 10
	maxDiffBytes     = 96 << 10
)

// MaxMemories is as many as are worth reading for a task: one more than fit shows that some were left out.
const MaxMemories = maxItems + 1

// normalise gives a text as a clean file would have it, whichever editor saved it.
func normalise(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
}

// cut keeps the start of a text, and says so if there is more.
func cut(text string, limit int) string {
	text = strings.TrimRight(strings.TrimLeft(normalise(text), "\n"), " \t\n")
	if len(text) > limit {
		text = fmt.Sprintf("%s… [%d more bytes are left out]", text[:limit], len(text)-limit)
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "")
}

func line(text string) string { return strings.Join(strings.Fields(cut(text, maxLineBytes)), " ") }

// bounded gives a copy of the data in which every text and list is within its limit.
func (d Data) bounded() *Data {
	d.Omitted = nil
	d.Bead, _ = d.Bead.bounded(maxOwnTextBytes)
	d.Parents = fit(&d, "parents", d.Parents, func(b Bead) (Bead, int) { return b.bounded(maxSideTextBytes) })
	d.Results = fit(&d, "results of other beads", d.Results, Bead.outcome)
	d.Children = fit(&d, "children", d.Children, Bead.outcome)
	d.Memories = fit(&d, "memories", d.Memories, func(m Memory) (Memory, int) {
		m = Memory{line(m.Key), cut(m.Value, maxSideTextBytes)}
		return m, len(m.Key) + len(m.Value)
	})
	d.Checkout.Conflicts = fit(&d, "files in conflict", d.Checkout.Conflicts, func(path string) (string, int) { return line(path), len(line(path)) })
	d.Verdicts = slices.Clone(d.Verdicts)
	slices.Reverse(d.Verdicts) // The latest matter most.
	d.Verdicts = fit(&d, "verdicts", d.Verdicts, func(v string) (string, int) { return cut(v, maxLogBytes), min(len(v), maxLogBytes) })
	slices.Reverse(d.Verdicts)
	d.fitComments()
	d.fitPlanning()
	d.Failure = Failure{cut(d.Failure.Cause, maxLogBytes), cut(ansi.Strip(d.Failure.Log), maxLogBytes)}
	d.LastSummary, d.Summary, d.Gate = cut(d.LastSummary, maxSideTextBytes), cut(d.Summary, maxSideTextBytes), cut(d.Gate, maxSideTextBytes)
	if len(d.Diff) > maxDiffBytes {
		d.Omitted = append(d.Omitted, "parts of the diff")
	}
	d.Diff = cut(d.Diff, maxDiffBytes)
	return &d
}

// bounded also returns the bytes that are left.
func (b Bead) bounded(limit int) (_ Bead, size int) {
	b.Title, b.Type, b.Status = line(b.Title), line(b.Type), line(b.Status)
	b.Labels = slices.Clone(b.Labels[:min(len(b.Labels), 50)])
	for i, label := range b.Labels {
		b.Labels[i] = line(label)
		size += len(b.Labels[i])
	}
	for _, text := range []*string{&b.Description, &b.Design, &b.AcceptanceCriteria, &b.Notes} {
		*text = cut(*text, limit)
		size += len(*text)
	}
	b.Reason, b.Output = cut(b.Reason, maxSideTextBytes), cut(b.Output, maxSideTextBytes)
	b.Params = cut(b.Params, limit)
	return b, size + len(b.Params) + len(b.ID) + len(b.Title) + len(b.Reason) + len(b.Output) + len(b.Files)
}

// outcome bounds a bead that matters for what came of it, and less for what it asked.
func (b Bead) outcome() (Bead, int) {
	b.Design, b.Notes = "", ""
	return b.bounded(maxLineBytes)
}

// fit bounds each item, and keeps those that fit in a list, in order.
func fit[T any](d *Data, name string, items []T, bound func(T) (T, int)) []T {
	return fitWithin(d, name, items, listLimit{maxItems, maxListBytes}, bound)
}

type listLimit struct{ items, bytes int }

func fitWithin[T any](d *Data, name string, items []T, limit listLimit, bound func(T) (T, int)) (kept []T) {
	room := limit.bytes
	for _, item := range items[:min(len(items), limit.items)] {
		if item, size := bound(item); size <= room {
			kept, room = append(kept, item), room-size
		}
	}
	if len(kept) < len(items) {
		d.Omitted = append(d.Omitted, name)
	}
	return kept
}

// fitComments keeps the latest. What people wrote, and the questions that they answered, come before a worker's other remarks.
func (d *Data) fitComments() {
	all := slices.Clone(d.Comments)
	var kept []int
	room := maxCommentsBytes
	for _, important := range []bool{true, false} {
		for i, c := range slices.Backward(all) {
			size := min(len(c.Text), bead.MaxMessageBytes) + min(len(c.Author), maxLineBytes)
			if (c.IsQuestion || !c.ByWorker) == important && size <= room && len(kept) < maxItems {
				all[i].Author, all[i].Text = line(c.Author), cut(c.Text, bead.MaxMessageBytes)
				kept, room = append(kept, i), room-size
			}
		}
	}
	d.Comments = nil
	for _, i := range slices.Sorted(slices.Values(kept)) {
		d.Comments = append(d.Comments, all[i])
	}
	if len(kept) < len(all) {
		d.Omitted = append(d.Omitted, "comments")
	}
}

package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/chart"
)

func (r RunData) period() chart.Period {
	return chart.Period{From: r.Timeline.FromMs, To: r.Timeline.ToMs}
}

func (r RunData) sinceStart(t time.Time) int64 { return t.Sub(r.CreatedAt).Milliseconds() }

// elapsed words a time since a run's start exactly, with no unit that is zero: "1m 30s", "2h", "1.25s".
func elapsed(ms int64) string {
	var parts []string
	for _, unit := range []struct {
		name string
		ms   int64
	}{{"d", 24 * 60 * 60 * 1000}, {"h", 60 * 60 * 1000}, {"m", 60 * 1000}} {
		if ms >= unit.ms {
			parts = append(parts, fmt.Sprint(ms/unit.ms, unit.name))
			ms %= unit.ms
		}
	}
	if ms > 0 || parts == nil {
		parts = append(parts, strconv.FormatFloat(float64(ms)/1000, 'f', -1, 64)+"s")
	}
	return strings.Join(parts, " ")
}

// roughly is elapsed to about three digits.
func roughly(ms int64) string {
	unit := int64(1000)
	switch {
	case ms < 1000:
		unit = 1
	case ms < 60*1000:
		unit = 100
	}
	return elapsed((max(ms, 0) + unit/2) / unit * unit)
}

// periodPath is this page's address, showing another period. A period with no end is the rest of the run.
func periodPath(ctx context.Context, from, to int64) string {
	text := func(ms int64) string { return when(ms > 0, strconv.FormatInt(ms, 10)) }
	return here(ctx, "from", text(from), "to", text(to), "after", "")
}

func (r RunData) isZoomed() bool {
	return r.Timeline.FromMs > 0 || r.Timeline.ToMs < r.Timeline.LengthMs
}

// widerPath leads to a period three times as long, around this one.
func (r RunData) widerPath(ctx context.Context) string {
	p := r.period()
	from, to := 2*p.From-p.To, 2*p.To-p.From
	if to >= r.Timeline.LengthMs {
		to = 0
	}
	return periodPath(ctx, from, to)
}

// stretches are the parts of the period between its ticks, each of which can be zoomed in on.
func stretches(p chart.Period) (list []chart.Period) {
	step := p.Step()
	for from := p.From / step * step; from < p.To && step > 1; from += step {
		list = append(list, chart.Period{From: from, To: from + step})
	}
	return list
}

// tickAnchor keeps a label at either end of the axis inside the chart.
func tickAnchor(x float64) string {
	return cmp.Or(when(x < 3, "start"), when(x > 97, "end"), "middle")
}

// The stylesheet has this many colours and patterns of dashes. They share no factor, so 30 groups each have a look.
const (
	groupColours = 6
	groupDashes  = 5
)

// groupLook has the classes of a group's colour and dashes, which are the same wherever the page draws it.
func (r RunData) groupLook(name string) string {
	i := max(slices.IndexFunc(r.Groups, func(g client.GroupProgress) bool { return g.Name == name }), 0)
	return fmt.Sprintf("colour-%d dashes-%d", i%groupColours, i%groupDashes)
}

func (r RunData) populationAxis() []chart.Tick {
	peak := 0
	for _, g := range r.Timeline.Groups {
		peak = max(peak, g.Running.Peak)
	}
	return chart.Axis(peak)
}

// busiestFirst orders the groups so that a line which changes often is drawn under the calmer ones.
func (r RunData) busiestFirst() []client.TimelineGroup {
	return slices.SortedStableFunc(slices.Values(r.Timeline.Groups), func(a, b client.TimelineGroup) int {
		return cmp.Compare(min(len(b.Running.Steps)/50, 4), min(len(a.Running.Steps)/50, 4)) // The order changes seldom while the run goes on.
	})
}

// lineOffset moves a few lines apart by their width, in pixels, so that groups of the same size do not hide each other.
func lineOffset(i, lines int) int {
	if lines > groupColours {
		return 0
	}
	return lines - 1 - 2*i
}

func trace(p chart.Period, top int, s client.TimelineSeries) *chart.Steps {
	steps := &chart.Steps{Period: p, Top: max(top, 1)}
	for _, step := range s.Steps {
		steps.Change(step.Ms, step.Count)
	}
	return steps
}

func countAt(s client.TimelineSeries, ms int64) (count int) {
	for _, step := range s.Steps {
		if step.Ms <= ms {
			count = step.Count
		}
	}
	return count
}

// populationInWords is what a screen reader says for the chart.
func (r RunData) populationInWords() string {
	const mostNamed = 10
	t := r.Timeline
	sentences := []string{fmt.Sprintf("Peers running from %s to %s.", roughly(t.FromMs), roughly(t.ToMs))}
	for _, g := range t.Groups[:min(len(t.Groups), mostNamed)] {
		sentences = append(sentences, fmt.Sprintf("%s: at most %s, and %s at the end.", g.Name, number(g.Running.Peak), number(countAt(g.Running, t.ToMs))))
	}
	return strings.Join(sentences, " ")
}

// Phases are marked in rows above the chart.
const (
	phaseRow = 19
	// mostPhaseRows is how many phases can each have a row. More share one.
	mostPhaseRows = 12
	// narrowColumn is the share of a narrow chart, in percent, that one character takes.
	narrowColumn = 1.8
)

// phaseMark is a phase that was active in the period.
type phaseMark struct {
	client.PhaseProgress
	chart.Span
	from, to int64
	y        int
	// inside says that it shares its row, so its name must stay inside its bar. overlaps says that it then has no room.
	inside, overlaps bool
}

func (r RunData) phaseMarks() (marks []phaseMark) {
	period := r.period()
	for _, p := range r.Phases {
		m := phaseMark{PhaseProgress: p, from: r.sinceStart(p.StartedAt), to: r.Timeline.LengthMs}
		if !p.EndedAt.IsZero() {
			m.to = r.sinceStart(p.EndedAt)
		}
		if !p.StartedAt.IsZero() && m.from <= period.To && m.to >= period.From {
			m.Span, m.y = period.Span(m.from, m.to), len(marks)*phaseRow
			marks = append(marks, m)
		}
	}
	if len(marks) > mostPhaseRows {
		var named int64
		for i := range marks {
			m := &marks[i]
			m.y, m.inside, m.overlaps = 0, true, m.from < named
			if !m.overlaps {
				named = m.to
			}
		}
	}
	return marks
}

// label has a phase's name and where that goes: at the start of its bar, after a short bar, or before one near the end.
func (m phaseMark) label() (name string, x, dx float64, anchor string) {
	name, x, dx, anchor = phaseName(m.PhaseProgress), m.Start, 6, "start"
	if m.Length < 4 {
		x += m.Length
	}
	room := 100 - x
	if room < m.Start && room < narrowColumn*float64(len(name)+1) {
		x, dx, anchor, room = m.Start, -5, "end", m.Start
	}
	return shorten(name, int(room/narrowColumn)), x, dx, anchor
}

func phaseName(p client.PhaseProgress) string { return cmp.Or(p.Name, p.Summary) }

// phaseTimes says when a phase began, and how long it took.
func (r RunData) phaseTimes(p client.PhaseProgress) string {
	if p.StartedAt.IsZero() {
		return ""
	}
	return dotted("at "+roughly(r.sinceStart(p.StartedAt)), when(p.EndedAt.After(p.StartedAt), "took "+roughly(p.EndedAt.Sub(p.StartedAt).Milliseconds())))
}

// lacksPhaseTimes reports whether a phase began before Heddle kept such times.
func (r RunData) lacksPhaseTimes() bool {
	return slices.ContainsFunc(r.Phases, func(p client.PhaseProgress) bool {
		return p.StartedAt.IsZero() && p.State == client.PhaseProgressStateDone
	})
}

// A lane is as tall as the number of lanes on the page allows.
const (
	tallLane     = 22 // It has room for a name and an icon.
	mostTall     = 24
	middlingLane = 9
	mostMiddling = 90
	thinLane     = 4
	// stripHeight is that of an agent whose peers are too many to draw, and markRow that of its failures.
	stripHeight = 44
	markRow     = 16
)

func lanesOf(a client.TimelineAgent) (lanes int) {
	for _, b := range a.Bars {
		lanes = max(lanes, b.Lane+1)
	}
	return lanes
}

func (r RunData) laneHeight() int {
	lanes := 0
	for _, a := range r.Timeline.Agents {
		lanes += lanesOf(a)
	}
	switch {
	case lanes <= mostTall:
		return tallLane
	case lanes <= mostMiddling:
		return middlingLane
	default:
		return thinLane
	}
}

func (r RunData) mostSlots() (slots int) {
	for _, a := range r.Timeline.Agents {
		slots = max(slots, a.Holding.Peak)
	}
	return slots
}

// peerBar is a peer's stay in its lane: it starts up, runs, ends, and is removed.
type peerBar struct {
	client.Peer
	status
	lane          int
	stay, running chart.Span
	ran           bool
	// end is where it ended, if it did in the period.
	end   float64
	ended bool
	times string
}

func (r RunData) peerBar(b client.TimelineBar) peerBar {
	period := r.period()
	orEnd := func(ms *int64) int64 { return *cmp.Or(ms, &period.To) }
	bar := peerBar{Peer: b.Peer, status: peerStatus(b.Peer), lane: b.Lane, stay: period.Span(b.ReservedMs, orEnd(b.RemovedMs))}
	if b.Peer.Outcome == client.OutcomePostponed { // Only a bead is tried again later. It fails a run.
		bar.tone = failed
	}
	bar.times = "reserved at " + roughly(b.ReservedMs)
	if b.RunningMs != nil {
		bar.running = period.Span(*b.RunningMs, orEnd(b.EndedMs))
		bar.ran = *b.RunningMs <= period.To && orEnd(b.EndedMs) >= period.From
		bar.times += ", started in " + roughly(*b.RunningMs-b.ReservedMs)
		if b.EndedMs != nil {
			bar.times += ", ran for " + roughly(*b.EndedMs-*b.RunningMs)
		}
	}
	if b.EndedMs != nil {
		bar.end, bar.ended = period.X(*b.EndedMs), period.Has(*b.EndedMs)
	}
	return bar
}

// peerBars lists an agent's failures last, so that no other bar is drawn over their marks.
func (r RunData) peerBars(a client.TimelineAgent) []peerBar {
	var others, failures []peerBar
	for _, b := range a.Bars {
		if bar := r.peerBar(b); bar.tone == failed {
			failures = append(failures, bar)
		} else {
			others = append(others, bar)
		}
	}
	return append(others, failures...)
}

func (b peerBar) description() string {
	return dotted(peerName(b.Peer)+": "+b.text, b.StopReason, b.times, lastPrinted(b.Peer))
}

// label is as much of the peer's name as its bar has room for in a wide window.
func (b peerBar) label() string {
	const percentForIcon, percentEach = 3.5, 0.95
	name := peerName(b.Peer)
	_, index, _ := strings.Cut(name, " ")
	fits := func(text string) string {
		return when(b.running.Length > percentForIcon+percentEach*float64(len(text)), text)
	}
	return cmp.Or(fits(name), fits(index))
}

// isRoomy reports whether the label fits in a narrow window too.
func (b peerBar) isRoomy() bool { return b.running.Length > 8+2.3*float64(len(b.label())) }

// visibleLength keeps a very short stretch from vanishing.
func visibleLength(s chart.Span) string { return percent(max(s.Length, 0.15)) }

package stackcmd

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
)

const (
	// reminderInterval is the longest that a pipe goes without a line.
	reminderInterval = 30 * time.Second
	// minObstacleAge is how long an obstacle must last to be shown, since many clear between two passes.
	minObstacleAge = time.Second

	maxRunningRows = 12
	maxIDWidth     = 24
	barWidth       = 24
)

// display shows a project's run as a line for each thing that happens. On a
// terminal, a panel under those lines is redrawn with what is going on now.
type display struct {
	con    *console.Console
	silent bool
	// size gives the terminal's columns and rows. It is nil for a pipe.
	size func() (columns, rows int)

	began   time.Time
	titles  map[string]string
	idWidth int
	// queue holds the changes on their way, for the panel.
	queue []client.Change
	// landed has, by bead, what was said of a landing whose bead has yet to close.
	landed map[string]string

	// lines have yet to be printed; panel is what the terminal shows under them.
	lines, panel []console.Safe
	opened       bool
	lastPrinted  time.Time
	// since says when each kind of obstacle arose. printedObstacles are those that have been printed to a pipe.
	since            map[string]time.Time
	printedObstacles []client.Obstacle
}

func newDisplay(con *console.Console, beads []client.Bead, now time.Time) *display {
	d := &display{con: con, silent: con.Quiet || con.JSON, began: now, lastPrinted: now, titles: map[string]string{}, landed: map[string]string{}}
	if con.Width() > 0 && os.Getenv("TERM") != "dumb" {
		d.size = func() (columns, rows int) {
			columns, rows, _ = term.GetSize(int(con.Out.(*os.File).Fd()))
			return columns, rows
		}
	}
	for _, bead := range beads {
		d.name(bead.ID, bead.Title)
	}
	return d
}

func (d *display) name(id, title string) {
	d.titles[id], d.idWidth = title, min(max(d.idWidth, len(id)), maxIDWidth)
}

func (d *display) recordTitles(attempts []client.RunningAttempt) {
	for _, a := range attempts {
		d.name(a.BeadID, a.Title)
	}
}

type verb struct {
	word   string
	colour console.Colour
}

// verbs names the kinds of event that are worth a line.
var verbs = map[string]verb{
	"attempt.started":  {"started", console.Dim},
	"attempt.ended":    {"ended", console.Yellow},
	"bead.closed":      {"done", console.Green},
	"bead.failed":      {"failed", console.Red},
	"bead.canceled":    {"canceled", console.Red},
	"bead.created":     {"filed", console.Cyan},
	"bead.held":        {"held", console.Yellow},
	"bead.answered":    {"answered", console.Cyan},
	"bead.nudged":      {"nudged", console.Cyan},
	"peer.files-noted": {"note", console.Yellow},
	"worker.held":      {"held", console.Yellow},
	"bead.refunded":    {"refunded", console.Cyan},
	"agent.backed-off": {"bad host", console.Yellow},
	"epic.verdict":     {"verdict", console.Cyan},
	"epic.parked":      {"parked", console.Red},
	"epic.degraded":    {"degraded", console.Red},
	"project.paused":   {"paused", console.Yellow},
	"project.resumed":  {"resumed", console.Cyan},
	"change.reviewed":  {"reviewed", console.Cyan},
	"change.held":      {"held", console.Yellow},
	"change.approved":  {"approved", console.Cyan},
	"change.queued":    {"queued", console.Dim},
	"change.tested":    {"tested", console.Cyan},
	"change.landed":    {"landed", console.Green},
	"change.rejected":  {"rejected", console.Yellow},
	"change.withdrawn": {"dropped", console.Yellow},
	"branch.moved":     {"branch", console.Cyan},
	"branch.red":       {"red", console.Red},
	"branch.green":     {"green", console.Green},
}

// shownByPanel are the kinds of event that get no line on a terminal.
var shownByPanel = []string{"attempt.started", "change.queued"}

// addEvents queues a line for each event, which the next call of show prints.
func (d *display) addEvents(events []client.Event) {
	for _, event := range events {
		v, known := verbs[event.Kind]
		if !known || d.size != nil && slices.Contains(shownByPanel, event.Kind) {
			continue
		}
		if d.repeatsLanding(event) {
			continue
		}
		if event.Kind == "bead.closed" {
			event.Detail = beadview.FirstLine(event.Detail) // A coder's reason is its whole summary.
		}
		detail, title := console.Line(event.Detail), d.titles[event.BeadID]
		switch {
		case event.Kind == "bead.created":
			d.name(event.BeadID, event.Detail)
		case event.Kind == "attempt.started" && title != "":
			detail = console.Sprintf("%s (%s)", title, detail)
		case event.Kind == "change.rejected" || event.Kind == "change.reviewed": // A review has a line for each finding.
			detail = console.Line(strings.ReplaceAll(event.Detail, "\n", "; "))
		case event.Kind == "bead.closed" && detail == "":
			detail = console.Line(title)
		case (event.Kind == "bead.closed" || event.Kind == "change.landed") && title != "" && d.size != nil:
			detail = console.Sprintf("%s %s", d.con.Paint(console.Dim, title+":"), detail)
		}
		d.add(v, event.BeadID, detail)
	}
}

func (d *display) add(v verb, id string, detail console.Safe) {
	if id != "" {
		detail = console.Sprintf("%s  %s", pad(id, d.idWidth), detail)
	}
	d.lines = append(d.lines, console.Sprintf("%s %s", d.con.Paint(v.colour, pad(v.word, 8)), detail))
}

// show prints the queued lines and the current progress.
func (d *display) show(progress client.Progress, now time.Time) {
	obstacles := d.lastingObstacles(progress, now)
	if d.size != nil {
		d.print(d.drawPanel(progress, obstacles, now), now)
		return
	}
	for _, obstacle := range obstacles {
		if !slices.Contains(d.printedObstacles, obstacle) {
			d.add(verb{word: "waiting"}, "", console.Line(obstacle.Detail))
		}
	}
	d.printedObstacles = obstacles
	if len(d.lines) == 0 && now.Sub(d.lastPrinted) >= reminderInterval {
		d.add(verb{word: "so far"}, "", d.reminder(progress, now))
	}
	d.print(nil, now)
}

// lastingObstacles returns the obstacles that have lasted. While work runs, it leaves out those that only say that there is no more room.
func (d *display) lastingObstacles(progress client.Progress, now time.Time) (obstacles []client.Obstacle) {
	since := map[string]time.Time{}
	for _, o := range progress.Obstacles {
		if len(progress.Attempts) > 0 && slices.Contains([]string{obstacle.AgentsFull, obstacle.Width, obstacle.Wave}, o.Code) {
			continue
		}
		since[o.Code] = cmp.Or(d.since[o.Code], now)
		if now.Sub(since[o.Code]) >= minObstacleAge {
			obstacles = append(obstacles, o)
		}
	}
	d.since = since
	return obstacles
}

// finish prints the queued lines, and erases the panel.
func (d *display) finish(now time.Time) { d.print(nil, now) }

// print writes the waiting lines and a new panel over the old one, in one piece so that nothing flickers.
func (d *display) print(panel []console.Safe, now time.Time) {
	lines := d.lines
	d.lines = nil
	if d.silent || len(lines) == 0 && slices.Equal(panel, d.panel) {
		return
	}
	var frame strings.Builder
	if len(d.panel) > 0 {
		frame.WriteString("\r" + ansi.CursorUp(len(d.panel)) + ansi.EraseScreenBelow)
	}
	if !d.opened { // A blank line separates the output from the headings.
		d.opened = true
		frame.WriteString("\n")
	}
	stamp := d.con.Paint(console.Dim, fmt.Sprintf("%6s", elapsed(now.Sub(d.began))))
	for _, line := range lines {
		fmt.Fprintf(&frame, "%s  %s\n", stamp, strings.TrimRight(string(line), " "))
		d.lastPrinted = now
	}
	for _, line := range panel {
		frame.WriteString(string(line) + "\n")
	}
	d.con.Printf("%s", console.Safe(frame.String()))
	d.panel = panel
}

// drawPanel fits the panel to the terminal: a line that wrapped or scrolled away could not be redrawn.
func (d *display) drawPanel(progress client.Progress, obstacles []client.Obstacle, now time.Time) []console.Safe {
	columns, rows := d.size()
	var notes []console.Safe
	for _, obstacle := range obstacles {
		word := "waiting"
		for line := range strings.Lines(ansi.Wrap(string(console.Line(obstacle.Detail)), max(columns-18, 20), "")) {
			notes = append(notes, console.Sprintf("%8s%s %s", "", d.con.Paint(console.Yellow, pad(word, 8)), console.Safe(strings.TrimSpace(line))))
			word = ""
		}
	}
	panel := append(d.activityRows(progress, min(maxRunningRows, max(rows-len(notes)-5, 0)), now), notes...)
	panel = append(panel[:min(len(panel), max(rows-3, 0))], "",
		console.Sprintf("%6s  %s%s", beadview.Duration(now.Sub(d.began)), d.bar(progress, columns), d.counts(progress)))
	for i, line := range panel {
		panel[i] = console.Safe(ansi.Truncate(string(line), columns-1, "…"))
	}
	return panel
}

// activityRows lists attempts, and then changes. Where there is not room for all, they share it.
func (d *display) activityRows(progress client.Progress, room int, now time.Time) (rows []console.Safe) {
	attempts := slices.DeleteFunc(slices.Clone(progress.Attempts), func(a client.RunningAttempt) bool { return tracker.JudgesChange(a.Kind) })
	changes := d.queue[:min(len(d.queue), max(room/2, room-len(attempts)))]
	for _, a := range attempts[:min(len(attempts), room-len(changes))] {
		rows = append(rows, d.row(now.Sub(a.Since), attemptActivity(a), a.BeadID, attemptLocation(a)+lastPrinted(a, now), a.Title))
	}
	for _, c := range changes {
		rows = append(rows, d.changeRow(c, progress.Attempts, now))
	}
	all := max(progress.Running-progress.Claimed-progress.Landing, len(attempts)) + len(d.queue)
	if rest := all - len(rows); rest > 0 {
		rows = append(rows, d.con.Paint(console.Dim, fmt.Sprintf("%8sand %d more", "", rest)))
	}
	return rows
}

func (d *display) row(age time.Duration, activity, id, place, title string) console.Safe {
	return console.Sprintf("%s  %s %s  %s  %s", d.con.Paint(console.Dim, fmt.Sprintf("%6s", beadview.Duration(age))),
		d.con.Paint(console.Cyan, pad(activity, 8)), pad(id, d.idWidth), d.con.Paint(console.Dim, place), title)
}

func attemptActivity(a client.RunningAttempt) string {
	switch {
	case a.Kind == string(attempt.Gate):
		return "in the gate"
	case a.Kind == string(attempt.Review):
		return "in review"
	case a.State == client.PeerStateReserved || a.State == client.PeerStateStarting:
		return "starting"
	case a.State != client.PeerStateRunning:
		return "ending"
	case a.Validator:
		return "judging"
	}
	return "running"
}

func attemptLocation(a client.RunningAttempt) string {
	if a.Attempt > 1 {
		return fmt.Sprintf("on %s, attempt %d", a.AgentID, a.Attempt)
	}
	return "on " + a.AgentID
}

// lastPrinted is a clause to append, or "" for a peer that is not running.
func lastPrinted(a client.RunningAttempt, now time.Time) string {
	if words := beadview.LastPrinted(a.State, a.LastOutputAt, now); words != "" {
		return ", " + words
	}
	return ""
}

// bar draws the progress bar. On a narrow terminal it returns "", to leave room for the counts.
func (d *display) bar(p client.Progress, columns int) console.Safe {
	width := min(barWidth, columns-60)
	if width < 8 {
		return ""
	}
	cells := func(n int) int { return n * width / max(p.Total, 1) }
	done, ended := cells(p.Done), cells(p.Done+p.Failed)
	return d.con.Paint(console.Green, strings.Repeat("━", done)) + d.con.Paint(console.Red, strings.Repeat("━", ended-done)) +
		d.con.Paint(console.Dim, strings.Repeat("─", width-ended)) + "  "
}

func (d *display) counts(p client.Progress) console.Safe {
	text := console.Sprintf("%d/%d done", p.Done, p.Total)
	for _, count := range []struct {
		n int
		verb
	}{
		{p.Failed, verb{"failed", console.Red}},
		{p.Running - p.Landing, verb{"running", console.Plain}},
		{p.Landing, verb{"landing", console.Plain}},
		{p.Retrying, verb{"to retry", console.Yellow}},
		{p.Dispatchable, verb{"ready", console.Plain}},
		{p.Waiting, verb{"waiting", console.Plain}},
	} {
		if count.n > 0 {
			text += ", " + d.con.Paint(count.colour, fmt.Sprintf("%d %s", count.n, count.word))
		}
	}
	return text
}

// reminder returns the panel's content as one line, for a pipe.
func (d *display) reminder(p client.Progress, now time.Time) console.Safe {
	const maxShown = 4
	text := d.counts(p)
	for _, a := range p.Attempts[:min(len(p.Attempts), maxShown)] {
		text += console.Sprintf("; %s %s %s for %s%s", a.BeadID, attemptActivity(a), attemptLocation(a), beadview.Duration(now.Sub(a.Since)), lastPrinted(a, now))
	}
	for _, obstacle := range p.Obstacles[:min(len(p.Obstacles), maxShown)] {
		text += console.Sprintf("; %s", obstacle.Detail)
	}
	return text
}

// elapsed is beadview.Duration with tenths of a second in the first minute.
func elapsed(d time.Duration) string {
	if d >= time.Minute {
		return beadview.Duration(d)
	}
	return fmt.Sprintf("%.1fs", d.Seconds())
}

func pad(text string, width int) console.Safe {
	safe := console.Line(text)
	return safe + console.Safe(strings.Repeat(" ", max(width-ansi.StringWidth(string(safe)), 0)))
}

// redacted hides any password in a list of URLs.
func redacted(list string) string {
	var urls []string
	for address := range strings.SplitSeq(list, ",") {
		if parsed, err := url.Parse(strings.TrimSpace(address)); err == nil {
			urls = append(urls, parsed.Redacted())
		}
	}
	return strings.Join(urls, ", ")
}

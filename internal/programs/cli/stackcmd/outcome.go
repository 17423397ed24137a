package stackcmd

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/agentd/gitmirror"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/inboxview"
)

const (
	logTailLines = 10
	logTailBytes = 4 << 10
	// maxLogs bounds the calls for a run in which everything failed.
	maxLogs = 100
	// These bound the lists of the summary. The JSON has them whole.
	maxFailuresShown = 20
	maxLeftShown     = 20
	maxItemsShown    = 10
)

// outcome is how a project's run ended. It is what --json prints.
type outcome struct {
	Project     string `json:"project"`
	OK          bool   `json:"ok"`
	Interrupted bool   `json:"interrupted"`
	// Waiting is true if nothing failed, and work that the run would have done waits on an item of Inbox.
	Waiting bool `json:"waiting"`
	Total   int  `json:"total"`
	Done    int  `json:"done"`
	// DoneBefore counts those of Done that were closed when the run began.
	DoneBefore int       `json:"doneBefore"`
	Seconds    float64   `json:"seconds"`
	Failures   []failure `json:"failures"`
	// Stuck says why work that was ready could not start.
	Stuck []client.Obstacle `json:"stuck"`
	// Left lists, for a run that came to its end, the other beads that are not closed.
	Left []client.BeadNote `json:"left"`
	// Inbox lists what needs a person, in the project and among the agents.
	Inbox []client.InboxItem `json:"inbox"`
	// Stale lists the closed beads whose worker, parameters, uploads or inputs have changed since they ran. It is nil if there are none.
	Stale *client.Stale `json:"stale,omitempty"`
	// Branch is where the code is, for a project with a repository.
	Branch *client.Branch `json:"branch,omitempty"`
	// Usage is that of the attempts that ended during the run, with the budgets as they stand. It is nil if no worker reported any.
	Usage *client.Usage `json:"usage,omitempty"`

	// noGit says why the local agents of a stuck run make no checkouts.
	noGit error
}

// failure is a bead whose attempts are spent or that was canceled, or an epic that is parked or degraded.
type failure struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	State string `json:"state"`
	Cause string `json:"cause"`
	// Peer is the last attempt.
	Peer    *client.Peer `json:"peer,omitempty"`
	LogTail string       `json:"logTail"`
	// GatePeerID is the gate that sent the last attempt's change back, if one did.
	GatePeerID  string `json:"gatePeerId,omitempty"`
	GateLogTail string `json:"gateLogTail,omitempty"`
	// Canceled tells a bead that a person stopped from one that failed by itself. The State of both is "failed".
	Canceled bool `json:"canceled,omitempty"`
}

func (f failure) word() string {
	if f.Canceled {
		return "canceled"
	}
	return f.State
}

// log returns the peer whose log explains the failure, and the end of that log.
func (f failure) log() (peer, tail string) {
	switch {
	case f.GatePeerID != "":
		return f.GatePeerID, f.GateLogTail
	case f.Peer != nil:
		return f.Peer.ID, f.LogTail
	}
	return "", ""
}

func (p *projectRun) buildOutcome(ctx context.Context, w *watch, interrupted bool, items []client.InboxItem) (o outcome, err error) {
	if err := w.readProgress(ctx); err != nil {
		return o, err
	}
	o = outcome{
		Project: p.name, Interrupted: interrupted, Total: w.progress.Total, Done: w.progress.Done, DoneBefore: w.doneBefore,
		Seconds: time.Since(w.began).Seconds(), Stuck: append([]client.Obstacle{}, w.stuck...), Left: []client.BeadNote{},
		Inbox: append([]client.InboxItem{}, items...),
	}
	o.Failures, err = p.failures(ctx)
	if err != nil {
		return o, err
	}
	o.Stale, err = p.readStale(ctx)
	if err != nil {
		return o, err
	}
	o.Branch, err = p.readBranch(ctx)
	if err != nil {
		return o, err
	}
	o.Usage, err = w.usageOfRun(ctx)
	if err != nil {
		return o, err
	}
	if o.Branch != nil && w.stuck != nil && p.conn.stack != nil {
		o.noGit = gitmirror.Check(ctx)
	}
	// A dry run of the stored project finds what is left and why, and what is under --only.
	if cameToEnd := !interrupted && w.stuck == nil; o.Done < o.Total && cameToEnd || p.options.only != "" {
		reply, err := p.api.ApplyPlanWithResponse(ctx, p.name, client.Plan{DryRun: true, Only: p.options.only})
		if err != nil {
			return o, err
		}
		o.Failures, o.Left = splitFailures(o.Failures, reply.JSON200.Preview.Left)
		if !cameToEnd {
			o.Left = o.Left[:0]
		}
	}
	withLogs := maxFailuresShown
	if p.con.JSON {
		withLogs = maxLogs
	}
	for i := range o.Failures[:min(len(o.Failures), withLogs)] {
		if err := p.addLastAttempt(ctx, &o.Failures[i], o.Branch != nil); err != nil {
			return o, err
		}
	}
	noFailure := !interrupted && len(o.Failures) == 0
	o.Waiting = noFailure && slices.ContainsFunc(items, func(item client.InboxItem) bool { return item.HoldsWork })
	o.OK = noFailure && !o.Waiting && len(o.Stuck) == 0
	return o, nil
}

func (p *projectRun) readStale(ctx context.Context) (*client.Stale, error) {
	var params client.GetStaleParams
	if p.options.only != "" {
		params.Bead = &p.options.only
	}
	reply, err := p.api.GetStaleWithResponse(ctx, p.name, &params)
	if err != nil || reply.JSON200.Count == 0 {
		return nil, err
	}
	return reply.JSON200, nil
}

// splitFailures splits the beads that are left into those that failed and the rest. A failure that is not among them is out of scope.
func splitFailures(all []failure, left []client.BeadNote) ([]failure, []client.BeadNote) {
	byID := make(map[string]failure, len(all))
	for _, f := range all {
		byID[f.ID] = f
	}
	failures, rest := []failure{}, []client.BeadNote{}
	for _, note := range left {
		if f, failed := byID[note.ID]; failed {
			failures = append(failures, f)
		} else {
			rest = append(rest, note)
		}
	}
	return failures, rest
}

func (p *projectRun) failures(ctx context.Context) ([]failure, error) {
	failures := []failure{}
	for bead, err := range p.api.Beads(ctx, p.name, client.ListBeadsParams{Failed: new(true), Limit: new(client.MaxLimit)}) {
		if err != nil {
			return nil, err
		}
		canceled := bead.Hold != nil && bead.Hold.Kind == "canceled"
		failures = append(failures, failure{ID: bead.ID, Title: bead.Title, State: "failed", Cause: bead.Failure, Canceled: canceled})
	}
	for epic, err := range p.api.Epics(ctx, p.name, client.ListEpicsParams{Live: new(true), Limit: new(client.MaxLimit)}) {
		if err != nil {
			return nil, err
		}
		if epic.State == client.EpicStateParked || epic.State == client.EpicStateDegraded {
			failures = append(failures, failure{ID: epic.ID, Title: epic.Title, State: string(epic.State), Cause: epic.Reason})
		}
	}
	return failures, nil
}

// addLastAttempt adds the last attempt, if there was one, and the end of its log.
func (p *projectRun) addLastAttempt(ctx context.Context, f *failure, hasRepository bool) (err error) {
	for peer, err := range p.api.Peers(ctx, client.ListPeersParams{Project: &p.name, Bead: &f.ID, Limit: new(client.MaxLimit)}) {
		if err != nil {
			return err
		}
		if !tracker.JudgesChange(peer.Kind) {
			f.Peer = &peer
		}
	}
	if f.Peer == nil {
		return nil
	}
	if f.LogTail, err = p.logTail(ctx, f.Peer.ID); err != nil || !hasRepository {
		return err
	}
	return p.addFailedGate(ctx, f)
}

func (p *projectRun) logTail(ctx context.Context, peer string) (string, error) {
	reply, err := p.api.GetPeerLogs(ctx, peer, &client.GetPeerLogsParams{Tail: new(logTailLines), TailBytes: new(int64(logTailBytes))})
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	tail, err := io.ReadAll(reply.Body)
	return string(tail[max(len(tail)-logTailBytes, 0):]), err
}

func (p *projectRun) printOutcome(o outcome) {
	con := p.con
	if con.Quiet && o.OK && o.Stale == nil {
		return
	}
	for _, f := range o.Failures[:min(len(o.Failures), maxFailuresShown)] {
		p.printFailure(f)
	}
	if rest := len(o.Failures) - maxFailuresShown; rest > 0 {
		con.Printf("\nAnd %s, which --json lists\n", console.Count(rest, "more failure"))
	}
	if len(o.Stuck) > 0 && !o.Waiting { // Otherwise the inbox says the same, with how to fix it.
		con.Printf("\n%s\n", con.Paint(console.Red, "Nothing more can start"))
		for _, obstacle := range o.Stuck {
			con.Printf("  %s\n", obstacle.Detail)
		}
	}
	p.printLeft(o)
	beadview.Stale(con, o.Stale, p.projectFlag())
	if len(o.Inbox) > 0 {
		con.Printf("\n%s\n", con.Paint(console.Bold, "Needs a person"))
		inboxview.Print(con, o.Inbox[:min(len(o.Inbox), maxItemsShown)], len(o.Inbox))
	}
	mark := con.Paint(console.Green, "✓")
	switch {
	case o.Waiting:
		mark = con.Paint(console.Yellow, "!")
	case !o.OK:
		mark = con.Paint(console.Red, "✗")
	case len(o.Left) > 0 && o.Done == o.DoneBefore, o.leavesItem(), o.Stale != nil: // Nothing failed, but nothing was achieved, or a person has more to do.
		mark = con.Paint(console.Yellow, "•")
	}
	con.Printf("\n%s %s\n", mark, con.Paint(console.Bold, o.headline()))
	for _, step := range append(usageLines(o.Usage), p.nextSteps(o)...) {
		con.Printf("  %s\n", step)
	}
}

// inboxBeads returns the ids of the beads that are in the inbox.
func (o outcome) inboxBeads() map[string]bool {
	ids := map[string]bool{}
	for _, item := range o.Inbox {
		ids[item.BeadID] = true
	}
	return ids
}

// leavesItem reports whether a bead that is left is in the inbox.
func (o outcome) leavesItem() bool {
	inInbox := o.inboxBeads()
	return slices.ContainsFunc(o.Left, func(note client.BeadNote) bool { return inInbox[note.ID] })
}

// printLeft leaves out the beads that are in the inbox, which is printed after it.
func (p *projectRun) printLeft(o outcome) {
	con, inInbox := p.con, o.inboxBeads()
	left := slices.DeleteFunc(slices.Clone(o.Left), func(note client.BeadNote) bool { return inInbox[note.ID] })
	if len(left) == 0 {
		return
	}
	con.Printf("\n%s\n", con.Paint(console.Bold, "Left"))
	shown, width := left[:min(len(left), maxLeftShown)], 0
	for _, note := range shown {
		width = min(max(width, len(note.ID)), maxIDWidth)
	}
	for _, note := range shown {
		con.Printf("  %s  %s %s\n", con.Paint(console.Cyan, pad(note.ID, width)), con.Paint(console.Dim, note.Title+":"), note.Reason)
	}
	if rest := len(left) - maxLeftShown; rest > 0 {
		con.Printf("  and %d more, which --dry-run lists\n", rest)
	}
}

func (p *projectRun) printFailure(f failure) {
	con := p.con
	con.Printf("\n%s  %s\n", con.Paint(console.Red, f.ID+" "+f.word()), f.Title)
	if f.Peer == nil {
		con.Printf("  %s\n", f.Cause)
		return
	}
	con.Printf("  %s %s\n", f.Cause, con.Paint(console.Dim, fmt.Sprintf("(attempt %d, peer %s on %s)", f.Peer.Attempt, f.Peer.ID, f.Peer.AgentID)))
	if _, tail := f.log(); strings.TrimSpace(tail) != "" {
		// Redrawn lines have become lines of their own.
		lines := slices.Collect(strings.Lines(string(console.Indent("  │ ", string(console.Log(tail))))))
		con.Printf("%s", console.Safe(strings.Join(lines[max(len(lines)-logTailLines, 0):], "")))
	}
}

func (o outcome) headline() string {
	switch {
	case o.Total == 0:
		return fmt.Sprintf("Project %s has no beads", o.Project)
	case o.OK && o.DoneBefore == o.Total:
		return fmt.Sprintf("Nothing to do: %d of %s done already", o.Done, console.Count(o.Total, "bead"))
	}
	text := fmt.Sprintf("%d of %s done", o.Done, console.Count(o.Total, "bead"))
	if o.DoneBefore > 0 {
		text += fmt.Sprintf(" (%d in this run)", max(o.Done-o.DoneBefore, 0))
	}
	counts := []string{text}
	for _, state := range []string{"failed", "canceled", "parked", "degraded"} {
		if n := o.count(state); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, state))
		}
	}
	if left := o.Total - o.Done - len(o.Failures); left > 0 {
		counts = append(counts, fmt.Sprintf("%d left", left))
	}
	text = strings.Join(counts, ", ")
	took := elapsed(time.Duration(o.Seconds * float64(time.Second)))
	if o.Interrupted {
		return fmt.Sprintf("Interrupted after %s: %s", took, text)
	}
	if o.Waiting {
		return fmt.Sprintf("%s, in %s: the rest waits for a person", text, took)
	}
	return fmt.Sprintf("%s, in %s", text, took)
}

func (o outcome) count(state string) (n int) {
	for _, f := range o.Failures {
		if f.word() == state {
			n++
		}
	}
	return n
}

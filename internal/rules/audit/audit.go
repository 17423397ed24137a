// Package audit owns the judgement of a backlog's shape: which beads no worker will get, what the others
// lack, and how wide they can run. Beads go in and a report comes out; it knows no SQL, HTTP or clock.
package audit

import (
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
)

// Input is a graph to audit. It need not be one that is stored.
type Input struct {
	// Project is named in the findings' commands, unless it is "".
	Project  string
	Settings *dispatch.Settings
	// Beads are the live beads, and the closed ones that they have edges to. One closed child tells a finished epic from an empty one.
	Beads []bead.Bead
	// Busy marks the beads that have a running attempt, a change in the merge queue, or a validation under way.
	Busy map[string]bool
	// Holds has the kind of hold of each bead that has one, which a plain bead cannot show.
	Holds map[string]bead.HoldKind
	// Rejected marks the closed beads that still block: see bead.Tracked.BlocksAsRejected.
	Rejected map[string]bool
	// Scope selects the beads to report on. nil selects all.
	Scope func(id string) bool
	// Epic is the bead whose family Scope selects, if it selects one.
	Epic string
	// Landed are the changes to compare with their footprints, newest first.
	Landed []Landed
	Now    time.Time
}

// Report is what an audit found.
type Report struct {
	// Beads counts the live beads in scope, without the ephemeral and unlisted ones.
	Beads    int       `json:"beads"`
	Findings []Finding `json:"findings"` // the worst first
	Shape    Shape     `json:"shape"`
	// Reserved are the beads that are in the inbox, and then those that people have claimed, kept for themselves or set aside.
	Reserved []dispatch.Note `json:"reserved"`
	Touched  []Touched       `json:"touched"`
}

// Run audits the beads. It changes nothing in its input.
func Run(in Input) Report {
	a := newAuditor(in)
	report := Report{Reserved: []dispatch.Note{}, Touched: touched(in.Landed), Findings: []Finding{}}
	var chosen []dispatch.Note
	for _, t := range a.live {
		if !a.Scope(t.ID) || !t.Listed() {
			continue
		}
		report.Beads++
		switch v := a.verdicts[t.ID]; {
		case v.role != reserved:
		case a.inInbox(t) != "":
			report.Reserved = append(report.Reserved, note(t, v.reason))
		default:
			chosen = append(chosen, note(t, v.reason))
		}
	}
	report.Reserved = append(report.Reserved, chosen...)
	report.Shape = a.shape()
	found := slices.Concat(a.faults(), []Finding{
		a.advise(NoDefaultWorker, a.ofKind(NoDefaultWorker), a.describeNoDefaultWorker),
		a.waitsOutside(),
		a.advise(WaitsForPerson, a.awaitedOfKind(WaitsForPerson), a.describeWaitsForPerson),
		a.advise(NeedsVerdict, a.awaitedOfKind(NeedsVerdict), a.describeNeedsVerdict),
		a.advise(StaleClaim, a.ofKind(StaleClaim), a.describeStaleClaims),
		a.advise(Finished, a.ofKind(Finished), a.describeFinished),
		a.overlaps(), a.conflicts(), a.unknownAreas(), a.withoutAcceptance(), a.withoutFootprint(),
	})
	for _, f := range found {
		if len(f.Beads) > 0 {
			report.Findings = append(report.Findings, f)
		}
	}
	return report
}

// auditor holds what the findings share.
type auditor struct {
	Input
	repeatable  bool // heddle audit can be asked for the same scope
	routing     *bead.Routing
	live        []*bead.Tracked // in the order of dispatch
	byID        map[string]*bead.Tracked
	closedChild map[string]bool // by parent
	waits       *bead.WaitGraph // of the edges that still hold something up
	verdicts    map[string]verdict
	otherFaults map[string][]verdict // what would still keep a stuck bead from workers once its verdict's cause is fixed
	flagged     []*bead.Tracked      // the live beads whose verdicts belong to a finding
	nextInCycle map[string]string
	work        []*bead.Tracked // the beads in scope that are for workers, and have not started
	awaited     map[string]bool // the beads that some of that work waits for
	waves       [][]*start
	played      map[string]bool // the beads that are in the waves
}

func newAuditor(in Input) *auditor {
	repeatable := in.Scope == nil || in.Epic != ""
	if in.Scope == nil {
		in.Scope = func(string) bool { return true }
	}
	a := &auditor{
		Input: in, repeatable: repeatable, routing: in.Settings.Routing(), waits: bead.NewWaitGraph(),
		byID: make(map[string]*bead.Tracked, len(in.Beads)), closedChild: map[string]bool{}, played: map[string]bool{},
		nextInCycle: map[string]string{}, otherFaults: map[string][]verdict{},
	}
	for _, t := range bead.Track(in.Beads, a.routing, in.Rejected) {
		a.byID[t.ID] = t
		if t.Status.Live() {
			a.live = append(a.live, t)
		}
		for _, e := range t.Edges {
			if e.Type == bead.ParentChild && t.Status == bead.Closed {
				a.closedChild[e.Target] = true
			}
		}
	}
	slices.SortFunc(a.live, func(x, y *bead.Tracked) int { return attempt.RankOf(x).Compare(attempt.RankOf(y)) })
	for _, t := range a.live {
		for _, l := range t.Links {
			if l.Blocks() || l.Type == bead.ParentChild {
				a.waits.Add(bead.Arc{From: t.ID, Edge: l.Edge})
			}
		}
	}
	a.verdicts = a.judgeAll()
	a.work = a.filter(func(t *bead.Tracked, v verdict) bool { return v.role == forWorker && a.Scope(t.ID) && !a.Busy[t.ID] })
	a.flagged = a.filter(func(_ *bead.Tracked, v verdict) bool { return v.kind != "" })
	a.awaited = a.waits.Prerequisites(bead.IDs(a.work))
	a.waves = a.play()
	for _, wave := range a.waves {
		for _, s := range wave {
			a.played[s.bead.ID] = true
		}
	}
	return a
}

// filter lists the live beads that match.
func (a *auditor) filter(match func(*bead.Tracked, verdict) bool) (beads []*bead.Tracked) {
	for _, t := range a.live {
		if match(t, a.verdicts[t.ID]) {
			beads = append(beads, t)
		}
	}
	return beads
}

// verdictOf returns what puts a bead in a kind of finding. Its kind is "" if nothing does.
func (a *auditor) verdictOf(t *bead.Tracked, kind Kind) verdict {
	if v := a.verdicts[t.ID]; v.kind == kind {
		return v
	}
	for _, v := range a.otherFaults[t.ID] {
		if v.kind == kind {
			return v
		}
	}
	return verdict{}
}

// ofKind lists the beads in scope whose verdicts belong to a kind of finding.
func (a *auditor) ofKind(kind Kind) []*bead.Tracked {
	return slices.DeleteFunc(slices.Clone(a.flagged), func(t *bead.Tracked) bool { return a.verdictOf(t, kind).kind == "" || !a.Scope(t.ID) })
}

// awaitedOfKind lists the beads whose verdicts belong to a kind of finding, and that work in scope waits for. They may be out of scope.
func (a *auditor) awaitedOfKind(kind Kind) []*bead.Tracked {
	return slices.DeleteFunc(slices.Clone(a.flagged), func(t *bead.Tracked) bool { return a.verdictOf(t, kind).kind == "" || !a.awaited[t.ID] })
}

func note(t *bead.Tracked, reason string) dispatch.Note {
	return dispatch.Note{ID: t.ID, Title: t.Title, Reason: reason}
}

package epic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// MaxFindings bounds a verdict's gaps, and its structural findings.
const MaxFindings = 100

// Verdict says whether an epic met its goals. It is stored in this form.
type Verdict struct {
	Met        *bool     `json:"met"`
	Summary    string    `json:"summary,omitempty"`
	Gaps       []Gap     `json:"gaps,omitempty"`
	Structural []Finding `json:"structural,omitempty"`
}

// Gap is work that the epic still needs.
type Gap struct {
	Title      string   `json:"title"`
	Why        string   `json:"why,omitempty"`
	Acceptance string   `json:"acceptance,omitempty"`
	Type       string   `json:"type,omitempty"`
	Labels     []string `json:"labels,omitempty"`
	DependsOn  []string `json:"dependsOn,omitempty"`
}

// Finding is a flaw in the code's structure, which never holds the epic.
type Finding struct {
	Title    string   `json:"title"`
	Why      string   `json:"why,omitempty"`
	Category string   `json:"category,omitempty"`
	Labels   []string `json:"labels,omitempty"`
}

// Round is a verdict that was applied.
type Round struct {
	Round   int       `json:"round"`
	Verdict Verdict   `json:"verdict"`
	By      string    `json:"by"`
	At      time.Time `json:"at"`
}

// ReadVerdict reads a validator's result file.
func ReadVerdict(file []byte) (Verdict, error) {
	var v Verdict
	if len(file) == 0 {
		return v, problem.Invalidf("it wrote nothing to HEDDLE_RESULT_FILE, and no coder's answer ended with a clear verdict")
	}
	if err := peer.DecodeResult(file, &v); err != nil {
		return v, err
	}
	return v, v.Check()
}

// Check refuses a verdict that could not be applied whole.
func (v *Verdict) Check() error {
	switch {
	case v.Met == nil:
		return problem.Invalidf("a verdict must say true or false").At("met")
	case len(v.Gaps) > MaxFindings || len(v.Structural) > MaxFindings:
		return problem.Invalidf("a verdict may have at most %d gaps, and as many structural findings", MaxFindings)
	}
	for i, g := range v.Gaps {
		if _, err := (&bead.Draft{Title: g.Title, Labels: g.Labels}).Build("", time.Time{}); err != nil {
			return problem.Under(err, "gaps", i)
		}
	}
	for i, f := range v.Structural {
		if _, err := (&bead.Draft{Title: f.Title, Labels: f.Labels}).Build("", time.Time{}); err != nil {
			return problem.Under(err, "structural", i)
		}
	}
	return nil
}

// Decision is what a verdict files.
type Decision struct {
	// Children are the gaps or the docs bead. A gap's DependsOn is as the verdict wrote it.
	Children []bead.Draft
	// Findings have ids made of their titles, so that none is filed twice.
	Findings []bead.Draft
	// Outcome describes the decision, for the epic's history.
	Outcome string
}

// Decide applies the verdict of the given round to an epic that awaits it.
// childID gives the id of each new child.
func (s Settings) Decide(t *bead.Tracked, v *Verdict, round int, prefix string, childID func() string, now time.Time) Decision {
	restart(t)
	d := Decision{Findings: findings(t, v, prefix)}
	switch {
	case *v.Met:
		t.AddLabels(LabelPassed)
		t.Phase = bead.Passed
		d.Outcome = "passed"
		if len(v.Gaps) > 0 {
			d.Outcome = "passed, though the verdict names gaps, which were not filed (" + problem.Few(titles(v.Gaps)) + ")"
		}
		if !*s.DocsUpdate {
			Conclude(t, now)
			break
		}
		t.DocsBead = childID()
		d.Children = []bead.Draft{docs(t, v)}
	case len(v.Gaps) == 0:
		d.Outcome = park(t, "not met, and the verdict names no gaps to work on")
	case round >= s.MaxRounds:
		// A round that a person asked for may be past the limit, and is then the last.
		d.Outcome = park(t, fmt.Sprintf("still not met after round %d of %[1]d", round))
	default:
		d.Outcome = fmt.Sprintf("not met; gaps filed: %d", len(v.Gaps))
		d.Children = gaps(t, v, round+1, childID)
	}
	if v.Summary != "" {
		d.Outcome += ": " + v.Summary
	}
	return d
}

func titles(gaps []Gap) (list []string) {
	for _, g := range gaps {
		list = append(list, g.Title)
	}
	return list
}

func park(t *bead.Tracked, reason string) string {
	t.Phase, t.Failure = bead.Parked, reason
	t.AddLabels(LabelParked)
	return reason
}

// child drafts a bead for the epic's worker, unless its own labels name another.
func child(t *bead.Tracked, id, title string, labels ...string) bead.Draft {
	namesWorker := func(label string) bool {
		kind, _ := bead.SplitLabel(label)
		return kind == "worker"
	}
	if t.Worker() != bead.DefaultWorker && !slices.ContainsFunc(labels, namesWorker) {
		labels = append(labels, "worker:"+t.Worker())
	}
	return bead.Draft{ID: id, Title: title, Parent: t.ID, Priority: &t.Priority, Labels: labels, InheritLabels: new(false)}
}

// relabel puts Heddle's label in place of any of validation's that a validator copied from what it read.
func relabel(labels []string, ours string) []string {
	return append(slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return strings.HasPrefix(label, LabelPrefix) }), ours)
}

func docs(t *bead.Tracked, v *Verdict) bead.Draft {
	d := child(t, t.DocsBead, problem.Clean("Update the docs for: "+t.Title, bead.MaxTitleBytes-16), LabelDocs)
	d.Type = string(t.Routing.WorkType(bead.Task))
	d.Description = strings.TrimSpace(fmt.Sprintf("Epic %s passed validation. Bring the documentation up to date with what it shipped.\n\n%s", t.ID, v.Summary))
	return d
}

// gaps resolves dependencies between gaps, which name each other by title. One
// that would close a cycle becomes a note: the work matters more than its order.
func gaps(t *bead.Tracked, v *Verdict, nextRound int, childID func() string) []bead.Draft {
	drafts := make([]bead.Draft, len(v.Gaps))
	ids := map[string]string{}
	for i, g := range v.Gaps {
		d := child(t, childID(), g.Title, relabel(g.Labels, fmt.Sprintf("%sround-%d", LabelPrefix, nextRound))...)
		d.Description, d.AcceptanceCriteria = g.Why, g.Acceptance
		d.Type = string(t.Routing.WorkType(bead.ParseType(g.Type)))
		drafts[i], ids[bead.TitleID("", g.Title)] = d, d.ID
	}
	var arcs []bead.Arc
	for i, g := range v.Gaps {
		for _, name := range g.DependsOn {
			arc := bead.Arc{From: drafts[i].ID, Edge: bead.Edge{Target: cmp.Or(ids[bead.TitleID("", name)], name), Type: bead.Blocks}}
			switch {
			case slices.Contains(drafts[i].DependsOn, arc.Target):
			case arc.Target == t.ID || reaches(arcs, arc.Target, arc.From):
				drafts[i].Notes += "The verdict had this depend on " + name + ", which waits for it in turn.\n"
			default:
				arcs = append(arcs, arc)
				drafts[i].DependsOn = append(drafts[i].DependsOn, arc.Target)
			}
		}
	}
	return drafts
}

func reaches(arcs []bead.Arc, from, to string) bool {
	seen := map[string]bool{from: true}
	for queue := []string{from}; len(queue) > 0 && !seen[to]; queue = queue[1:] {
		for _, a := range arcs {
			if a.From == queue[0] && !seen[a.Target] {
				seen[a.Target] = true
				queue = append(queue, a.Target)
			}
		}
	}
	return seen[to]
}

func findings(t *bead.Tracked, v *Verdict, prefix string) []bead.Draft {
	drafts := make([]bead.Draft, len(v.Structural))
	for i, f := range v.Structural {
		drafts[i] = bead.Draft{
			ID: bead.TitleID(prefix, LabelStructural+f.Title), Title: f.Title, Description: f.Why, Type: string(bead.Chore),
			Labels:       relabel(f.Labels, LabelStructural),
			Dependencies: []bead.Dependency{{ID: t.ID, Type: string(bead.DiscoveredFrom)}},
		}
		if category := strings.TrimSpace(f.Category); category != "" {
			drafts[i].Labels = append(drafts[i].Labels, "category:"+problem.Clean(category, 100))
		}
	}
	return drafts
}

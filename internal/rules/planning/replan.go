package planning

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Change is what a replan would do to one bead. It is a difference, so it leaves alone what a person edits before the approval.
type Change struct {
	ID              string   `json:"id"`
	Title           string   `json:"title"`
	OldType         string   `json:"oldType,omitempty"`
	NewType         string   `json:"newType,omitempty"`
	OldParent       string   `json:"oldParent,omitempty"`
	NewParent       string   `json:"newParent,omitempty"`
	AddLabels       []string `json:"addLabels,omitempty"`
	RemoveLabels    []string `json:"removeLabels,omitempty"`
	AddDependsOn    []string `json:"addDependsOn,omitempty"`
	RemoveDependsOn []string `json:"removeDependsOn,omitempty"`
	// Skipped says why its approval did not apply it, or "".
	Skipped string `json:"skipped,omitempty"`
}

func (c *Change) isEmpty() bool {
	return c.NewType == "" && c.NewParent == "" && len(c.AddLabels)+len(c.RemoveLabels)+len(c.AddDependsOn)+len(c.RemoveDependsOn) == 0
}

// Apply makes the change.
func (c *Change) Apply(t *bead.Tracked, by string, now time.Time) error {
	patch := bead.Patch{AddLabels: c.AddLabels, RemoveLabels: c.RemoveLabels}
	if c.NewType != "" {
		patch.Type = new(bead.Type(c.NewType))
	}
	if c.NewParent != "" {
		patch.Parent = &c.NewParent
	}
	t.RemoveEdges(func(e bead.Edge) bool { return e.Type == bead.Blocks && slices.Contains(c.RemoveDependsOn, e.Target) })
	if err := t.Apply(patch, by, now); err != nil {
		return err
	}
	for _, id := range c.AddDependsOn {
		edge, err := bead.Dependency{ID: id}.Edge(by, now)
		if err == nil {
			err = t.Link(edge)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Backlog is the beads that a replan looks at.
type Backlog struct {
	beads map[string]*bead.Tracked
	scope map[string]bool
	// above has, by the id of each ancestor of a bead that is under way, one such bead.
	above map[string]string
	busy  []*bead.Tracked // those whose work holds a footprint
}

// NewBacklog takes the live beads, and any others that an answer names. A nil scope is the whole project.
func NewBacklog(beads map[string]*bead.Tracked, scope map[string]bool) *Backlog {
	b := &Backlog{beads: beads, scope: scope, above: map[string]string{}}
	for _, id := range slices.Sorted(maps.Keys(beads)) {
		if t := beads[id]; t.Busy() || underWay(t) && t.Type != bead.Epic {
			b.markAncestors(t, id)
		}
		if t := beads[id]; t.Busy() && t.Status == bead.InProgress {
			b.busy = append(b.busy, t)
		}
	}
	return b
}

func (b *Backlog) markAncestors(t *bead.Tracked, running string) {
	for _, e := range t.Edges {
		if parent := b.beads[e.Target]; e.Type == bead.ParentChild && parent != nil && b.above[e.Target] == "" {
			b.above[e.Target] = running
			b.markAncestors(parent, running)
		}
	}
}

// Fixed says, as the rest of a sentence about the bead, why a replan may not change it; or "".
func (b *Backlog) Fixed(id string) string {
	switch t := b.beads[id]; {
	case t == nil || t.Status == bead.Tombstone:
		return "was deleted"
	case !t.Status.Live():
		return "is " + string(t.Status)
	case t.IsPlan():
		return "is a plan"
	case underWay(t) || t.Phase != bead.Working:
		return "is under way"
	case b.above[id] != "": // A new blocker would stop that one.
		return "is above " + b.above[id] + ", which is under way"
	case b.scope != nil && !b.scope[id]:
		return "is outside the epic"
	}
	return ""
}

// Obstacle says, as the rest of a sentence about its bead, why the change cannot be made now; or "".
func (b *Backlog) Obstacle(c *Change) string {
	rejected := slices.IndexFunc(c.AddDependsOn, func(id string) bool { return b.beads[id] != nil && b.beads[id].WasRejected() })
	switch why, t := b.Fixed(c.ID), b.beads[c.ID]; {
	case why != "":
		return why
	case rejected >= 0:
		return "was to wait for " + c.AddDependsOn[rejected] + ", which was rejected"
	case c.NewType != "" && string(t.Type) != c.OldType && string(t.Type) != c.NewType:
		return "has been given another type since"
	case c.NewParent == "":
		return ""
	case t.Parent() != c.OldParent && t.Parent() != c.NewParent:
		return "has been moved since"
	}
	if parent := b.beads[c.NewParent]; parent != nil && childSetsBack(parent) {
		return "would move under " + parent.ID + ", which is under way"
	}
	if parent := b.beads[c.OldParent]; parent != nil && parent.Busy() {
		return "would leave " + parent.ID + ", which is under way"
	}
	return ""
}

// Rivals lists the beads that are under way, and that the change's bead must wait for. They keep their old footprints and edges, so one
// change of a replan could let the two run together although both the graph before and the whole of the replan keep them apart.
func (b *Backlog) Rivals(c *Change, all []Change, policy *dispatch.Policy) (ids []string) {
	t := b.beads[c.ID]
	before, after := tokensOf(policy, t.Labels), tokensOf(policy, c.labelsOf(t))
	for _, other := range b.busy {
		var skipped Change
		if i := slices.IndexFunc(all, func(o Change) bool { return o.ID == other.ID }); i >= 0 {
			skipped = all[i]
		}
		held, proposed := tokensOf(policy, other.Labels), tokensOf(policy, skipped.labelsOf(other))
		apart := admit.Conflict(policy, held, before) || admit.Conflict(policy, proposed, after) || slices.Contains(skipped.AddDependsOn, t.ID)
		if apart && !admit.Conflict(policy, held, after) {
			ids = append(ids, other.ID)
		}
	}
	return ids
}

// labelsOf gives the labels that the change would leave its bead with.
func (c *Change) labelsOf(t *bead.Tracked) []string {
	kept := slices.DeleteFunc(slices.Clone(t.Labels), func(label string) bool { return slices.Contains(c.RemoveLabels, label) })
	return append(kept, c.AddLabels...)
}

func tokensOf(policy *dispatch.Policy, labels []string) dispatch.Footprint {
	f := policy.Footprint(labels)
	return dispatch.Footprint{Reads: f.Reads, Writes: f.Writes}
}

// Changes reads a replan's answer. What it may not change is left out, and named in the notes: a bead may have started since the planner did.
func (b *Backlog) Changes(answer []bead.Draft) (changes []Change, notes []string, err error) {
	byTitle := map[string][]string{}
	for id, t := range b.beads {
		if t.Status.Live() {
			byTitle[titleKey(t.Title)] = append(byTitle[titleKey(t.Title)], id)
		}
	}
	resolve := func(name string) string {
		if ids := byTitle[titleKey(name)]; b.beads[name] == nil && len(ids) == 1 {
			return ids[0]
		}
		return name
	}
	seen := map[string]bool{}
	for i := range answer {
		d := &answer[i]
		t := b.beads[resolve(cmp.Or(d.ID, d.Title))]
		switch {
		case t == nil:
			return nil, nil, problem.Invalidf("there is no bead %.300q, and a replan adds none", cmp.Or(d.ID, d.Title)).At(i)
		case seen[t.ID]:
			return nil, nil, problem.Invalidf("%s is listed twice", t.ID).At(i)
		}
		seen[t.ID] = true
		change, ignored := changeOf(t, d, resolve)
		if len(ignored) > 0 {
			notes = append(notes, fmt.Sprintf("%s keeps its %s: a replan changes only types, footprints and edges", t.ID, strings.Join(ignored, ", ")))
		}
		switch why := b.Obstacle(&change); {
		case change.isEmpty():
		case why != "":
			notes = append(notes, fmt.Sprintf("%s %s, so it stays as it is", t.ID, why))
		default:
			changes = append(changes, change)
		}
	}
	return changes, notes, nil
}

// changeOf compares an entry with its bead. A field that the entry leaves out is no change. It also names what differs and may not change.
func changeOf(t *bead.Tracked, d *bead.Draft, resolve func(string) string) (c Change, ignored []string) {
	c = Change{ID: t.ID, Title: t.Title}
	if wanted := bead.ParseType(d.Type); d.Type != "" && wanted != t.Type {
		c.OldType, c.NewType = string(t.Type), string(wanted)
	}
	parent, waits := linksOf(d)
	if parent != "" && resolve(parent) != t.Parent() {
		c.OldParent, c.NewParent = t.Parent(), resolve(parent)
	}
	if d.DependsOn != nil || len(waits) > 0 {
		c.compareEdges(t, waits, resolve)
	}
	if d.Labels != nil {
		c.compareFootprints(t, d.Labels)
	}
	for name, differs := range map[string]bool{
		"title":               d.ID != "" && d.Title != "" && titleKey(d.Title) != titleKey(t.Title),
		"priority":            d.Priority != nil && *d.Priority != t.Priority,
		"description":         d.Description != "" && !strings.HasPrefix(t.Description, strings.TrimSuffix(d.Description, "…")),
		"acceptance criteria": d.AcceptanceCriteria != "" && d.AcceptanceCriteria != t.AcceptanceCriteria,
		"other labels":        slices.ContainsFunc(d.Labels, func(label string) bool { return !dispatch.IsFootprintLabel(label) && !t.HasLabel(label) }),
		"dependents":          len(d.Blocks) > 0,
		"parameters":          d.Matrix != nil || d.Params != nil && d.Params.Set() != t.Params,
	} {
		if differs {
			ignored = append(ignored, name)
		}
	}
	slices.Sort(ignored)
	return c, ignored
}

// linksOf gives the parent that an entry names, and the beads that it waits for.
func linksOf(d *bead.Draft) (parent string, waits []string) {
	parent, waits = d.Parent, slices.Clone(d.DependsOn)
	for _, dep := range d.Dependencies {
		switch bead.ParseEdgeType(cmp.Or(dep.Type, string(bead.Blocks))) {
		case bead.Blocks:
			waits = append(waits, dep.ID)
		case bead.ParentChild:
			parent = cmp.Or(parent, dep.ID)
		default:
		}
	}
	return parent, waits
}

// compareEdges keeps an edge to a bead that has closed. It holds nothing up, and brings that bead's result.
func (c *Change) compareEdges(t *bead.Tracked, waits []string, resolve func(string) string) {
	awaited := t.Awaited()
	for i, name := range waits {
		waits[i] = resolve(name)
		if !slices.Contains(awaited, waits[i]) && !slices.Contains(c.AddDependsOn, waits[i]) {
			c.AddDependsOn = append(c.AddDependsOn, waits[i])
		}
	}
	for _, id := range waitsFor(t) {
		if !slices.Contains(waits, id) {
			c.RemoveDependsOn = append(c.RemoveDependsOn, id)
		}
	}
}

// waitsFor lists the targets of the bead's blocks edges that have not closed.
func waitsFor(t *bead.Tracked) (ids []string) {
	for _, l := range t.Links {
		if l.Type == bead.Blocks && (l.Blocks() || l.Abandoned()) {
			ids = append(ids, l.Target)
		}
	}
	return ids
}

func (c *Change) compareFootprints(t *bead.Tracked, labels []string) {
	for i, label := range labels {
		labels[i] = strings.TrimSpace(label)
		if dispatch.IsFootprintLabel(labels[i]) && !t.HasLabel(labels[i]) && !slices.Contains(c.AddLabels, labels[i]) {
			c.AddLabels = append(c.AddLabels, labels[i])
		}
	}
	for _, label := range t.Labels {
		if dispatch.IsFootprintLabel(label) && !slices.Contains(labels, label) {
			c.RemoveLabels = append(c.RemoveLabels, label)
		}
	}
}

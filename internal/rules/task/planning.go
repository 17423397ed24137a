package task

import (
	"slices"
	"strings"
)

// MaxDocumentBytes bounds the documents of one plan together. A task has them whole.
const MaxDocumentBytes = 256 << 10

// MaxOutlines is as many open beads as a planner is told of.
const MaxOutlines = 1000

const (
	maxOutlinesBytes = 128 << 10
	maxAnswerBytes   = 128 << 10
)

// Planning is what a planner is told, in its task and in its bead file.
type Planning struct {
	// Replan is true if it is to reshape open beads, and not to file new ones. Epic then narrows those, unless it is "".
	Replan    bool       `json:"replan"`
	Epic      string     `json:"epic,omitempty"`
	Documents []Document `json:"documents"`

	OpenBeads []Outline `json:"openBeads"`
	// Earlier are the beads of earlier plans of these documents that are done, were rejected or still await approval.
	Earlier []Outline `json:"earlier"`
	// Findings are the audit's, for a replan.
	Findings []string `json:"findings"`

	Prefix string   `json:"prefix"`
	Types  []string `json:"types"` // those that are dispatched
	Areas  []Area   `json:"areas"`
	// Footprints are the fp:, area: and res: labels that the project defines or that its open beads have.
	Footprints []string `json:"footprints"`
	Workers    []string `json:"workers"`
	// HasValidator is false if only a person closes an epic.
	HasValidator bool   `json:"hasValidator"`
	Guide        string `json:"guide"`

	// LastAnswer is the one that was refused, or "".
	LastAnswer string `json:"lastAnswer,omitempty"`
}

// Document is a text to plan from. It is stored in this form. A prompt has no name.
type Document struct {
	Name string `json:"name,omitempty"`
	Text string `json:"text"`
}

// Area is a name for several footprint tokens.
type Area struct {
	Name   string   `json:"name"`
	Tokens []string `json:"tokens"`
}

// Outline is as much of a bead as a planner needs.
type Outline struct {
	ID          string   `json:"id"`
	Title       string   `json:"title"`
	Type        string   `json:"type"`
	Status      string   `json:"status"`
	Labels      []string `json:"labels,omitempty"`
	Parent      string   `json:"parent,omitempty"`
	DependsOn   []string `json:"dependsOn,omitempty"`
	Description string   `json:"description,omitempty"`
	// Remark says what sets it apart: that a replan may not change it, or why it was rejected.
	Remark string `json:"remark,omitempty"`
}

// fitPlanning bounds all but the documents, which have their own limit.
func (d *Data) fitPlanning() {
	p := &d.Planning
	p.Documents = slices.Clone(p.Documents)
	for i, document := range p.Documents {
		p.Documents[i] = Document{line(document.Name), cut(document.Text, MaxDocumentBytes)}
	}
	outline := func(o Outline) (Outline, int) { return o.bounded(p.Replan) }
	p.OpenBeads = fitWithin(d, "open beads", p.OpenBeads, listLimit{MaxOutlines, maxOutlinesBytes}, outline)
	p.Earlier = fit(d, "beads of earlier plans", p.Earlier, outline)
	p.Findings = fit(d, "findings", p.Findings, func(f string) (string, int) { return cut(f, maxSideTextBytes), min(len(f), maxSideTextBytes) })
	p.Footprints = fit(d, "footprints", p.Footprints, func(label string) (string, int) { return line(label), len(line(label)) })
	p.Areas = fit(d, "areas", p.Areas, func(a Area) (Area, int) { return a, len(a.Name) + len(strings.Join(a.Tokens, ", ")) })
	p.LastAnswer = cut(p.LastAnswer, maxAnswerBytes)
}

// bounded also returns the bytes that are left. Only a replan needs to know what a bead is about beyond its title.
func (o Outline) bounded(withDescription bool) (_ Outline, size int) {
	const fieldNames = 100
	o.Title, o.Type, o.Status, o.Remark, o.Description = line(o.Title), line(o.Type), line(o.Status), line(o.Remark), line(o.Description)
	if !withDescription {
		o.Description = ""
	}
	texts := slices.Concat([]string{o.ID, o.Title, o.Type, o.Status, o.Parent, o.Description, o.Remark}, o.Labels, o.DependsOn)
	return o, fieldNames + len(strings.Join(texts, `","`))
}

// Package planning owns what becomes of a planner's answer: which of its entries are new beads, and what a replan may change.
// Values go in and decisions come out; it knows no SQL, HTTP or clock.
package planning

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/task"
	"github.com/heddle-run/heddle/internal/support/problem"
)

const (
	maxTitleBytes = 120
	// maxReplanned bounds the open beads of a replan, which are audited twice while their project is locked.
	maxReplanned = 5000
)

// Request is what a person asks of a planner: beads for the documents, or a replan.
type Request struct {
	Documents []task.Document
	Replan    bool
	Epic      string // narrows a replan, unless it is ""
}

// NewRequest checks the documents of a plan, and gives each as a clean file would have it. One that is given twice counts once.
func NewRequest(documents []task.Document) (Request, error) {
	var r Request
	size := 0
	for i, d := range documents {
		d.Text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(d.Text, "\uFEFF"))
		if strings.TrimSpace(d.Text) == "" {
			return r, problem.Invalidf("%s is empty, so there is nothing to plan", cmp.Or(d.Name, "the text")).At("documents", i)
		}
		if !slices.Contains(r.Documents, d) {
			r.Documents, size = append(r.Documents, d), size+len(d.Text)
		}
	}
	if size > task.MaxDocumentBytes {
		return r, problem.New(problem.TooLarge, "too_large", "a plan's documents may have at most %d KiB together: plan them in parts", task.MaxDocumentBytes>>10)
	}
	return r, nil
}

// CheckPlanner refuses to plan in a project that has no planner.
func CheckPlanner(s *dispatch.Settings) error {
	if s.Planner() == "" {
		return problem.New(problem.Conflict, "no_planner", "the project has no planner: name one of its workers with `planning: {worker: NAME}` in heddle.yaml")
	}
	return nil
}

// CheckOpenBeads refuses a replan of so many open beads, if they are none or too many.
func (r Request) CheckOpenBeads(count int) error {
	switch subject := cmp.Or(r.Epic, "the project"); {
	case count == 0:
		return problem.New(problem.Conflict, "not_open", "%s has no open bead, so there is nothing to replan", subject)
	case count > maxReplanned:
		return problem.New(problem.TooLarge, "too_large", "%s has %d open beads, and a replan takes at most %d: replan one epic at a time", subject, count, maxReplanned)
	}
	return nil
}

// Digest is the same for the same request, whatever its documents' names and order, and however an editor saved them.
// It finds a repeated request before any planner runs. A model words its beads differently each time, so their
// titles would not show the duplicates.
func (r Request) Digest() string {
	if r.Replan {
		return "replan:" + r.Epic
	}
	var texts []string
	for _, d := range r.Documents {
		var lines []string
		for line := range strings.Lines(norm.NFC.String(d.Text)) {
			line = strings.TrimRightFunc(line, unicode.IsSpace)
			if line != "" {
				lines = append(lines, line)
			}
		}
		texts = append(texts, strings.Join(lines, "\n"))
	}
	slices.Sort(texts)
	sum := sha256.Sum256([]byte(strings.Join(slices.Compact(texts), "\n\n")))
	return hex.EncodeToString(sum[:12])
}

// Names lists the names of the documents that have one.
func (r Request) Names() []string {
	names := []string{}
	for _, d := range r.Documents {
		if d.Name != "" {
			names = append(names, d.Name)
		}
	}
	return names
}

// Bead makes the bead that stands for the plan.
func (r Request) Bead(id, by string, now time.Time) bead.Bead {
	title := "Replan " + cmp.Or(r.Epic, "the open beads")
	if names := r.Names(); len(names) > 0 {
		title = "Plan " + problem.Few(names)
	} else if !r.Replan {
		title = "Plan: " + strings.TrimLeft(r.Documents[0].Text, "# \n")
	}
	return bead.Bead{
		ID: id, Title: problem.Clean(strings.Join(strings.Fields(title), " "), maxTitleBytes), Type: bead.PlanType, Status: bead.Open,
		Priority: bead.DefaultPriority, Unlisted: true, CreatedBy: by, CreatedAt: now, UpdatedAt: now,
	}
}

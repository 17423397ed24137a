package graph

import (
	"context"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Statuses and types are open sets, since a file may bring any. So a filter by one that
// is not known is refused only if no bead has it: an empty list would hide the typo.

// readStatuses reads the statuses of a filter, which commas may separate.
func readStatuses(ctx context.Context, v *View, given []string) (statuses []string, err error) {
	for name := range strings.SplitSeq(strings.Join(given, ","), ",") {
		status := bead.ParseStatus(name)
		if status == "" {
			continue
		}
		statuses = append(statuses, string(status))
		if status.Known() {
			continue
		}
		used, err := v.Tx.BeadAnyWith(ctx, v.Project.ID, string(status), "")
		if err != nil {
			return nil, err
		}
		if !used {
			return nil, problem.Invalidf("%.100q is not one of the statuses open, in_progress, blocked, deferred, closed and pinned, and no bead has it", name)
		}
	}
	return statuses, nil
}

func checkType(ctx context.Context, v *View, m *Match) error {
	for _, name := range m.types() {
		if bead.Type(name).Known() {
			continue
		}
		used, err := v.Tx.BeadAnyWith(ctx, v.Project.ID, "", name)
		if err != nil {
			return err
		}
		if !used {
			return problem.Invalidf("%.100q is not a type such as task, bug, chore, feature or epic, and no bead has it", name)
		}
	}
	return nil
}

// Criteria is a filter in the form that the queries take. A nil list narrows nothing.
type Criteria struct {
	IDs, Labels, Types []string
	Priority           int    // This is -1 for any priority.
	Pattern            string // This is a regular expression.
}

// Criteria checks a match, and translates it for a query, together with a text to search for and an ancestor to stay under.
func (v *View) Criteria(ctx context.Context, m Match, text, ancestor string) (Criteria, error) {
	if err := checkType(ctx, v, &m); err != nil {
		return Criteria{}, err
	}
	ids, err := descendantIDs(ctx, v, ancestor)
	return Criteria{IDs: ids, Labels: orNil(m.Labels), Types: m.types(), Priority: m.priority(), Pattern: anyCase(text)}, err
}

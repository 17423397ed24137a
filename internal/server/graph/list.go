package graph

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/search"
)

// Match is what all lists can be narrowed by. A zero field narrows nothing.
type Match struct {
	Labels, LabelsAny []string
	Type              string // Commas separate several.
	Priority          *int
	Assignee          *string // "": unassigned
	// A board takes neither of these.
	ExcludeLabels []string
	ExcludeType   string // Commas separate several.
}

func (m *Match) priority() int {
	if m.Priority == nil {
		return -1
	}
	return *m.Priority
}

// types gives nil if the match names none.
func (m *Match) types() []string { return parseTypes(m.Type) }

func parseTypes(list string) (types []string) {
	for name := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(name) != "" {
			types = append(types, string(bead.ParseType(name)))
		}
	}
	return types
}

// orNil turns an empty list into NULL, which narrows no query.
func orNil(list []string) []string {
	if len(list) == 0 {
		return nil
	}
	return list
}

// ReadyFilter narrows the ready beads.
type ReadyFilter struct {
	Match
	Dispatchable bool
	Ancestor     string
	Order        search.Order // Priority, if it is empty. Only Graph.Ready uses it.
	unattended   bool         // leave out an epic whose validator is running
}

// position is a place in a list. A list by id uses the id alone.
type position struct {
	Priority  int32
	CreatedUs int64
	ID        string
	Sort      search.Sort
}

func positionAfter(paging db.Paging) (position, error) {
	p := position{Priority: -1}
	err := paging.Position(&p)
	p.CreatedUs = max(p.CreatedUs, -1<<62) // The query negates this value, which must not overflow.
	return p, err
}

// Bead reads one bead.
func (g *Graph) Bead(ctx context.Context, ref Ref) (Bead, error) {
	return ReadValue(ctx, g, ref.Project, func(v *View) (Bead, error) {
		b, err := v.presentOne(ctx, ref.ID)
		_, err = usable(b.Tracked, err)
		return b, err
	})
}

// Ready lists the beads that are ready: by priority, then newest first, unless the filter has another order.
func (g *Graph) Ready(ctx context.Context, project string, f ReadyFilter, paging db.Paging) (db.Page[Bead], error) {
	f.Order = cmp.Or(f.Order, search.ByPriority)
	if err := checkCursor(paging, search.Sort{Order: f.Order}); err != nil {
		return db.Page[Bead]{}, err
	}
	return ReadValue(ctx, g, project, func(v *View) (db.Page[Bead], error) {
		if f.Order != search.ByPriority {
			return sortedReady(ctx, v, f, paging)
		}
		rows, err := listReady(ctx, v, f, paging)
		if err != nil {
			return db.Page[Bead]{}, err
		}
		return readyPage(ctx, v, paging, rows)
	})
}

func listReady(ctx context.Context, v *View, f ReadyFilter, paging db.Paging) ([]*db.Bead, error) {
	after, err := positionAfter(paging)
	if err != nil {
		return nil, err
	}
	if err := checkType(ctx, v, &f.Match); err != nil {
		return nil, err
	}
	family, err := v.Family(ctx, f.Ancestor)
	if err != nil {
		return nil, err
	}
	return v.Tx.BeadListReady(ctx, db.BeadListReadyParams{
		ProjectID: v.Project.ID, Now: v.Now, Dispatchable: f.Dispatchable, Unattended: f.unattended,
		IDs:    slices.DeleteFunc(family, func(id string) bool { return id == f.Ancestor }),
		Labels: orNil(f.Labels), LabelsAny: orNil(f.LabelsAny), Types: f.types(), Priority: f.priority(), Assignee: f.Assignee,
		ExcludeLabels: orNil(f.ExcludeLabels), ExcludeTypes: parseTypes(f.ExcludeType),
		AfterPriority: int(after.Priority), AfterCreatedUs: after.CreatedUs, AfterID: after.ID, PageSize: paging.Fetch(),
	})
}

// anyCase makes a pattern that matches the text itself, in any case. Postgres
// folds only ASCII in a database with the C locale, so each letter's cases are listed.
func anyCase(text string) string {
	var pattern strings.Builder
	for _, r := range text {
		if unicode.SimpleFold(r) == r {
			pattern.WriteString(regexp.QuoteMeta(string(r)))
			continue
		}
		cases := []rune{r}
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			cases = append(cases, other)
		}
		pattern.WriteString("[" + string(cases) + "]")
	}
	return pattern.String()
}

func readyPage(ctx context.Context, v *View, paging db.Paging, rows []*db.Bead) (page db.Page[Bead], err error) {
	cut := db.PageOf(paging, rows, func(b *db.Bead) position {
		return position{int32(b.Priority), b.CreatedUs, b.ID, search.Sort{Order: search.ByPriority}}
	})
	beads, err := v.link(ctx, cut.Items)
	if err != nil {
		return page, err
	}
	page.Next = cut.Next
	page.Items, err = v.present(ctx, beads)
	return page, err
}

// Walk passes every bead that the query matches to fn, by id, a chunk at a time.
func (v *View) Walk(ctx context.Context, q db.BeadListParams, fn func([]*bead.Tracked) error) error {
	q.ProjectID, q.PageSize = v.Project.ID, chunkSize
	for {
		rows, err := v.Tx.BeadList(ctx, q)
		if err != nil || len(rows) == 0 {
			return err
		}
		beads, err := v.link(ctx, rows)
		if err != nil {
			return err
		}
		if err := fn(beads); err != nil || len(rows) < chunkSize {
			return err
		}
		q.AfterID = rows[len(rows)-1].ID
	}
}

// All reads every bead that the query matches.
func (v *View) All(ctx context.Context, q db.BeadListParams) (beads []*bead.Tracked, err error) {
	err = v.Walk(ctx, q, func(chunk []*bead.Tracked) error {
		beads = append(beads, chunk...)
		return nil
	})
	return beads, err
}

// Stats counts a project's beads, without the deleted ones.
type Stats struct {
	Total, Ready, Blocked int
	ByStatus              map[string]int
	ByType                map[string]int
	ByPriority            map[string]int
	LeadTime              time.Duration // the mean, from creation to close
}

// Stats counts the project's beads.
func (g *Graph) Stats(ctx context.Context, project string) (Stats, error) {
	return ReadValue(ctx, g, project, func(v *View) (Stats, error) {
		rows, err := v.Tx.BeadCountStats(ctx, v.Now, v.Project.ID)
		s := Stats{ByStatus: map[string]int{}, ByType: map[string]int{}, ByPriority: map[string]int{}}
		timed, seconds := 0, 0.0
		for _, r := range rows {
			timed += r.Timed
			seconds += r.LeadSeconds
			s.Total += r.Count
			s.ByStatus[string(r.Status)] += r.Count
			s.ByType[string(r.Type)] += r.Count
			s.ByPriority[bead.PriorityName(r.Priority)] += r.Count
			if r.Ready {
				s.Ready += r.Count
			}
			if r.Blocked {
				s.Blocked += r.Count
			}
		}
		s.LeadTime = time.Duration(seconds / float64(max(timed, 1)) * float64(time.Second))
		return s, err
	})
}

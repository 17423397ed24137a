package graph

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/search"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Filter narrows and sorts a list of beads. A zero field narrows nothing.
type Filter struct {
	Match
	Relations
	IDs, Statuses, TitleContains           []string
	Live, Ready, Blocked, Failed, NoParent bool
	ExternalRef, PartialID, Text           string
	PriorityMin, PriorityMax               *int64
	Created, Updated, Closed               Period
	Sort                                   search.Sort // by id, if it has no order
	CountBy                                string      // "" counts nothing; see search.Count
}

// Period keeps the beads whose time lies strictly between its ends. If either end is set, a bead that lacks the time is left out.
type Period struct{ After, Before *time.Time }

// bounds fills in a missing end. It returns zero times, which are NULL in SQL, for a period with no ends.
func (p Period) bounds() (after, before time.Time) {
	if p == (Period{}) {
		return after, before
	}
	after = time.Time{}.Add(time.Microsecond) // The zero time itself means that a bead has none.
	before = time.Date(20000, 1, 1, 0, 0, 0, 0, time.UTC)
	if p.After != nil && p.After.After(after) {
		after = *p.After
	}
	if p.Before != nil {
		before = *p.Before
	}
	return after, before
}

// BeadList is a page of beads. Counts are of the whole list, and are nil unless the filter asks for them.
type BeadList struct {
	db.Page[Bead]
	Counts *search.Counts
}

// Beads lists and searches beads.
func (g *Graph) Beads(ctx context.Context, project string, f Filter, paging db.Paging) (BeadList, error) {
	f.Sort.Order = cmp.Or(f.Sort.Order, search.ByID)
	if err := checkCursor(paging, f.Sort); err != nil {
		return BeadList{}, err
	}
	return ReadValue(ctx, g, project, func(v *View) (list BeadList, err error) {
		params, err := searchParams(ctx, v, &f)
		if err != nil {
			return list, err
		}
		// SQL can cut out the page in two orders. Any other order, and a count, need every row that matches.
		if f.CountBy == "" && !f.Sort.Reverse && (f.Sort.Order == search.ByID || f.Sort.Order == search.ByPriority) {
			after, err := positionAfter(paging)
			if err != nil {
				return list, err
			}
			params.ByPriority, params.PageSize = f.Sort.Order == search.ByPriority, paging.Fetch()
			params.AfterPriority, params.AfterCreatedUs, params.AfterID = int(after.Priority), after.CreatedUs, after.ID
		}
		found, err := v.Tx.SearchBeads(ctx, params)
		if err != nil {
			return list, err
		}
		rows := lists.Map(found, func(r *db.SearchBeadsRow) search.Row {
			return search.Row{
				ID: r.ID, Title: r.Title, Status: string(r.Status), Type: string(r.Type), Assignee: r.Assignee, Priority: r.Priority,
				Labels: r.Labels, CreatedAt: time.UnixMicro(r.CreatedUs), UpdatedAt: r.UpdatedAt, ClosedAt: r.ClosedAt,
			}
		})
		if f.CountBy != "" {
			list.Counts = new(search.Count(rows, f.CountBy))
		}
		list.Page, err = sortedPage(ctx, v, rows, f.Sort, paging)
		return list, err
	})
}

// searchParams checks the filter, and returns the parameters that select every bead that passes it.
func searchParams(ctx context.Context, v *View, f *Filter) (params db.SearchBeadsParams, err error) {
	statuses, err := readStatuses(ctx, v, f.Statuses)
	if err != nil {
		return params, err
	}
	if err := checkType(ctx, v, &f.Match); err != nil {
		return params, err
	}
	related, err := listRelated(ctx, v, f.Relations)
	if err != nil {
		return params, err
	}
	params = db.SearchBeadsParams{
		ProjectID: v.Project.ID, Now: v.Now, PageSize: math.MaxInt32, IDs: intersect(related, orNil(f.IDs)), Statuses: statuses,
		Live: f.Live, Ready: f.Ready, Blocked: f.Blocked, Failed: f.Failed, NoParent: f.NoParent,
		Labels: orNil(f.Labels), LabelsAny: orNil(f.LabelsAny), ExcludeLabels: orNil(f.ExcludeLabels),
		Types: f.types(), ExcludeTypes: parseTypes(f.ExcludeType), Assignee: f.Assignee,
		Priority: f.priority(), PriorityMin: f.PriorityMin, PriorityMax: f.PriorityMax,
		ExternalRef: f.ExternalRef, PartialID: f.PartialID, Pattern: anyCase(f.Text), TitlePatterns: orNil(lists.Map(f.TitleContains, anyCase)),
	}
	if after, before := f.Created.bounds(); !after.IsZero() {
		params.CreatedAfterUs, params.CreatedBeforeUs = new(after.UnixMicro()), before.UnixMicro()
	}
	params.UpdatedAfter, params.UpdatedBefore = f.Updated.bounds()
	params.ClosedAfter, params.ClosedBefore = f.Closed.bounds()
	return params, nil
}

// sortCursor is a place in a sorted list.
type sortCursor struct {
	search.Key
	// AsOfUs is when the first page was read. An order that depends on the time keeps to it, so that no bead moves between pages.
	AsOfUs int64 `json:",omitempty"`
	Sort   search.Sort
}

// checkCursor refuses a cursor that a list in another order gave, since it would skip or repeat beads. One that names no order passes.
func checkCursor(paging db.Paging, sort search.Sort) error {
	var cursor struct{ Sort search.Sort }
	if err := paging.Position(&cursor); err != nil {
		return err
	}
	if cursor.Sort.Order != "" && cursor.Sort != sort {
		return problem.Invalidf("after is a cursor of a list in another order (%s): give every page the same order and reverse", cursor.Sort.Order)
	}
	return nil
}

// sortedPage sorts the rows, and reads in full the beads of the page that paging asks for.
func sortedPage(ctx context.Context, v *View, rows []search.Row, sort search.Sort, paging db.Paging) (page db.Page[Bead], err error) {
	var cursor sortCursor
	if err := paging.Position(&cursor); err != nil {
		return page, err
	}
	var after *search.Key
	if paging.After != "" {
		after = &cursor.Key
	}
	if sort.Order == search.ByID {
		cursor.Key = search.Key{ID: cursor.ID} // The cursors that earlier releases gave hold more than the id.
	}
	if sort.Order == search.Hybrid && cursor.AsOfUs == 0 {
		cursor.AsOfUs = v.Now.UnixMicro()
	}
	keys := db.PageOf(paging, sort.Keys(rows, after, time.UnixMicro(cursor.AsOfUs)), func(k *search.Key) sortCursor {
		return sortCursor{*k, cursor.AsOfUs, sort}
	})
	ids := lists.Map(keys.Items, func(k *search.Key) string { return k.ID })
	beads, err := v.GetMany(ctx, ids)
	if err != nil {
		return page, err
	}
	byID := lists.Index(beads, func(t *bead.Tracked) string { return t.ID })
	page.Next = keys.Next
	page.Items, err = v.present(ctx, lists.Map(ids, func(id string) *bead.Tracked { return byID[id] }))
	return page, err
}

// sortedReady lists the ready beads in an order other than their index's, which takes reading them all.
func sortedReady(ctx context.Context, v *View, f ReadyFilter, paging db.Paging) (db.Page[Bead], error) {
	found, err := listReady(ctx, v, f, db.Paging{Limit: math.MaxInt32 - 1})
	if err != nil {
		return db.Page[Bead]{}, err
	}
	rows := lists.Map(found, func(b *db.Bead) search.Row {
		return search.Row{ID: b.ID, Priority: b.Priority, CreatedAt: time.UnixMicro(b.CreatedUs)}
	})
	return sortedPage(ctx, v, rows, search.Sort{Order: f.Order}, paging)
}

// intersect returns the ids that are in both lists. A nil list stands for all ids.
func intersect(a, b []string) []string {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	inB := lists.Set(b)
	return slices.DeleteFunc(a, func(id string) bool { return !inB[id] })
}

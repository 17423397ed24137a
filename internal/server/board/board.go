package board

import (
	"context"
	"math"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Reader reads the boards of one database's projects.
type Reader struct{ graph *graph.Graph }

// New returns a reader of the graph.
func New(g *graph.Graph) *Reader { return &Reader{graph: g} }

// Card is a bead in brief, with its stage.
type Card struct {
	db.CardGetManyRow
	BlockedBy []string // on a board only
}

// StageCounts counts beads by the name of their stage.
type StageCounts map[string]int

// readCards reads those of the beads that exist and are not deleted, in the order given.
func readCards(ctx context.Context, v *graph.View, ids []string) ([]Card, error) {
	rows, err := v.Tx.CardGetMany(ctx, v.Project.ID, ids)
	byID := lists.Index(rows, func(row *db.CardGetManyRow) string { return row.ID })
	cards := make([]Card, 0, len(rows))
	for _, id := range ids {
		if row := byID[id]; row != nil {
			cards = append(cards, Card{CardGetManyRow: *row})
		}
	}
	return cards, err
}

// Filter narrows a board.
type Filter struct {
	Match          graph.Match
	Text, Ancestor string
}

// Board is how many beads are at each stage, and the first of each.
type Board struct {
	Counts StageCounts
	Cards  []Card
}

// Board lists up to limit beads at each stage.
func (r *Reader) Board(ctx context.Context, project string, f Filter, limit int) (Board, error) {
	return graph.ReadValue(ctx, r.graph, project, func(v *graph.View) (b Board, err error) {
		c, err := v.Criteria(ctx, f.Match, f.Text, f.Ancestor)
		if err != nil {
			return b, err
		}
		stages, err := v.Tx.CardListStages(ctx, db.CardListStagesParams{
			ProjectID: v.Project.ID, IDs: c.IDs, Labels: c.Labels, Types: c.Types, Priority: c.Priority, Assignee: f.Match.Assignee, Pattern: c.Pattern, PageSize: limit,
		})
		if err != nil {
			return b, err
		}
		b.Counts = StageCounts{}
		var ids, waiting []string
		for _, s := range stages {
			b.Counts[s.Stage] = s.Count
			ids = append(ids, s.First...)
			if s.Stage == "blocked" {
				waiting = s.First
			}
		}
		links, _, err := v.Neighbours(ctx, waiting)
		if err != nil {
			return b, err
		}
		b.Cards, err = readCards(ctx, v, ids)
		for i, c := range b.Cards {
			b.Cards[i].BlockedBy = (&bead.Tracked{Bead: bead.Bead{Status: c.Status}, Links: links[c.ID]}).BlockedBy()
		}
		return b, err
	})
}

const (
	overviewMinutes = 60
	// attentionSize is how many epics, and how many failed beads, an overview names in a project.
	attentionSize = 5
)

// Overview is the work of every project that the caller may see.
type Overview struct {
	Projects   []ProjectOverview
	Throughput []int // beads closed in each minute, oldest first
}

// ProjectOverview is one project's part of an Overview.
type ProjectOverview struct {
	Name      string
	Counts    StageCounts
	Attention []Card
}

// Overview reads each project on a snapshot of its own.
func (r *Reader) Overview(ctx context.Context) (Overview, error) {
	projects, err := r.graph.Projects(ctx, db.Paging{Limit: math.MaxInt32 - 1})
	if err != nil {
		return Overview{}, err
	}
	o := Overview{Throughput: make([]int, overviewMinutes)}
	var now time.Time // This is the first project's time, so that all count the same minutes.
	for _, p := range projects.Items {
		var closings []*db.CardCountClosingsRow
		one, err := graph.ReadValue(ctx, r.graph, p.Name, func(v *graph.View) (one ProjectOverview, err error) {
			if now.IsZero() {
				now = v.Now
			}
			since := now.Truncate(time.Minute).Add(-(overviewMinutes - 1) * time.Minute)
			closings, err = v.Tx.CardCountClosings(ctx, since, v.Project.ID, now)
			if err != nil {
				return one, err
			}
			return projectOverview(ctx, v)
		})
		if problem.Code(err) == "project_not_found" { // The project was deleted meanwhile.
			continue
		} else if err != nil {
			return Overview{}, err
		}
		o.Projects = append(o.Projects, one)
		for _, c := range closings {
			o.Throughput[c.Minute] += c.Count
		}
	}
	return o, nil
}

func projectOverview(ctx context.Context, v *graph.View) (ProjectOverview, error) {
	o := ProjectOverview{Name: v.Project.Name, Counts: StageCounts{}}
	ids, err := v.Tx.CardListStuckEpics(ctx, v.Project.ID, v.Project.Settings.EpicValidation.Worker == "", attentionSize)
	if err != nil {
		return o, err
	}
	stages, err := v.Tx.CardCountStages(ctx, attentionSize, v.Project.ID, nil)
	if err != nil {
		return o, err
	}
	for _, s := range stages {
		if !s.Epics {
			o.Counts[s.Stage] += s.Count
			ids = append(ids, s.Failed...)
		}
	}
	o.Attention, err = readCards(ctx, v, ids)
	return o, err
}

package main

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// unkind is a shape of work that could cost more than its size. run returns beads a second.
type unkind struct {
	title string
	size  int
	run   func(r *replica, n int) float64
}

func flat(int) []int { return nil }

// alone runs one project's file on 100 agents of 32 slots.
func (r *replica) alone(n int, file string) float64 {
	r.load("p", oneWorker, file)
	return r.drain(r.fleet(100, 32), n, "p").rate
}

// hub is like alone, but with statistics: a hub's are the most misleading, and autovacuum gathers them only in some tries.
func (r *replica) hub(n int, file string) float64 {
	r.load("p", oneWorker, file)
	r.exec("ANALYZE")
	return r.drain(r.fleet(100, 32), n, "p").rate
}

var unkinds = []unkind{
	{"A chain of %s", 10_000, func(r *replica, n int) float64 {
		r.load("p", oneWorker, shape(n, "", func(i int) []int { return []int{i - 1}[:min(i, 1)] }))
		return r.drain(r.fleet(1, 32), n, "p").rate
	}},
	{"One bead with %s dependents", 50_000, func(r *replica, n int) float64 {
		return r.hub(n+1, shape(n+1, "", func(i int) []int { return []int{0}[:min(i, 1)] }))
	}},
	{"One bead that waits on %s", 50_000, func(r *replica, n int) float64 {
		return r.hub(n+1, shape(n+1, "", func(i int) (all []int) {
			for k := 0; i == n && k < n; k++ {
				all = append(all, k)
			}
			return all
		}))
	}},
	{"A graph of 20,000 beside %s urgent beads that cannot be placed", 100_000, func(r *replica, n int) float64 {
		const settings = `{"workers":{"default":{"command":["work"]},"stuck":{"command":["work"],"agentLabels":["none"]}}}`
		placeable := r.sized(20_000)
		r.load("p", settings, layers(placeable))
		r.load("p", settings, strings.NewReplacer(`"b-`, `"stuck-`, `"priority":2`, `"priority":0`).Replace(shape(n, `,"labels":["worker:stuck"]`, flat)))
		return r.drain(r.fleet(100, 32), placeable, "p").rate
	}},
	{"%s projects of 100 beads", 500, func(r *replica, n int) float64 {
		projects := make([]string, n)
		for i := range projects {
			projects[i] = fmt.Sprint("p", i)
			r.load(projects[i], oneWorker, layers(100))
		}
		return r.drain(r.fleet(100, 32), 100*n, projects...).rate
	}},
	{"A graph of %s in a database that never gets statistics", 40_000, func(r *replica, n int) float64 {
		for _, table := range must(pgx.CollectRows(must(r.pool.Query(r.ctx, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")), pgx.RowTo[string])) {
			r.exec("ALTER TABLE " + table + " SET (autovacuum_enabled = false)")
		}
		return r.alone(n, layers(n))
	}},
	{"A graph of %s while an old transaction stays open", 40_000, func(r *replica, n int) float64 {
		old := must(r.pool.BeginTx(r.ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}))
		defer func() { _ = old.Rollback(r.ctx) }()
		must(old.Exec(r.ctx, "SELECT pg_current_xact_id()"))
		return r.alone(n, layers(n))
	}},
}

// unkindShapes runs each at its size and at a quarter of it. Cost that grows no faster than the work gives the same rate.
func unkindShapes(l *lab) figures {
	got := figures{}
	for i, u := range unkinds {
		for size, n := range map[string]int{"quarter": u.size / 4, "full": u.size} {
			mark := len(l.cleanups)
			got[fmt.Sprint("shape ", i, " ", size)] = u.run(l.newDatabase().serve(), l.sized(n))
			l.unwind(mark)
		}
	}
	return got
}

// Package tasks gathers, from one snapshot of a project, what a coder's task is written from. It changes nothing, and the wording is the task package's.
package tasks

import (
	"cmp"
	"context"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/task"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/changes"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/ledger"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/shell"
)

// Tasks writes the tasks of one database's beads.
type Tasks struct{ graph *graph.Graph }

// New returns a writer of tasks for a graph's beads.
func New(g *graph.Graph) *Tasks { return &Tasks{graph: g} }

// Task is what a coder is given.
type Task struct {
	Kind        task.Kind
	Worker      string
	Text        string
	MaxCostUSD  float64 // 0 without a budget
	GateCommand []string
}

// Host is what only a peer's host knows.
type Host struct {
	HasBd     bool
	Resumed   bool
	Conflicts []string
}

// Get writes the calling worker's task.
func (s *Tasks) Get(ctx context.Context, host Host) (Task, error) {
	caller := auth.From(ctx)
	if caller.Role != auth.Worker || task.Kind(caller.Kind).Check() != nil {
		return Task{}, problem.New(problem.Conflict, "not_a_worker", "only the token of a bead's worker, reviewer, validator or planner has a task")
	}
	return graph.ReadValue(ctx, s.graph, caller.Project, func(v *graph.View) (Task, error) {
		t, err := v.Get(ctx, caller.BeadID)
		if err != nil {
			return Task{}, err
		}
		if t.Peer != caller.Peer {
			return Task{}, t.SupersededError()
		}
		return write(ctx, v, t, caller.Kind, host)
	})
}

// Preview writes the task of a bead's running attempt, or else of its next. An empty kind stands for the one that the bead needs.
func (s *Tasks) Preview(ctx context.Context, ref graph.Ref, kind task.Kind) (Task, error) {
	if err := cmp.Or(kind, task.Work).Check(); err != nil {
		return Task{}, problem.Under(err, "kind")
	}
	return graph.ReadValue(ctx, s.graph, ref.Project, func(v *graph.View) (Task, error) {
		t, err := v.GetUndeleted(ctx, ref.ID)
		if err != nil {
			return Task{}, err
		}
		resumed, err := changes.Resumes(ctx, v, t)
		if err != nil {
			return Task{}, err
		}
		return write(ctx, v, t, cmp.Or(attempt.Kind(kind), neededKind(t)), Host{HasBd: true, Resumed: resumed})
	})
}

func neededKind(t *bead.Tracked) attempt.Kind {
	switch {
	case t.IsPlan():
		return attempt.Plan
	case t.Type == bead.Epic:
		return attempt.Validate
	case t.Landing.Check == landing.Review:
		return attempt.Review
	}
	return attempt.Work
}

func write(ctx context.Context, v *graph.View, t *bead.Tracked, kind attempt.Kind, host Host) (Task, error) {
	settings := &v.Project.Settings
	request, _ := kind.RequestFor(t)
	of := graph.Attempt{BeadID: t.ID, Kind: kind, Number: request.Number}
	if t.Peer != 0 && t.Landing.Change == 0 || kind.Rules().Judges {
		of.Peer, of.Number = t.Peer, t.LastAttempt
	}
	written := Task{Kind: task.Kind(kind), Worker: kind.Rules().Worker(settings, request.Worker)}
	if of.Peer != 0 { // The bead's labels and the settings may have changed since it started.
		row, err := v.Tx.PeerGet(ctx, of.Peer)
		if err != nil {
			return Task{}, err
		}
		of.Params = row.Peer.Params
		if row.Peer.Kind == kind {
			written.Worker = cmp.Or(row.Peer.Worker, written.Worker)
		}
	}
	if gate := settings.Workers[settings.Repository.GateWorker()]; len(gate.Command) > 0 {
		written.GateCommand = slices.Concat(gate.Entrypoint, gate.Command)
	}
	remaining, err := ledger.Remaining(ctx, v.Tx, &v.Project.Project, t.ID, v.Now)
	if err != nil {
		return Task{}, err
	}
	if remaining != nil {
		written.MaxCostUSD = *remaining
	}
	data, err := gather(ctx, v, of)
	if err != nil {
		return Task{}, err
	}
	data.HasBd = host.HasBd
	if settings.Checkouts(written.Worker) {
		data.Checkout = task.Checkout{Branch: settings.Repository.Branch, Resumed: host.Resumed, Conflicts: host.Conflicts}
		data.Gate, data.GateFolder = shell.Line(written.GateCommand...), settings.GateFolder()
	}
	data.KeepsFiles, err = keepsFiles(ctx, v, of.Peer)
	if err != nil {
		return Task{}, err
	}
	written.Text, err = settings.Templates.Write(written.Kind, data)
	written.Text = settings.Workers[written.Worker].Coder.AsText(written.Text)
	return written, err
}

// keepsFiles reports whether a peer has an output folder. An attempt that is yet to be placed is taken to get one.
func keepsFiles(ctx context.Context, v *graph.View, id peer.ID) (bool, error) {
	if id == 0 {
		return true, nil
	}
	host, err := v.Tx.PeerFilesGetHost(ctx, id)
	if err != nil {
		return false, err
	}
	return placement.KeepsFiles(host.Features), nil
}

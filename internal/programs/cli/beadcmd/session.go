package beadcmd

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// session holds the client and the project that one command works with.
type session struct {
	*console.Console
	ctx     context.Context
	api     *client.Client
	project string
	// writes is true of a command that makes changes, which takes only whole ids.
	writes bool
}

type (
	action  = func(s *session, args []string) error
	runFunc = func(*cobra.Command, []string) error
)

func (c commands) open(ctx context.Context, connect func(context.Context) (*client.Client, error)) (*session, error) {
	api, project, err := c.con.OpenProject(ctx, connect)
	return &session{Console: c.con, ctx: ctx, api: api, project: project}, err
}

func (c commands) running(connect func(context.Context) (*client.Client, error), act action) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		s, err := c.open(cmd.Context(), connect)
		if err != nil {
			return err
		}
		return act(s, args)
	}
}

func (c commands) reading(act action) runFunc { return c.running(c.con.Reader, act) }

func (c commands) writing(act action) runFunc {
	return c.running(c.con.Writer, func(s *session, args []string) error {
		s.writes = true
		return act(s, args)
	})
}

// workerBeadID is the bead that this process is a worker for, or "".
func workerBeadID() string { return os.Getenv("HEDDLE_BEAD_ID") }

// deniedToWorker reports whether the controller refused something because a worker asked for it.
func deniedToWorker(err error) bool {
	return workerBeadID() != "" && console.Status(err) == http.StatusForbidden
}

// beads returns a whole list.
func (s *session) beads(params client.ListBeadsParams) ([]client.Bead, error) {
	params.Limit = new(client.MaxLimit)
	return client.Collect(s.api.Beads(s.ctx, s.project, params), 0)
}

// beadsByID indexes the known beads, and reads those with the given ids that are not among them.
func (s *session) beadsByID(ids []string, known []client.Bead) (map[string]client.Bead, error) {
	byID := indexByID(known)
	missing := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(id string) bool { return byID[id].ID != "" })
	for chunk := range slices.Chunk(missing, tracker.IDsPerRequest) {
		beads, err := s.beads(client.ListBeadsParams{ID: &chunk})
		if err != nil {
			return nil, err
		}
		maps.Copy(byID, indexByID(beads))
	}
	return byID, nil
}

func indexByID(beads []client.Bead) map[string]client.Bead {
	byID := make(map[string]client.Bead, len(beads))
	for _, b := range beads {
		byID[b.ID] = b
	}
	return byID
}

// each is console.Each for the beads that ids name.
func each[T any](s *session, ids []string, act func(client.Bead) (T, error)) ([]T, error) {
	return console.Each(s.ctx, s.Console, ids, func(id string) (result T, _ error) {
		b, err := s.find(id)
		if err != nil {
			return result, err
		}
		return act(b)
	})
}

// change applies one change to each bead named, and confirms it with verb.
func (s *session) change(verb string, ids []string, act func(client.Bead) (*client.Bead, error)) error {
	changed, failure := s.changeEach(ids, act)
	return console.PrintEach(s.Console, changed, failure, func(i beadview.Issue) { s.confirm(verb, i) })
}

func (s *session) changeEach(ids []string, act func(client.Bead) (*client.Bead, error)) ([]beadview.Issue, error) {
	return each(s, ids, func(b client.Bead) (beadview.Issue, error) {
		after, err := act(b)
		if err != nil {
			return beadview.Issue{}, err
		}
		return beadview.NewIssue(*after), nil
	})
}

func (s *session) confirm(verb string, i beadview.Issue) {
	var note string
	switch {
	case i.Hold != nil && i.Hold.Kind == "approval":
		note = " (held for approval: " + i.Hold.Reason + ")"
	case i.DeferUntil.After(time.Now()):
		note = " (deferred until " + beadview.Time(i.DeferUntil) + ")"
	case !i.LeaseUntil.IsZero():
		note = " (the claim lapses at " + beadview.Time(i.LeaseUntil) + ")"
	}
	s.Confirmf("%s %s: %s%s", verb, s.Paint(console.Cyan, i.ID), i.Title, note)
}

// withForceHint adds a hint to an error that --force would override.
func withForceHint(b *client.Bead, err error) (*client.Bead, error) {
	if code := client.Code(err); code == "blocked" || code == "deferred" {
		err = fmt.Errorf("%w; --force overrides that", err)
	}
	return b, err
}

// beadOf unwraps the reply of any operation that returns a bead.
func beadOf(reply interface{ GetJSON200() *client.Bead }, err error) (*client.Bead, error) {
	if err != nil {
		return nil, err
	}
	return reply.GetJSON200(), nil
}

func (s *session) tracker() tracker.Project {
	return tracker.Project{API: s.api, Name: s.project, Writes: s.writes}
}

func (s *session) find(typed string) (client.Bead, error) { return s.tracker().Find(s.ctx, typed) }

func (s *session) resolve(ids ...*string) error { return s.tracker().Resolve(s.ctx, ids...) }

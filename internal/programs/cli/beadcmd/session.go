package beadcmd

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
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

// idsPerRequest keeps a URL short enough for a proxy.
const idsPerRequest = 100

// beadsByID indexes the known beads, and reads those with the given ids that are not among them.
func (s *session) beadsByID(ids []string, known []client.Bead) (map[string]client.Bead, error) {
	byID := map[string]client.Bead{}
	for _, b := range known {
		byID[b.ID] = b
	}
	missing := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(id string) bool { return byID[id].ID != "" })
	for chunk := range slices.Chunk(missing, idsPerRequest) {
		beads, err := s.beads(client.ListBeadsParams{ID: &chunk})
		if err != nil {
			return nil, err
		}
		for _, b := range beads {
			byID[b.ID] = b
		}
	}
	return byID, nil
}

// each acts on every bead named, and returns the results of those that went
// well. As in bd, one refusal stops no other, and the command then fails.
func each[T any](s *session, ids []string, act func(client.Bead) (T, error)) ([]T, error) {
	return eachIndexed(s, ids, func(_ int, b client.Bead) (T, error) { return act(b) })
}

// eachIndexed is each, and also tells act the place of the bead's id in ids.
func eachIndexed[T any](s *session, ids []string, act func(int, client.Bead) (T, error)) (results []T, failure error) {
	results = []T{}
	for i, id := range ids {
		var result T
		b, err := s.find(id)
		if err == nil {
			result, err = act(i, b)
		}
		switch {
		case err == nil:
			results = append(results, result)
		case client.Transient(err) || s.ctx.Err() != nil:
			return results, err
		default:
			s.Report(err)
			failure = console.ErrReported
		}
	}
	return results, failure
}

// printEach prints what each returned, and passes its failure on.
func printEach[T any](s *session, results []T, failure error, printText func(T)) error {
	if len(results) == 0 && failure != nil {
		return failure
	}
	if err := s.Result(results, func() {
		for _, result := range results {
			printText(result)
		}
	}); err != nil {
		return err
	}
	return failure
}

// change applies one change to each bead named, and confirms it with verb.
func (s *session) change(verb string, ids []string, act func(client.Bead) (*client.Bead, error)) error {
	changed, failure := s.changeEach(ids, act)
	return printEach(s, changed, failure, func(i beadview.Issue) { s.confirm(verb, i) })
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

// completeIDs offers beads' ids to the shell, and nothing if the controller is slow to answer.
func (c commands) completeIDs(params client.ListBeadsParams) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 10*time.Second) // The local stack may have to start first.
		defer cancel()
		if s, err := c.open(ctx, c.con.Reader); err == nil {
			params.PartialID = nilIfZero(typed)
			beads, _ := client.Collect(s.api.Beads(ctx, s.project, params), 100)
			for _, b := range beads {
				if strings.HasPrefix(b.ID, typed) {
					ids = append(ids, string(console.Sprintf("%s\t%s", b.ID, b.Title)))
				}
			}
		}
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
}

func (c commands) anyID() cobra.CompletionFunc { return c.completeIDs(client.ListBeadsParams{}) }
func (c commands) liveID() cobra.CompletionFunc {
	return c.completeIDs(client.ListBeadsParams{Live: new(true)})
}

package beadcmd

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

const relatesTo = "relates-to"

// direction is one of the two directions between a pair of beads.
type direction struct {
	from, to string
	edge     string // It is the type of the edge that leads this way, or "".
}

// directions finds two beads, and returns both directions between them.
func (s *session) directions(ids []string) ([]direction, error) {
	a, err := s.find(ids[0])
	if err != nil {
		return nil, err
	}
	b, err := s.find(ids[1])
	if err != nil {
		return nil, err
	}
	if a.ID == b.ID {
		return nil, fmt.Errorf("%s is named twice; name two beads", a.ID)
	}
	return []direction{{a.ID, b.ID, beadview.EdgeType(a, b.ID)}, {b.ID, a.ID, beadview.EdgeType(b, a.ID)}}, nil
}

// changeDirections changes the edge in each direction. It succeeds if a worker is allowed to change only one of them.
func (s *session) changeDirections(directions []direction, change func(direction) error) error {
	var denied []direction
	for i, dir := range directions {
		err := change(dir)
		switch {
		case err == nil:
		case deniedToWorker(err) && len(denied) < len(directions)-1:
			denied = append(denied, dir)
		case i > len(denied):
			return fmt.Errorf("the link from %s to %s was changed, but not the reverse: %w", dir.to, dir.from, err)
		default:
			return err
		}
	}
	for _, dir := range denied {
		s.Notef("Only the link from %s to %s was changed, since this worker may not change %[2]s.\n", dir.to, dir.from)
	}
	return nil
}

func (c commands) depRelate() *cobra.Command {
	return &cobra.Command{
		Use:               "relate ID OTHER",
		Short:             "Link two beads both ways, without making either wait",
		Args:              console.Args(2, 2),
		ValidArgsFunction: c.anyID(),
		RunE: c.writing(func(s *session, args []string) error {
			directions, err := s.directions(args)
			if err != nil {
				return err
			}
			for _, dir := range directions {
				if dir.edge != "" && dir.edge != relatesTo {
					return fmt.Errorf("%s has a %s edge to %s, which this would replace; `dep remove %[1]s %[3]s` removes it", dir.from, dir.edge, dir.to)
				}
			}
			err = s.changeDirections(directions, func(dir direction) error {
				_, err := s.api.PutDependencyWithResponse(s.ctx, s.project, dir.from, dir.to, client.DependencyRequest{Type: relatesTo})
				return err
			})
			if err != nil {
				return err
			}
			a, b := directions[0].from, directions[0].to
			return s.Result(map[string]any{"id1": a, "id2": b, "related": true}, func() { s.Confirmf("Linked %s and %s", a, b) })
		}),
	}
}

func (c commands) depUnrelate() *cobra.Command {
	return &cobra.Command{
		Use:               "unrelate ID OTHER",
		Short:             "Remove the links that relate made, and no other edge",
		Args:              console.Args(2, 2),
		ValidArgsFunction: c.anyID(),
		RunE: c.writing(func(s *session, args []string) error {
			directions, err := s.directions(args)
			if err != nil {
				return err
			}
			a, b := directions[0].from, directions[0].to
			directions = slices.DeleteFunc(directions, func(dir direction) bool { return dir.edge != relatesTo })
			if len(directions) == 0 {
				return fmt.Errorf("%s and %s have no %s edge", a, b, relatesTo)
			}
			err = s.changeDirections(directions, func(dir direction) error {
				_, err := s.api.DeleteDependencyWithResponse(s.ctx, s.project, dir.from, dir.to)
				return err
			})
			if err != nil {
				return err
			}
			return s.Result(map[string]any{"id1": a, "id2": b, "unrelated": true}, func() { s.Confirmf("Unlinked %s and %s", a, b) })
		}),
	}
}

package beadcmd

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// batch is the beads of one file, which are created together or not at all.
type batch struct {
	name  string
	beads []client.KeyedBead
	lines []int // Each bead starts on one of these lines of the file.
}

func (b *batch) add(line int, key string, bead client.NewBead) {
	b.beads, b.lines = append(b.beads, client.KeyedBead{Key: key, Bead: bead}), append(b.lines, line)
}

// at puts the file and a line before an error.
func (b *batch) at(line int, err error) error { return fmt.Errorf("%s:%d: %w", b.name, line, err) }

// splitBatchError splits the controller's refusal of a batch into the index of the bead at fault, or -1, and the cause.
func splitBatchError(err error) (index int, cause error) {
	p, ok := errors.AsType[*client.Problem](err)
	if !ok || len(p.Field) < 2 || p.Field[0] != "beads" {
		return -1, err
	}
	index, notIndex := strconv.Atoi(p.Field[1])
	if notIndex != nil {
		return -1, err
	}
	detail := strings.TrimPrefix(strings.TrimPrefix(p.Detail, "beads."+p.Field[1]), ".bead")
	return index, errors.New(strings.TrimLeft(detail, ".: "))
}

// createBatch returns the new beads in the batch's order.
func (s *session) createBatch(b *batch, dryRun bool) ([]beadview.Issue, error) {
	created, err := s.createAll(b.beads, dryRun)
	if i, cause := splitBatchError(err); 0 <= i && i < len(b.lines) {
		return nil, b.at(b.lines[i], cause)
	}
	return created, err
}

func (s *session) createAll(beads []client.KeyedBead, dryRun bool) ([]beadview.Issue, error) {
	reply, err := s.api.CreateBeadsWithResponse(s.ctx, s.project, nil, client.NewBeads{Beads: beads, DryRun: dryRun})
	if err != nil {
		return nil, err
	}
	created := lists.Map(reply.JSON200.Items, beadview.NewIssue)
	var kinds []string
	for i, b := range beads {
		if dryRun { // A dry run's id is not the one that the bead will get.
			created[i].ID = b.Bead.ID
		}
		if !slices.Contains(kinds, b.Bead.Type) {
			kinds = append(kinds, b.Bead.Type)
			s.warnUnknownType(b.Bead.Type)
		}
	}
	return created, nil
}

// printCreated confirms new beads, or with silent prints only their ids.
func (s *session) printCreated(created []beadview.Issue, o createOptions) {
	for _, i := range created {
		switch {
		case o.dryRun:
			s.Printf("Would create P%d %s: %s\n", i.Priority, i.Type, i.Title)
		case o.silent || s.Quiet:
			s.Printf("%s\n", i.ID)
		default:
			s.confirm("Created issue", i)
		}
	}
}

package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// outcome is a bead after a tool has acted on it.
type outcome struct {
	summary
	HoldReason string   `json:"holdReason,omitempty"`
	Change     *change  `json:"change,omitempty"`
	Released   []string `json:"released,omitempty"`
	Note       string   `json:"note,omitempty"`
}

func outcomeOf(b client.Bead) outcome {
	o := outcome{summary: summaryOf(b)}
	if b.Hold != nil {
		o.HoldReason = clip(b.Hold.Reason, maxDetail)
	}
	return o
}

func outcomeOfDecision(d tracker.Decision) outcome {
	o := outcomeOf(d.After)
	for _, b := range d.Released {
		o.Released = append(o.Released, b.ID)
	}
	o.Change, o.Released = changeOf(d.Change), few(o.Released)
	return o
}

// outcomeOfReply unwraps the reply of any operation that returns a bead.
func outcomeOfReply(reply interface{ GetJSON200() *client.Bead }, err error) (outcome, error) {
	if err != nil {
		return outcome{}, err
	}
	return outcomeOf(*reply.GetJSON200()), nil
}

type createArgs struct {
	Title              string   `json:"title"`
	Description        string   `json:"description,omitempty" jsonschema:"All that a worker needs: it does not see this conversation"`
	AcceptanceCriteria string   `json:"acceptanceCriteria,omitempty"`
	Design             string   `json:"design,omitempty"`
	Type               string   `json:"type,omitempty" jsonschema:"task (default), bug, chore, feature, epic or decision"`
	Priority           *int     `json:"priority,omitempty" jsonschema:"0 (most urgent) to 4; default 2"`
	Labels             []string `json:"labels,omitempty"`
	Parent             string   `json:"parent,omitempty" jsonschema:"Its epic's id"`
	DependsOn          []string `json:"dependsOn,omitempty" jsonschema:"Ids of the beads that must close first"`
	DiscoveredFrom     string   `json:"discoveredFrom,omitempty" jsonschema:"Id of the bead whose work turned this up"`
	Assignee           string   `json:"assignee,omitempty" jsonschema:"A bead that has one is not dispatched"`
	ID                 string   `json:"id,omitempty" jsonschema:"Generated if left out"`
}

func create(ctx context.Context, p tracker.Project, args createArgs) (outcome, error) {
	b := client.NewBead{
		ID: args.ID, Title: args.Title, Description: args.Description, AcceptanceCriteria: args.AcceptanceCriteria, Design: args.Design,
		Type: args.Type, Priority: args.Priority, Labels: args.Labels, Parent: args.Parent, Assignee: args.Assignee,
	}
	for _, id := range args.DependsOn {
		b.Dependencies = append(b.Dependencies, client.NewDependency{ID: id})
	}
	// There is one edge at most from a bead to another, and one that waits says more.
	if from := args.DiscoveredFrom; from != "" && from != args.Parent && !slices.Contains(args.DependsOn, from) {
		b.Dependencies = append(b.Dependencies, client.NewDependency{ID: from, Type: string(bead.DiscoveredFrom)})
	}
	if err := p.ResolveEdges(ctx, &b); err != nil {
		return outcome{}, err
	}
	reply, err := p.API.CreateBeadWithResponse(ctx, p.Name, nil, b)
	if err != nil {
		return outcome{}, err
	}
	o := outcomeOf(*reply.JSON201)
	o.Note = neverDispatched(ctx, p, o.ID)
	return o, nil
}

type updateArgs struct {
	ID                 string   `json:"id"`
	Claim              bool     `json:"claim,omitempty" jsonschema:"Take it, unless another has"`
	Comment            string   `json:"comment,omitempty"`
	Title              *string  `json:"title,omitempty"`
	Description        *string  `json:"description,omitempty"`
	AcceptanceCriteria *string  `json:"acceptanceCriteria,omitempty"`
	Design             *string  `json:"design,omitempty"`
	AppendNotes        string   `json:"appendNotes,omitempty"`
	Type               *string  `json:"type,omitempty"`
	Priority           *int     `json:"priority,omitempty"`
	Status             *string  `json:"status,omitempty" jsonschema:"open (reopens it, or gives up a claim), blocked or deferred. This stops its worker"`
	Assignee           *string  `json:"assignee,omitempty"`
	Parent             *string  `json:"parent,omitempty"`
	AddLabels          []string `json:"addLabels,omitempty"`
	RemoveLabels       []string `json:"removeLabels,omitempty"`
	AddDependsOn       []string `json:"addDependsOn,omitempty" jsonschema:"Ids of beads that must close first"`
	RemoveDependsOn    []string `json:"removeDependsOn,omitempty"`
}

func (a updateArgs) patch() client.BeadPatch {
	patch := client.BeadPatch{
		Title: a.Title, Description: a.Description, AcceptanceCriteria: a.AcceptanceCriteria, Design: a.Design, AppendNotes: a.AppendNotes,
		Type: a.Type, Priority: a.Priority, Status: a.Status, AddLabels: a.AddLabels, RemoveLabels: a.RemoveLabels,
		Assignee: ptr.Clearable(a.Assignee), Parent: ptr.Clearable(a.Parent),
	}
	if a.Claim {
		patch.Claim, patch.Assignee = &client.ClaimRequest{Assignee: ptr.OrZero(a.Assignee)}, nil
	}
	return patch
}

// step is one request of an update.
type step struct {
	name string
	do   func() error
}

func update(ctx context.Context, p tracker.Project, args updateArgs) (outcome, error) {
	if args.Status != nil && !slices.Contains([]bead.Status{bead.Open, bead.Blocked, bead.Deferred}, bead.ParseStatus(*args.Status)) {
		return outcome{}, fmt.Errorf("status is open, blocked or deferred, not %.40q: give claim to start a bead, and call close to end it", *args.Status)
	}
	b, err := p.Find(ctx, args.ID)
	if err != nil {
		return outcome{}, err
	}
	steps, err := args.steps(ctx, p, b)
	if err != nil {
		return outcome{}, err
	}
	if len(steps) == 0 {
		return outcome{}, errors.New("there is nothing to change: give claim, comment, a field or an edge")
	}
	var done []string
	for _, s := range steps {
		if err := s.do(); err != nil {
			return outcome{}, withStored(done, err)
		}
		done = append(done, s.name)
	}
	after, err := outcomeOfReply(p.API.GetBeadWithResponse(ctx, p.Name, b.ID))
	if err == nil && (args.Type != nil || len(args.AddLabels) > 0) {
		after.Note = neverDispatched(ctx, p, b.ID)
	}
	return after, withStored(done, err)
}

// withStored says what an update had stored before it failed, so that it is not sent again.
func withStored(done []string, err error) error {
	if err == nil || len(done) == 0 {
		return err
	}
	return fmt.Errorf("%w. Stored before that: %s", err, strings.Join(few(done), ", "))
}

// steps resolves every id, and orders the requests so that the bead is not dispatched between two of them: new edges
// come before the fields that may release it, and old edges go after. A claim comes first, as its refusal must stop the rest.
func (a updateArgs) steps(ctx context.Context, p tracker.Project, b client.Bead) (steps []step, _ error) {
	if err := p.Resolve(ctx, a.Parent); err != nil {
		return nil, err
	}
	for _, target := range a.AddDependsOn {
		if err := cmp.Or(tracker.CheckPathSegment("bead id", target), p.Resolve(ctx, &target)); err != nil {
			return nil, err
		}
		steps = append(steps, step{"the edge to " + target, func() error {
			_, err := p.API.PutDependencyWithResponse(ctx, p.Name, b.ID, target, client.DependencyRequest{Type: string(bead.Blocks)})
			return err
		}})
	}
	if patch := a.patch(); !reflect.ValueOf(patch).IsZero() {
		fields := step{"its fields", func() error {
			_, err := p.API.UpdateBeadWithResponse(ctx, p.Name, b.ID, nil, patch)
			return err
		}}
		place := len(steps)
		if a.Claim {
			place = 0
		}
		steps = slices.Insert(steps, place, fields)
	}
	if a.Comment != "" {
		steps = append(steps, step{"the comment", func() error {
			_, err := p.API.AddCommentWithResponse(ctx, p.Name, b.ID, nil, client.NewComment{Text: a.Comment})
			return err
		}})
	}
	for _, typed := range a.RemoveDependsOn {
		target, err := p.EdgeTarget(ctx, b, typed)
		if err != nil {
			return nil, err
		}
		steps = append(steps, step{"the removal of the edge to " + target, func() error {
			_, err := p.API.DeleteDependencyWithResponse(ctx, p.Name, b.ID, target)
			return err
		}})
	}
	return steps, nil
}

type closeArgs struct {
	ID     string `json:"id"`
	Reason string `json:"reason,omitempty" jsonschema:"What was done"`
	Force  bool   `json:"force,omitempty" jsonschema:"Close it although it is blocked, or an epic with open children"`
}

func closeBead(ctx context.Context, p tracker.Project, args closeArgs) (outcome, error) {
	b, err := p.Find(ctx, args.ID)
	if err != nil {
		return outcome{}, err
	}
	request := client.CloseRequest{Reason: cmp.Or(args.Reason, tracker.DefaultCloseReason), Force: args.Force}
	d, err := p.Close(ctx, b, request)
	o := outcomeOfDecision(d)
	switch {
	case bead.Status(b.Status) == bead.Closed:
		o.Note = "It was closed already, so nothing changed."
	case bead.Status(o.Status) != bead.Closed:
		o.Note = "The reason is recorded. The bead closes when its worker exits 0."
	}
	return o, err
}

// Package tracker owns the steps that the CLI and the MCP server both take on a project, and that need more than one
// plain call: from a typed id to a bead, a change or a peer, and a decision on what is held. It knows no flag and no terminal.
package tracker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/inbox"
)

// DefaultCloseReason is bd's reason for a close that gives none.
const DefaultCloseReason = "Closed"

// Project is a project on a controller.
type Project struct {
	API  *client.Client
	Name string
	// Writes is true for a caller that makes changes, which takes only whole ids.
	Writes bool
}

// CheckPathSegment refuses a name that would change the meaning of a URL's path.
func CheckPathSegment(noun, name string) error {
	if strings.Trim(name, ". ") == "" {
		return fmt.Errorf("%q is not a valid %s", name, noun)
	}
	return nil
}

// Find returns the bead with the typed id, which may lack the project's prefix.
// A caller that only reads may also give any unique part of an id.
func (p Project) Find(ctx context.Context, typed string) (client.Bead, error) {
	if err := CheckPathSegment("bead id", typed); err != nil {
		return client.Bead{}, err
	}
	params := client.ResolveBeadParams{ID: typed}
	if !p.Writes {
		params.Partial = new(true)
	}
	reply, err := p.API.ResolveBeadWithResponse(ctx, p.Name, &params)
	if err == nil {
		return *reply.JSON200, nil
	}
	if problem, ok := errors.AsType[*client.Problem](err); ok && len(problem.Candidates) > 0 {
		switch {
		case problem.Code == "ambiguous_id":
			err = fmt.Errorf("%w%s", err, listCandidates(problem, 10))
		case p.Writes:
			err = fmt.Errorf("%w; a change needs the whole id. Did you mean:%s", err, listCandidates(problem, 5))
		}
	}
	return client.Bead{}, err
}

// listCandidates lists the first beads that may have been meant, each on a line of its own.
func listCandidates(p *client.Problem, limit int) string {
	var list strings.Builder
	oneLine := strings.NewReplacer("\n", `\n`, "\t", `\t`)
	shown := p.Candidates[:min(len(p.Candidates), limit)]
	for _, c := range shown {
		list.WriteString("\n  " + oneLine.Replace(c.ID+"  "+c.Title))
	}
	if rest := p.CandidateCount - len(shown); rest > 0 {
		fmt.Fprintf(&list, "\n  and %d more", rest)
	}
	return list.String()
}

// Resolve completes, in place, each id that is given and is not external.
func (p Project) Resolve(ctx context.Context, ids ...*string) error {
	for _, id := range ids {
		if id == nil || *id == "" || bead.External(*id) {
			continue
		}
		b, err := p.Find(ctx, *id)
		if err != nil {
			return err
		}
		*id = b.ID
	}
	return nil
}

// ResolveEvenIfDeleted is Resolve for a caller that reads what outlasts a bead: its events and its peers.
// It keeps the whole id of a deleted bead as it is.
func (p Project) ResolveEvenIfDeleted(ctx context.Context, id *string) error {
	err := p.Resolve(ctx, id)
	if client.Code(err) != "bead_not_found" {
		return err
	}
	history, historyErr := p.API.ListEventsWithResponse(ctx, &client.ListEventsParams{Project: &p.Name, Bead: id, Limit: new(1)})
	if historyErr == nil && len(history.JSON200.Items) > 0 {
		return nil
	}
	return err
}

// ResolveEdges completes the ids that a new bead names.
func (p Project) ResolveEdges(ctx context.Context, b *client.NewBead) error {
	ids := []*string{&b.Parent}
	for i := range b.Dependencies {
		ids = append(ids, &b.Dependencies[i].ID)
	}
	for i := range b.Blocks {
		ids = append(ids, &b.Blocks[i])
	}
	return p.Resolve(ctx, ids...)
}

// EdgeTarget returns the id at the end of b's edge that typed names. An edge may lead to no bead.
func (p Project) EdgeTarget(ctx context.Context, b client.Bead, typed string) (string, error) {
	hasEdge := func(target string) bool {
		return slices.ContainsFunc(b.Dependencies, func(d client.Dependency) bool { return d.ID == target })
	}
	if hasEdge(typed) {
		return typed, nil
	}
	target := typed
	err := p.Resolve(ctx, &target)
	if client.Code(err) == "bead_not_found" {
		if prefix, _ := p.Prefix(ctx); hasEdge(prefix + "-" + typed) { // If the prefix cannot be read, err is returned below.
			return prefix + "-" + typed, nil
		}
	}
	if err == nil && !hasEdge(target) {
		err = fmt.Errorf("%s has no edge to %q; the bead that waits comes first", b.ID, target)
	}
	return target, err
}

// Prefix returns what the project starts new ids with, before the hyphen.
func (p Project) Prefix(ctx context.Context) (string, error) {
	reply, err := p.API.GetProjectWithResponse(ctx, p.Name)
	if err != nil {
		return "", err
	}
	return reply.JSON200.Prefix, nil
}

// Comments returns all of a bead's comments, oldest first.
func (p Project) Comments(ctx context.Context, b client.Bead) ([]client.Comment, error) {
	if b.CommentCount == 0 {
		return nil, nil
	}
	return client.Collect(p.API.Comments(ctx, p.Name, b.ID, client.ListCommentsParams{Limit: new(client.MaxLimit)}), 0)
}

// Commands returns an inbox item's commands, and the one that dismisses it if it can be dismissed.
func Commands(item client.InboxItem) []string {
	dismiss := inbox.Command("inbox", "dismiss", item.ID)
	if !item.Dismissible || slices.Contains(item.Commands, dismiss) {
		return item.Commands
	}
	return append(slices.Clone(item.Commands), dismiss)
}

package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
)

// shownComments is how many of the latest comments come with a bead.
const shownComments = 5

type showArgs struct {
	ID     string `json:"id"`
	Field  string `json:"field,omitempty" jsonschema:"Read only this field, such as description or comments, in full"`
	Offset int    `json:"offset,omitempty" jsonschema:"With field: where to go on"`
}

type details struct {
	summary
	HoldReason         string      `json:"holdReason,omitempty"`
	Failure            string      `json:"failure,omitempty"`
	Attempts           int         `json:"attempts,omitempty"`
	Running            *running    `json:"running,omitempty"`
	Description        string      `json:"description,omitempty"`
	Design             string      `json:"design,omitempty"`
	AcceptanceCriteria string      `json:"acceptanceCriteria,omitempty"`
	Notes              string      `json:"notes,omitempty"`
	CloseReason        string      `json:"closeReason,omitempty"`
	Output             string      `json:"output,omitempty"`
	ExternalRef        string      `json:"externalRef,omitempty"`
	DueAt              time.Time   `json:"dueAt,omitzero"`
	CreatedBy          string      `json:"createdBy,omitempty"`
	UpdatedAt          time.Time   `json:"updatedAt,omitzero"`
	Dependencies       []neighbour `json:"dependencies,omitempty"`
	Dependents         []neighbour `json:"dependents,omitempty"`
	Comments           []comment   `json:"comments,omitempty"`
	Change             *change     `json:"change,omitempty"`
	Plan               *plan       `json:"plan,omitempty"`
	More               []string    `json:"more,omitempty"`
}

// running is the peer that is at a bead now.
type running struct {
	Peer    string           `json:"peer"`
	Kind    string           `json:"kind,omitempty"`
	Attempt int              `json:"attempt,omitempty"`
	Agent   string           `json:"agent"`
	State   client.PeerState `json:"state"`
	Since   time.Time        `json:"since"`
}

// neighbour is the bead at the other end of an edge. One that is absent or external has only an id.
type neighbour struct {
	ID     string `json:"id"`
	Edge   string `json:"edge,omitempty"`
	Title  string `json:"title,omitempty"`
	Status string `json:"status,omitempty"`
}

type comment struct {
	Author string    `json:"author,omitempty"`
	At     time.Time `json:"at"`
	Text   string    `json:"text"`
}

func commentOf(c client.Comment) comment {
	return comment{c.Author, c.CreatedAt.Truncate(time.Second), c.Text}
}

func detailsOf(b client.Bead) *details {
	d := &details{
		summary: summaryOf(b), Failure: b.Failure, Attempts: b.Attempts, Description: b.Description, Design: b.Design,
		AcceptanceCriteria: b.AcceptanceCriteria, Notes: b.Notes, CloseReason: b.CloseReason, Output: string(b.OutputJSON),
		ExternalRef: b.ExternalRef, DueAt: b.DueAt, CreatedBy: b.CreatedBy, UpdatedAt: b.UpdatedAt.Truncate(time.Second),
	}
	d.Title = b.Title
	if b.Hold != nil {
		d.HoldReason = b.Hold.Reason
	}
	return d
}

// texts returns the fields that may be long, by name.
func (d *details) texts() map[string]*string {
	return map[string]*string{
		"description": &d.Description, "design": &d.Design, "acceptanceCriteria": &d.AcceptanceCriteria, "notes": &d.Notes,
		"holdReason": &d.HoldReason, "failure": &d.Failure, "closeReason": &d.CloseReason, "output": &d.Output,
	}
}

// leftOut notes that a field is not whole.
func (d *details) leftOut(field, what string) {
	d.More = append(d.More, fmt.Sprintf("%s: call again with field %s", what, field))
}

func show(ctx context.Context, p tracker.Project, args showArgs) (any, error) {
	b, err := p.Find(ctx, args.ID)
	switch {
	case err != nil:
		return nil, err
	case args.Field != "":
		return showField(ctx, p, b, args)
	case args.Offset != 0:
		return nil, errors.New("offset needs field")
	}
	d := detailsOf(b)
	texts := d.texts()
	for _, field := range slices.Sorted(maps.Keys(texts)) {
		if text := texts[field]; len(*text) > maxText {
			*text = clip(*text, maxText)
			d.leftOut(field, "the whole text")
		}
	}
	if len(b.Labels) > defaultItems {
		d.leftOut("labels", "all labels")
	}
	for _, add := range []func(context.Context, tracker.Project, client.Bead) error{d.addRunning, d.addDependencies, d.addDependents, d.addComments, d.addChange, d.addPlan} {
		if err := add(ctx, p, b); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *details) addRunning(ctx context.Context, p tracker.Project, b client.Bead) error {
	if b.PeerID == "" {
		return nil
	}
	reply, err := p.API.GetPeerWithResponse(ctx, b.PeerID)
	if err != nil {
		return err
	}
	peer := reply.JSON200
	d.Running = &running{peer.ID, peer.Kind, peer.Attempt, peer.AgentID, peer.State, peer.ReservedAt.Truncate(time.Second)}
	return nil
}

func (d *details) addDependencies(ctx context.Context, p tracker.Project, b client.Bead) error {
	if len(b.Dependencies) == 0 {
		return nil
	}
	var ids []string
	for _, edge := range b.Dependencies[:min(len(b.Dependencies), defaultItems)] {
		ids = append(ids, edge.ID)
		d.Dependencies = append(d.Dependencies, neighbour{ID: edge.ID, Edge: edge.Type})
	}
	if rest := len(b.Dependencies) - len(ids); rest > 0 {
		d.leftOut("dependencies", fmt.Sprintf("%d more edges", rest))
	}
	for target, err := range p.API.Beads(ctx, p.Name, client.ListBeadsParams{ID: &ids}) {
		if err != nil {
			return err
		}
		if i := slices.Index(ids, target.ID); i >= 0 {
			d.Dependencies[i].Title, d.Dependencies[i].Status = clip(target.Title, maxTitle), target.Status
		}
	}
	return nil
}

func (d *details) addDependents(ctx context.Context, p tracker.Project, b client.Bead) error {
	params := client.ListBeadsParams{DependsOn: &b.ID, Limit: paging{}.pageSize()}
	holders, err := take(p.API.Beads(ctx, p.Name, params), paging{}, func(holder client.Bead) neighbour {
		n := neighbour{ID: holder.ID, Title: clip(holder.Title, maxTitle), Status: holder.Status}
		if i := slices.IndexFunc(holder.Dependencies, func(edge client.Dependency) bool { return edge.ID == b.ID }); i >= 0 {
			n.Edge = holder.Dependencies[i].Type
		}
		return n
	}, func() (int, error) { return countBeads(ctx, p, params) })
	d.Dependents = holders.Items
	if rest := holders.Total - len(holders.Items); rest > 0 {
		d.More = append(d.More, fmt.Sprintf("%d more dependents: call list with dependsOn %s and status all", rest, b.ID))
	}
	return err
}

func (d *details) addComments(ctx context.Context, p tracker.Project, b client.Bead) error {
	all, err := p.Comments(ctx, b)
	earlier, clipped := max(len(all)-shownComments, 0), false
	for _, c := range all[earlier:] {
		clipped = clipped || len(c.Text) > maxDetail
		c.Text = clip(c.Text, maxDetail)
		d.Comments = append(d.Comments, commentOf(c))
	}
	if earlier > 0 || clipped {
		d.leftOut("comments", fmt.Sprintf("all %d comments, whole", len(all)))
	}
	return err
}

func (d *details) addChange(ctx context.Context, p tracker.Project, b client.Bead) error {
	latest, err := p.LatestChange(ctx, b.ID)
	d.Change = changeOf(latest)
	return err
}

// showField returns a page of one field. A list is a text with a line of JSON for each item.
func showField(ctx context.Context, p tracker.Project, b client.Bead, args showArgs) (document, error) {
	fields := map[string]func() (string, error){
		"labels": func() (string, error) { return jsonLines(b.Labels, itself) },
		"dependencies": func() (string, error) {
			return jsonLines(b.Dependencies, func(edge client.Dependency) neighbour { return neighbour{ID: edge.ID, Edge: edge.Type} })
		},
		"comments": func() (string, error) {
			comments, err := p.Comments(ctx, b)
			if err != nil {
				return "", err
			}
			return jsonLines(comments, commentOf)
		},
		"plan":     func() (string, error) { return planLines(ctx, p, b) },
		"metadata": func() (string, error) { return string(b.Metadata), nil },
	}
	for name, text := range detailsOf(b).texts() {
		fields[name] = func() (string, error) { return *text, nil }
	}
	read, known := fields[args.Field]
	if !known {
		return document{}, fmt.Errorf("there is no field %q to read by itself; choose one of %s", args.Field, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
	}
	whole, err := read()
	if err != nil {
		return document{}, err
	}
	text, more, err := page(whole, args.Offset)
	return document{text: text, facts: struct {
		ID    string `json:"id"`
		Field string `json:"field"`
		Bytes int    `json:"bytes"`
		More  string `json:"more,omitempty"`
	}{b.ID, args.Field, len(whole), more}}, err
}

func jsonLines[In, Out any](items []In, brief func(In) Out) (string, error) {
	var lines strings.Builder
	for _, item := range items {
		line, err := compactJSON(brief(item))
		if err != nil {
			return "", err
		}
		lines.WriteString(line + "\n")
	}
	return lines.String(), nil
}

func itself[T any](value T) T { return value }

package mcpserver

import (
	"context"
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
)

// shownBeads is how many of a finding's beads come with it.
const shownBeads = 5

type auditArgs struct {
	ID   string `json:"id,omitempty" jsonschema:"Audit only this epic"`
	Kind string `json:"kind,omitempty" jsonschema:"List only the beads of the finding of this kind"`
	paging
}

type auditReply struct {
	Beads    int       `json:"beads"`
	Width    int       `json:"width"`
	Waves    int       `json:"waves"`
	Chain    []string  `json:"chain,omitempty"`
	Bound    string    `json:"bound,omitempty"`
	Findings []finding `json:"findings,omitempty"`
}

type finding struct {
	Kind            string `json:"kind"`
	NeverDispatched bool   `json:"neverDispatched,omitempty"`
	Detail          string `json:"detail"`
	Advice          string `json:"advice"`
	Beads           []note `json:"beads,omitempty"`
	More            string `json:"more,omitempty"`
}

// note is a bead, and what is to be said of it.
type note struct {
	ID     string `json:"id"`
	Title  string `json:"title,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func noteOf(n client.BeadNote) note {
	return note{n.ID, clip(n.Title, maxTitle), clip(n.Reason, maxDetail)}
}

func audit(ctx context.Context, p tracker.Project, args auditArgs) (any, error) {
	if err := p.Resolve(ctx, &args.ID); err != nil {
		return nil, err
	}
	reply, err := p.API.GetAuditWithResponse(ctx, p.Name, &client.GetAuditParams{Epic: nilIfZero(args.ID)})
	if err != nil {
		return nil, err
	}
	report := reply.JSON200
	if args.Kind != "" {
		i := slices.IndexFunc(report.Findings, func(f client.AuditFinding) bool { return f.Kind == args.Kind })
		if i < 0 {
			return nil, fmt.Errorf("the audit has no finding of the kind %q", args.Kind)
		}
		return takeOf(report.Findings[i].Beads, args.paging, noteOf)
	}
	short := auditReply{Beads: report.Beads, Width: report.Shape.Width, Waves: len(report.Shape.Waves), Bound: report.Shape.Bound}
	for _, step := range report.Shape.Chain {
		short.Chain = append(short.Chain, step.ID)
	}
	short.Chain = few(short.Chain)
	for _, f := range report.Findings {
		beads, err := takeOf(f.Beads, paging{Limit: shownBeads}, noteOf)
		if err != nil {
			return nil, err
		}
		if beads.More != "" {
			beads.More += " and kind " + f.Kind
		}
		short.Findings = append(short.Findings, finding{f.Kind, f.Never, f.Detail, f.Advice, beads.Items, beads.More})
	}
	return short, nil
}

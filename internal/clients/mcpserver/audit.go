package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	rules "github.com/heddle-run/heddle/internal/rules/audit"
	"github.com/heddle-run/heddle/internal/support/ptr"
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

// neverDispatched says why no worker will get a bead that was just stored, and what to do; or "".
func neverDispatched(ctx context.Context, p tracker.Project, id string) string {
	reply, err := p.API.GetAuditWithResponse(ctx, p.Name, &client.GetAuditParams{Epic: &id})
	if err != nil { // The bead is stored, so the call must not seem to have failed.
		return ""
	}
	var faults []string
	for _, f := range reply.JSON200.Findings {
		i := slices.IndexFunc(f.Beads, func(n client.BeadNote) bool { return n.ID == id })
		if i >= 0 && f.Never && f.Kind != string(rules.EmptyEpic) { // A new epic's children come after it.
			faults = append(faults, fmt.Sprintf("No worker will get it, since it %s. %s", f.Beads[i].Reason, f.Advice))
		}
	}
	return clip(strings.Join(faults, " "), maxDetail)
}

func audit(ctx context.Context, p tracker.Project, args auditArgs) (any, error) {
	if err := p.Resolve(ctx, &args.ID); err != nil {
		return nil, err
	}
	reply, err := p.API.GetAuditWithResponse(ctx, p.Name, &client.GetAuditParams{Epic: ptr.NilIfZero(args.ID)})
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

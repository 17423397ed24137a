package stackcmd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/filecmd"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

// confirmFresh refuses, unless --yes is given, to delete what only the controller
// has. Outside the local stack the history may be a team's, so it always asks.
func (p *projectRun) confirmFresh(ctx context.Context, plan client.Plan) error {
	if err := p.readUnlanded(ctx); err != nil || !p.options.fresh || !p.exists || p.options.yes {
		return err
	}
	dryRunResult, err := p.dryRunPlan(ctx, plan)
	dryRunResult = p.unlanded.AddTo(dryRunResult)
	if err != nil || dryRunResult.LostCount == 0 && p.conn.stack != nil {
		return err
	}
	reply, err := p.api.GetProgressWithResponse(ctx, p.name, nil)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("--fresh would delete project %s from this controller: %s (%d done, %d running), with their comments, attempts and logs",
		p.name, console.Count(reply.JSON200.Total, "bead"), reply.JSON200.Done, reply.JSON200.Running)
	if dryRunResult.LostCount == 0 {
		return fmt.Errorf("%s; add --yes to do so", what)
	}
	return fmt.Errorf("%s\nThe folder lacks these, so they would be lost:%s%s\nAdd --yes to do so; `heddle export --project %s -o FILE` saves the beads first",
		what, filecmd.ListLost(dryRunResult), p.unlanded.RefsNote(), p.name)
}

// readUnlanded notes the workers' work that --fresh would lose, while the project is still there to ask.
func (p *projectRun) readUnlanded(ctx context.Context) (err error) {
	if p.options.fresh && p.exists {
		p.unlanded, err = filecmd.ReadUnlanded(ctx, p.api, p.name)
	}
	return err
}

// printLost names what --fresh deletes for good, or would.
func (p *projectRun) printLost(result client.PlanResult) {
	switch {
	case result.LostCount == 0:
	case p.options.dryRun:
		p.con.Printf("--fresh would delete these, which the folder lacks, and so needs --yes:%s%s\n", filecmd.ListLost(result), p.unlanded.RefsNote())
	case p.conn.showsProgress():
		p.con.Printf("Deleted these, which the folder lacked:%s%s\n", filecmd.ListLost(result), p.unlanded.RefsNote())
	}
}

// clear removes the peers that keep a project from being deleted. The pause
// keeps new ones away, and goes with the project or lapses.
func (p *projectRun) clear(ctx context.Context, plan client.Plan) error {
	p.con.Notef("Stopping the workers of project %s, to start it over\n", p.name)
	pause := client.PauseRequest{Reason: "`heddle run --fresh` is starting it over", Until: time.Now().Add(stopTimeout)}
	if _, err := p.api.PauseProjectWithResponse(ctx, p.name, pause); err != nil {
		return err
	}
	if _, err := p.api.ReleaseDispatchWithResponse(ctx, p.name, &client.ReleaseDispatchParams{StopPeers: new(true)}); err != nil {
		return err
	}
	if err := p.stopPlanners(ctx, pause.Reason); err != nil {
		return err
	}
	if err := p.conn.startAgents(ctx); err != nil {
		return err
	}
	if err := p.conn.awaitRemoval(ctx, client.ListPeersParams{Project: &p.name}); err != nil {
		return err
	}
	// A worker may have filed a bead, or left work, before it stopped.
	err := p.confirmFresh(ctx, plan)
	if err != nil && !p.wasPaused {
		_, resumeErr := p.api.ResumeProjectWithResponse(ctx, p.name)
		err = errors.Join(err, resumeErr)
	}
	return err
}

// stopPlanners rejects the plans that are being made, since a pause does not hold their planners.
func (p *projectRun) stopPlanners(ctx context.Context, reason string) error {
	plans, err := client.Collect(p.api.Beads(ctx, p.name, client.ListBeadsParams{Type: new(string(bead.PlanType)), Status: &[]string{string(bead.Open)}}), 0)
	for i := 0; i < len(plans) && err == nil; i++ {
		_, err = p.api.RejectBeadWithResponse(ctx, p.name, plans[i].ID, client.Rejection{Reason: reason})
	}
	return err
}

package stackcmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/rules/planning"
)

const (
	plannerPollInterval = 250 * time.Millisecond
	// tellAfter is how long a planner waits before the user is told for what.
	tellAfter = 2 * time.Second
)

// plannerWatch follows a plan until its planner has answered.
type plannerWatch struct {
	conn         *connection
	project      string
	plan         *client.PlanProposal
	told         string // the last line of progress
	waitingSince time.Time
}

// awaitPlanner returns the plan once it is stored. One that comes to nothing is withdrawn, so that it is neither in the inbox nor started later.
func (p *projectRun) awaitPlanner(ctx context.Context, plan *client.PlanProposal) (*client.PlanProposal, error) {
	w := &plannerWatch{conn: p.conn, project: p.name, plan: plan}
	err := p.conn.startAgents(ctx)
	if err == nil {
		err = w.wait(ctx)
	}
	someoneElseWaits, interrupted := plan.Repeated && !p.conn.ownsStack(), ctx.Err() != nil
	if client.Transient(err) && !interrupted {
		return nil, fmt.Errorf("%w; the plan %s goes on when the controller is back, and the same command then shows it", err, plan.ID)
	}
	if err == nil || someoneElseWaits && interrupted {
		return w.plan, err
	}
	reason := err.Error()
	if interrupted {
		reason = "interrupted"
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pollTimeout)
	defer cancel()
	if last, readErr := p.api.GetPlanWithResponse(ctx, p.name, plan.ID); readErr == nil && last.JSON200.State == string(planning.AwaitingApproval) {
		p.con.Notef("Its planner had just answered, and `%s` has the plan.\n", inbox.Command("show", plan.ID))
		return nil, err
	}
	_, withdrawErr := p.api.RejectBeadWithResponse(ctx, p.name, plan.ID, client.Rejection{Reason: reason})
	if withdrawErr == nil && interrupted {
		p.con.Notef("The planner is stopped, and no bead was stored or changed.\n")
	}
	return nil, errors.Join(err, withdrawErr)
}

func (w *plannerWatch) wait(ctx context.Context) error {
	for answered := time.Now(); ; {
		over, err := w.poll(ctx)
		switch {
		case client.Transient(err) && time.Since(answered) < w.conn.outageTimeout():
			w.tell(unreachableObstacle.Detail)
		case err != nil || over:
			return err
		default:
			answered = time.Now()
		}
		if err := sleep(ctx, plannerPollInterval); err != nil {
			return err
		}
	}
}

func (w *plannerWatch) poll(ctx context.Context) (over bool, err error) {
	reply, err := w.conn.api.GetPlanWithResponse(ctx, w.project, w.plan.ID)
	if err != nil {
		return false, err
	}
	plan := reply.JSON200
	w.plan = plan
	switch planning.State(plan.State) {
	case planning.Planning:
	case planning.Failed:
		return true, fmt.Errorf("the planner failed, and no bead was stored or changed: %s. `%s` has its output", plan.Failure, inbox.Command("logs", plan.ID))
	case planning.Rejected:
		return true, fmt.Errorf("the plan %s was rejected: %s", plan.ID, plan.Reason)
	default:
		return true, nil
	}
	if plan.PeerID == "" {
		return false, w.checkObstacles(ctx)
	}
	w.waitingSince = time.Time{}
	switch {
	case plan.Failure != "":
		w.tell(fmt.Sprintf("attempt %d, since %s", plan.Attempt, plan.Failure))
	case plan.Attempt > 1:
		w.tell(fmt.Sprintf("attempt %d, since the last was stopped or asked to be tried later", plan.Attempt))
	default:
		w.tell(fmt.Sprintf("at work on %s; `%s` follows it", plan.ID, inbox.Command("logs", "-f", plan.ID)))
	}
	return false, nil
}

// checkObstacles says what the planner waits for, and gives up on it as a run would.
func (w *plannerWatch) checkObstacles(ctx context.Context) error {
	reply, err := w.conn.api.ExplainBeadWithResponse(ctx, w.project, w.plan.ID)
	if err != nil {
		return err
	}
	obstacles := reply.JSON200.Obstacles
	if w.waitingSince.IsZero() || len(obstacles) == 0 {
		w.waitingSince = time.Now()
	}
	var details []string
	for i, o := range obstacles {
		details = append(details, o.Detail)
		if o.Code == obstacle.RepositoryUnreachable {
			obstacles[i].Code = neverReached
		}
	}
	waited := time.Since(w.waitingSince)
	lasting := slices.DeleteFunc(obstacles, passesByItself)
	if len(lasting) > 0 && waited > tellAfter && shouldGiveUp(lasting, waited, w.conn.fixedFleet()) {
		return fmt.Errorf("the planner cannot start: %s", strings.Join(details, "; "))
	}
	if waited > tellAfter {
		w.tell("waiting: " + strings.Join(details, "; "))
	}
	return nil
}

func passesByItself(o client.Obstacle) bool {
	return slices.Contains([]string{obstacle.RetryWait, obstacle.Running, obstacle.Settling, obstacle.PeerLeaving, obstacle.AgentsFull, obstacle.BehindRuns, obstacle.RateLimited}, o.Code)
}

func (w *plannerWatch) tell(progress string) {
	if progress != w.told {
		w.told = progress
		w.conn.heading("Planner", console.Line(progress))
	}
}

package settle

import (
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/ratelimit"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
)

// noteRateLimits weighs the endings against their workers' rate limits, and holds a worker that has met one.
func noteRateLimits(e *graph.Edit, attempts []*ended) {
	p := e.Project
	for _, a := range attempts {
		a.ending.Probe = p.RateLimits[a.Worker].IsProbe(a.ReservedAt, e.Now)
		var held bool
		p.RateLimits, held = p.RateLimits.After(a.Worker, a.rateLimitEnd(), e.Now)
		if held {
			limit := p.RateLimits[a.Worker]
			e.NoteEvent(events.Event{Kind: "worker.held", Detail: limit.DescribeHold(a.Worker), Facts: &event.Facts{Worker: a.Worker, RetryAt: limit.Until}})
		}
	}
}

func (a *ended) rateLimitEnd() ratelimit.End {
	end := ratelimit.End{BeadID: a.BeadID, Began: a.ReservedAt, Cause: a.Error, RetryAt: a.ending.RetryAt}
	switch {
	case a.Kind.Rules().Exempt || a.ending.LoginOrBudget():
	case a.Outcome == peer.Succeeded:
		end.Signal = ratelimit.Succeeded
	case a.ending.RateLimited():
		end.Signal, end.RetryAt = ratelimit.Limited, a.CoderReport.RetryAt
	case a.Outcome == peer.Postponed:
		end.Signal, end.Cause = ratelimit.Postponed, "exit 75, as at a rate limit"
	case a.ending.Outage():
		end.Signal = ratelimit.Postponed
	}
	return end
}

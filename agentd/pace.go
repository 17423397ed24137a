package agentd

import (
	"cmp"
	"slices"
	"time"
)

const (
	// The bounds of a report's output and results. In base64 the larger is under 6 MiB.
	leastBudget = 32 << 10
	mostBudget  = 4 << 20
	// endTail is how much of its last output an end always carries.
	endTail = 8 << 10
	// answerWithin is a replica's time for a try, beyond any hold. With a hold of
	// 3 s, a frozen replica then costs half of the 10 s that keep an agent online.
	answerWithin = 2 * time.Second
)

// pace fits reports to the link, so that output never starves ends or heartbeats. It is pure.
type pace struct {
	// budget is the bytes of output and results that a report may carry.
	budget int64
	// failures counts the tries that failed in a row.
	failures int
	// stretch is the extra time for a report with one result that exceeds the budget, and cannot be split.
	stretch time.Duration
}

func newPace() pace { return pace{budget: mostBudget / 2} }

// deadline grows with failures, so that a controller that is merely slow is heard in the end.
func (p pace) deadline(size int64) time.Duration {
	deadline := answerWithin + time.Duration(min(max(p.failures-1, 0), 4))*time.Second
	if size > p.budget {
		deadline += p.stretch
	}
	return deadline
}

func (p pace) failed(size int64) pace {
	if size > p.budget {
		p.stretch = min(2*p.stretch+answerWithin, 2*time.Minute)
	} else if size > 0 {
		p.budget = max(size/4, leastBudget)
	}
	p.failures++
	return p
}

func (p pace) succeeded(size int64, took time.Duration) pace {
	switch p.failures = 0; {
	case size < p.budget/2:
	case took < answerWithin/4:
		p.budget, p.stretch = min(2*p.budget, mostBudget), 0
	case took > answerWithin/2:
		p.budget = max(p.budget/2, leastBudget)
	}
	return p
}

// load is the bytes that one peer has to send.
type load struct {
	from, end int64 // the positions of its unsent output
	result    int64
	ended     bool
	overdue   bool // its end has waited long enough for its output
}

// parcel is a peer's part of one report.
type parcel struct {
	from, size int64
	// final means that it carries the peer's end and result, after which no output can follow.
	final bool
}

// share divides the budget. First come the ends, each with its result and tail; then
// the rest of their output; then running peers' output, in equal parts.
func (p pace) share(loads []load) []parcel {
	parcels, left := make([]parcel, len(loads)), p.budget
	var running []int
	for i, l := range loads {
		parcels[i].from = l.from
		tail := min(l.end-l.from, endTail)
		// One result may exceed the budget, but not straight after a failure: a heartbeat must get through between.
		switch need := l.result + tail; {
		case !l.ended:
			running = append(running, i)
		case need <= max(left, 0) || (left == p.budget && p.failures == 0):
			parcels[i].size, parcels[i].final = tail, true
			left -= need
		}
	}
	left = max(left, 0)
	for i, l := range loads {
		part := &parcels[i]
		if !part.final {
			continue
		}
		more := min(l.end-l.from-part.size, left)
		part.size, left = part.size+more, left-more
		if part.final = l.overdue || part.size == l.end-l.from; part.final {
			part.from = l.end - part.size
		}
	}
	// The quietest go first, and leave what they do not need to the others.
	slices.SortFunc(running, func(a, b int) int { return cmp.Compare(loads[a].end-loads[a].from, loads[b].end-loads[b].from) })
	for n, i := range running {
		parcels[i].size = min(loads[i].end-loads[i].from, left/int64(len(running)-n))
		left -= parcels[i].size
	}
	return parcels
}

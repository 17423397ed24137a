package agentd

import (
	"cmp"
	"slices"
	"time"
)

const (
	// These bound the bytes of output and results in one report. In base64 the maximum is under 6 MiB.
	minBudget = 32 << 10
	maxBudget = 4 << 20
	// endTail is how many of its last bytes of output always accompany a peer's end.
	endTail = 8 << 10
	// baseSyncTimeout is how long a replica has to answer a sync, on top of any long poll. With a poll of 3 s, a frozen
	// replica then costs half of the 10 s after which an agent is offline.
	baseSyncTimeout = 2 * time.Second
)

// flowControl adapts the size and time-out of reports to the connection, so that output never starves ends or
// heartbeats. Its methods are pure.
type flowControl struct {
	// budget is the bytes of output and results that a report may carry.
	budget int64
	// failures counts the tries that failed in a row.
	failures int
	// extraTime extends the time-out of a report whose one result exceeds the budget, since a result cannot be split.
	extraTime time.Duration
}

func newFlowControl() flowControl { return flowControl{budget: maxBudget / 2} }

// timeout returns the time-out for a report of this size. It grows with failures, so that a sync with a controller that
// is merely slow succeeds in the end.
func (f flowControl) timeout(size int64) time.Duration {
	timeout := baseSyncTimeout + time.Duration(min(max(f.failures-1, 0), 4))*time.Second
	if size > f.budget {
		timeout += f.extraTime
	}
	return timeout
}

func (f flowControl) failed(size int64) flowControl {
	if size > f.budget {
		f.extraTime = min(2*f.extraTime+baseSyncTimeout, 2*time.Minute)
	} else if size > 0 {
		f.budget = max(size/4, minBudget)
	}
	f.failures++
	return f
}

func (f flowControl) succeeded(size int64, took time.Duration) flowControl {
	f.failures = 0
	switch {
	case size < f.budget/2:
	case took < baseSyncTimeout/4:
		f.budget, f.extraTime = min(2*f.budget, maxBudget), 0
	case took > baseSyncTimeout/2:
		f.budget = max(f.budget/2, minBudget)
	}
	return f
}

// backlog is the output and result that one peer has yet to send.
type backlog struct {
	from, end int64 // the positions of its unsent output
	result    int64
	ended     bool
	overdue   bool // its end has waited long enough for its output
}

// chunk is the part of a peer's backlog that goes into one report.
type chunk struct {
	from, size int64
	// final means that the report carries the peer's end and result, after which no output can follow.
	final bool
}

// allocate divides the budget among the backlogs. Ended peers come first, each with its result and the tail of its
// output. The rest of their output comes next, and running peers share what is left equally.
func (f flowControl) allocate(backlogs []backlog) []chunk {
	chunks, left := make([]chunk, len(backlogs)), f.budget
	var running []int
	for i, b := range backlogs {
		chunks[i].from = b.from
		tail := min(b.end-b.from, endTail)
		// One result may exceed the budget, but not straight after a failure: a heartbeat must get through between.
		switch need := b.result + tail; {
		case !b.ended:
			running = append(running, i)
		case need <= max(left, 0) || (left == f.budget && f.failures == 0):
			chunks[i].size, chunks[i].final = tail, true
			left -= need
		}
	}
	left = max(left, 0)
	for i, b := range backlogs {
		part := &chunks[i]
		if !part.final {
			continue
		}
		more := min(b.end-b.from-part.size, left)
		part.size += more
		left -= more
		part.final = b.overdue || part.size == b.end-b.from
		if part.final {
			part.from = b.end - part.size
		}
	}
	// The smallest backlogs go first, so that the others get the share that they do not need.
	slices.SortFunc(running, func(a, b int) int {
		return cmp.Compare(backlogs[a].end-backlogs[a].from, backlogs[b].end-backlogs[b].from)
	})
	for n, i := range running {
		chunks[i].size = min(backlogs[i].end-backlogs[i].from, left/int64(len(running)-n))
		left -= chunks[i].size
	}
	return chunks
}

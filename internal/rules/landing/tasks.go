package landing

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// fetchEvery is how often the remote is looked at while the project dispatches, and idleFetchEvery while it does not.
	fetchEvery, idleFetchEvery = 20 * time.Second, 5 * time.Minute
	// watchEvery is how often the queue looks whether a host that it waits for has come or gone.
	watchEvery = 2 * time.Second
	// pruneRetry is how long refs are left alone after the remote would not delete them.
	pruneRetry = time.Hour
	// refsPerTask bounds the changes that one task publishes or prunes, and ordersKept the commits that one asks about.
	refsPerTask, ordersKept = 100, 500
)

// Task is git work that a host has been given. What it is to do is decided when the host starts it.
type Task struct {
	ID      int64 // 0 until it is stored
	AgentID string
	Kind    TaskKind
	Started bool
	// Writes is true if it was told to push or to build.
	Writes bool
}

// TaskKind says what a task is for.
type TaskKind string

// The kinds of task.
const (
	// LandTask looks at the branch, pushes and builds. A project has one at a time.
	LandTask TaskKind = "land"
	// ProbeTask publishes what only its host has, and finds out whether that host can use the remote.
	ProbeTask TaskKind = "probe"
	// PruneTask deletes refs.
	PruneTask TaskKind = "prune"
)

// Hosts are the agents whose git may be used for the repository, by id.
type Hosts map[string]Host

// Host is such an agent.
type Host struct{ Online, Enabled, Lost bool }

// IsLost reports whether nobody should wait for the agent any longer.
func (h Hosts) IsLost(agentID string) bool {
	host, known := h[agentID]
	return !known || host.Lost
}

// Task returns the agent's task with that id, or nil.
func (q *Queue) Task(agentID string, id int64) *Task {
	if i := slices.IndexFunc(q.Tasks, func(t *Task) bool { return t.ID == id && t.AgentID == agentID }); i >= 0 {
		return q.Tasks[i]
	}
	return nil
}

// hasTask reports whether the agent has a task of the kind, or for "", whether any has.
func (q *Queue) hasTask(kind TaskKind, agentID string) bool {
	return slices.ContainsFunc(q.Tasks, func(t *Task) bool { return t.Kind == kind && (agentID == "" || t.AgentID == agentID) })
}

func (c chain) wantsWrites() bool { return c.landable+len(c.toBuild) > 0 }

// assignTasks takes tasks from hosts that have gone, gives out those that are due, and says when to look again.
func (q *Queue) assignTasks(c chain) {
	b := q.Branch
	q.Tasks = slices.DeleteFunc(q.Tasks, func(t *Task) bool {
		gone := !q.Hosts[t.AgentID].Online
		if gone && t.Kind == LandTask { // It may have pushed, which only the remote can tell.
			b.FetchAt = q.Now
		}
		return gone
	})
	maps.DeleteFunc(b.Unreachable, func(agentID string, _ Trouble) bool { return q.Hosts.IsLost(agentID) })
	if !c.wantsWrites() {
		b.Refusal, b.RefusedTo = Trouble{}, nil
	}
	q.assignProbes()
	writes := c.wantsWrites() && !b.Refusal.RetryAt.After(q.Now)
	lander := q.lander()
	switch {
	case lander == "" || q.hasTask(LandTask, ""):
	case writes || !b.FetchAt.After(q.Now):
		q.Tasks = append(q.Tasks, &Task{AgentID: lander, Kind: LandTask})
	case len(q.at(Expired)) > 0 && !b.PruneAt.After(q.Now) && !q.hasTask(PruneTask, ""):
		q.Tasks = append(q.Tasks, &Task{AgentID: lander, Kind: PruneTask})
	}
	waiting := c.wantsWrites() || slices.ContainsFunc(q.Changes, func(c *Change) bool { return c.State == Saving && c.undecided() })
	if waiting && lander == "" && !slices.ContainsFunc(b.UnreachableFrom(), func(agentID string) bool { return q.Hosts[agentID].Online }) {
		b.NoHostSince = cmp.Or(b.NoHostSince, q.Now)
	} else {
		b.NoHostSince = time.Time{}
	}
	b.DueAt = q.nextDue(lander)
}

func (q *Queue) assignProbes() {
	agents := q.Branch.UnreachableFrom()
	for _, c := range q.at(OnHost, OnLostHost) {
		agents = append(agents, c.AgentID)
	}
	for _, agentID := range agents {
		if q.Hosts[agentID].Online && !q.Branch.Unreachable[agentID].RetryAt.After(q.Now) && !q.hasTask(ProbeTask, agentID) {
			q.Tasks = append(q.Tasks, &Task{AgentID: agentID, Kind: ProbeTask})
		}
	}
}

func (q *Queue) at(locations ...Location) []*Change {
	return slices.DeleteFunc(slices.Clone(q.Changes), func(c *Change) bool { return !slices.Contains(locations, c.Location) })
}

// landers lists the hosts that could do the queue's git work now.
func (q *Queue) landers() (able []string) {
	for _, agentID := range slices.Sorted(maps.Keys(q.Hosts)) {
		if host := q.Hosts[agentID]; host.Online && host.Enabled && q.Branch.Unreachable[agentID].Count == 0 {
			able = append(able, agentID)
		}
	}
	return able
}

// lander chooses one of them, or "". It keeps to the last one, unless the remote has refused that one's push.
func (q *Queue) lander() string {
	able := q.landers()
	if untried := q.untriedLanders(); len(untried) > 0 {
		able = untried
	}
	if slices.Contains(able, q.Branch.Lander) {
		return q.Branch.Lander
	}
	return cmp.Or(able...)
}

func (q *Queue) untriedLanders() []string {
	return slices.DeleteFunc(q.landers(), func(agentID string) bool { return slices.Contains(q.Branch.RefusedTo, agentID) })
}

// nextDue is the first instant after now at which the clock matters. One that is stored already is kept if it is sooner, so that most calls change nothing.
func (q *Queue) nextDue(lander string) time.Time {
	b := q.Branch
	times := []time.Time{b.DueAt, b.FetchAt, b.PruneAt, b.Red.RetryAt, b.Refusal.RetryAt, q.Now.Add(idleFetchEvery)}
	for _, trouble := range b.Unreachable {
		times = append(times, trouble.RetryAt)
	}
	busy := q.Dispatching || slices.ContainsFunc(q.Changes, func(c *Change) bool { return c.State.InQueue() || c.State == Saving })
	if len(q.Tasks)+len(q.at(OnHost)) > 0 || busy && (lander == "" || len(b.Unreachable) > 0) {
		times = append(times, q.Now.Add(watchEvery))
	}
	return slices.MinFunc(slices.DeleteFunc(times, func(t time.Time) bool { return !t.After(q.Now) }), time.Time.Compare)
}

// Start says what a task is to do, by how the queue stands now. What it may push is recorded first, so that no landing goes unnoticed.
func (q *Queue) Start(t *Task) Instructions {
	t.Started = true
	in := Instructions{Remote: q.Branch.Remote()}
	switch t.Kind {
	case LandTask:
		q.instructLander(t, &in)
	case ProbeTask:
		for _, c := range q.at(OnHost, OnLostHost) {
			if c.AgentID == t.AgentID && len(in.Publish) < refsPerTask {
				in.Publish = append(in.Publish, Unpublished{URL: c.URL, Commit: c.Work.Commit, Ref: c.Work.Ref})
			}
		}
	case PruneTask:
		expired := q.at(Expired)
		for _, c := range expired[:min(len(expired), refsPerTask)] {
			in.Delete = append(in.Delete, WorkRef(c.Name), c.testRef())
		}
	}
	return in
}

func (q *Queue) instructLander(t *Task, in *Instructions) {
	b := q.Branch
	var c chain
	if !b.Refusal.RetryAt.After(q.Now) {
		c = q.speculate()
	}
	t.Writes, in.FastForward = c.wantsWrites(), true
	b.LandTaskStartedAt, b.FetchAt = q.Now, q.Now.Add(idleFetchEvery)
	if q.Dispatching {
		b.FetchAt = q.Now.Add(fetchEvery)
	}
	for _, change := range c.commits[:c.landable] {
		in.Advance = &Advance{From: b.Seen.Tip, To: Commit{Commit: change.Build.Commit, Ref: change.testRef()}}
		if order := (Order{change.ID, change.Build.Commit}); !slices.Contains(b.Orders, order) {
			b.Orders = append(b.Orders[max(0, len(b.Orders)+1-ordersKept):], order)
		}
	}
	for _, order := range b.Orders {
		in.Ask = append(in.Ask, order.Commit)
	}
	if b.LastLanded != "" {
		in.LastLanded, in.Ask = b.LastLanded, append(in.Ask, b.LastLanded)
	}
	for _, change := range c.toBuild {
		in.Builds = append(in.Builds, BuildRequest{Change: change.ID, Work: change.Work, Message: change.message(), Ref: change.testRef()})
	}
	if len(c.commits) > 0 && len(c.toBuild) > 0 {
		last := c.commits[len(c.commits)-1]
		in.Onto = &Commit{Commit: last.Build.Commit, Ref: last.testRef()}
	}
}

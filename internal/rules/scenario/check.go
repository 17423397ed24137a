package scenario

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/yamldoc"
)

// actionFields lists the fields that each action accepts, besides action and name.
var actionFields = map[Action][]string{
	Join: {
		"group", "count", "repeat", "parallel", "parallelism", "interval", "lifetime",
		"await", "job", "onError", "placement", "agentId", "agentLabels", "peer",
	},
	WaitReady: {"group", "ratio", "timeout"},
	WaitExit:  {"group", "timeout"},
	Leave:     {"group", "count", "kill"},
	Wait:      {"duration"},
	WaitJobs:  {"jobs"},
	StopAll:   {},
}

const actionList = "join, wait-ready, wait-exit, leave, wait, wait-jobs or stop-all"

// checker adds a scenario's mistakes to those of its decoding. A value that could not be read is assumed to be
// right, so that one mistake is not reported again through its consequences.
type checker struct {
	scenario *Scenario
	mistakes *yamldoc.Mistakes
}

func (c checker) check() {
	phases := c.scenario.Phases
	c.mistakes.Add(checkTitle(c.scenario.Name), "name")
	switch {
	case len(phases) == 0:
		c.mistakes.Add(problem.Invalidf("a scenario needs at least one phase"), "phases")
	case len(phases) > MaxPhases:
		c.mistakes.Add(problem.Invalidf("there are %d, and the limit is %d", len(phases), MaxPhases), "phases")
		return
	}
	peers := 0
	for i := range phases {
		p := phaseChecker{scenario: c.scenario, mistakes: c.mistakes, index: i, phase: &phases[i]}
		p.check()
		if peers > MaxPeers || !inRange(p.phase.Count) || !inRange(p.phase.Repeat) {
			continue
		}
		peers += p.phase.planned()
		if peers > MaxPeers {
			p.refusef("count", "this brings the scenario to %d peers, and the limit is %d", peers, MaxPeers)
		}
	}
}

func checkTitle(name string) error {
	if utf8.RuneCountInString(name) > MaxNameLength {
		return problem.Invalidf("is longer than the limit of %d characters", MaxNameLength)
	}
	return nil
}

func inRange(n *int) bool { return n == nil || *n >= 1 && *n <= MaxPeers }

// phaseChecker checks one phase. Only the first mistake in each of its fields is kept.
type phaseChecker struct {
	scenario *Scenario
	mistakes *yamldoc.Mistakes
	index    int
	phase    *Phase
}

// add notes mistakes in a field of the phase, or with no field in the phase as a whole.
func (c phaseChecker) add(err error, field ...any) {
	c.mistakes.Add(problem.Under(err, field...), "phases", c.index)
}

func (c phaseChecker) refusef(field, format string, args ...any) {
	c.add(problem.Invalidf(format, args...), field)
}

func (c phaseChecker) unread(phase int, field ...any) bool {
	return c.mistakes.Unread(append([]any{"phases", phase}, field...)...)
}

func (c phaseChecker) check() {
	c.checkFields()
	c.checkValues()
	switch p := c.phase; p.Action {
	case Join:
		c.checkJoin()
		c.checkJob()
		c.checkPeer()
	case WaitReady, WaitExit, Leave:
		c.checkJoined()
	case Wait:
		if p.Duration == nil {
			c.add(problem.Invalidf("a wait needs a duration"))
		}
	case WaitJobs:
		c.checkAwaitedJobs()
	case StopAll:
	default:
		c.checkPeer()
	}
}

// checkFields refuses a field of another action, which would otherwise be silently ignored.
func (c phaseChecker) checkFields() {
	p := c.phase
	fields, known := actionFields[p.Action]
	switch {
	case p.Action == "" && !c.unread(c.index, "action"):
		c.add(problem.Invalidf("a phase needs an action: %s", actionList))
		return
	case !known:
		c.refusef("action", "%.100q is not an action: use %s", p.Action, actionList)
		return
	}
	var given map[string]json.RawMessage
	text, _ := json.Marshal(p) // it was decoded, so it encodes
	c.add(json.Unmarshal(text, &given))
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if key != "action" && key != "name" && !slices.Contains(fields, key) {
			c.refusef(key, "a %s does not take this; it takes %s", p.Action, cmp.Or(strings.Join(fields, ", "), "nothing"))
		}
	}
}

func (c phaseChecker) checkValues() {
	p := c.phase
	c.add(checkTitle(p.Name), "name")
	c.add(problem.CheckName("group", p.group()), "group")
	number := func(key string, n *int) {
		if !inRange(n) {
			c.refusef(key, "%d is not between 1 and %d", *n, MaxPeers)
		}
	}
	number("count", p.Count)
	number("repeat", p.Repeat)
	number("parallelism", p.Parallelism)
	if p.Ratio != nil && (*p.Ratio <= 0 || *p.Ratio > 1) {
		c.refusef("ratio", "%v is not a share above 0 and up to 1, such as 0.9", *p.Ratio)
	}
	if p.Timeout != nil && *p.Timeout == 0 {
		c.refusef("timeout", "must be longer than 0s")
	}
}

func (c phaseChecker) checkJoin() {
	p := c.phase
	if p.Peer == nil {
		c.add(problem.Invalidf("a join needs a peer, with an image or a command"))
	}
	if p.Parallelism != nil && p.Parallel == nil {
		c.refusef("parallelism", "has no effect without parallel: true")
	}
	if p.Lifetime != nil && *p.Lifetime == (Span{}) {
		c.refusef("lifetime", "must be longer than 0s; leave it out for peers that stay")
	}
	if p.OnError != "" && p.OnError != Fail && p.OnError != Continue {
		c.refusef("onError", "%.100q is not a choice: use fail or continue", p.OnError)
	}
	c.add(p.Placement.Check(), "placement")
}

func (c phaseChecker) checkPeer() {
	p := c.phase
	if p.Peer == nil {
		return
	}
	w := c.withStandIns(*p.Peer)
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	if w.Coder != "" {
		c.add(problem.Invalidf("a coder needs a bead to write its task from, and a scenario has none: give the peer a command"), "peer", "coder")
	}
	if w.RetryWorker != "" {
		c.add(problem.Invalidf("only a project's worker can have this"), "peer", "retryWorker")
	}
	if w.IsRedacted() {
		c.refusef("peer", "a value in its env or files is %s, as it is shown to all but an admin: put the real one back", peer.Hidden)
	}
	c.add(w.Check(false), "peer")
	if differ(p.AgentID, w.AgentID) {
		c.add(problem.Invalidf("differs from the agentId of the join; give only one"), "peer", "agentId")
	}
	if differ(string(p.Placement), string(w.Placement)) && p.Placement.Check() == nil {
		c.add(problem.Invalidf("differs from the placement of the join; give only one"), "peer", "placement")
	}
}

// withStandIns fills the fields of a peer that could not be read, and that the checks of its other fields depend on.
func (c phaseChecker) withStandIns(w peer.Worker) peer.Worker {
	const standIn = "unread"
	unread := func(field ...any) bool { return c.unread(c.index, append([]any{"peer"}, field...)...) }
	if unread("image") {
		w.Image = standIn
	}
	if unread("command", 0) || w.Coder != "" && len(w.Command) == 0 {
		w.Command = []string{standIn}
	}
	if unread("upload") {
		w.Upload = []string{standIn}
	}
	if unread("healthCheck", "command", 0) && w.HealthCheck != nil {
		w.HealthCheck = &peer.HealthCheck{Command: []string{standIn}, Interval: w.HealthCheck.Interval}
	}
	return w
}

// mayBeJoin reports whether the phase is a join, or has an action that could be a misspelt one.
func (p *Phase) mayBeJoin() bool {
	_, known := actionFields[p.Action]
	return p.Action == Join || !known
}

// checkJoined refuses a group that has no peers for the phase to act on.
func (c phaseChecker) checkJoined() {
	group, stopped := c.phase.group(), false
	for i := c.index - 1; i >= 0; i-- {
		earlier := &c.scenario.Phases[i]
		stopped = stopped || earlier.Action == StopAll
		if !earlier.mayBeJoin() || !c.mayMeanGroup(i, group) {
			continue
		}
		if stopped {
			c.refusef("group", "nothing joins the group %q between the last stop-all and this phase", group)
		}
		return
	}
	c.refusef("group", "nothing joins the group %q before this phase", group)
}

// mayMeanGroup reports whether a phase's group is this one, or is a mistake that may stand for it. A group that could
// not be read may stand for any name, and an invalid name may stand for any name that it contains.
func (c phaseChecker) mayMeanGroup(phase int, group string) bool {
	written := c.scenario.Phases[phase].group()
	if written == group || c.unread(phase, "group") {
		return true
	}
	return problem.CheckName("group", written) != nil && strings.Contains(lettersAndDigits(written), lettersAndDigits(group))
}

// lettersAndDigits reads only the start of a name, since an invalid one may be of any length.
func lettersAndDigits(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name[:min(len(name), MaxNameLength)])
}

func (c phaseChecker) checkJob() {
	switch p := c.phase; {
	case p.Job == "" && p.background() && !c.unread(c.index, "job"):
		c.refusef("await", "a join in the background needs a name, in job")
	case p.Job == "":
	case !p.background():
		c.refusef("job", "only a join with await: false is a job")
	case slices.ContainsFunc(c.scenario.Phases[:c.index], func(earlier Phase) bool { return earlier.mayBeJoin() && earlier.Job == p.Job }):
		c.refusef("job", "an earlier join has the job name %.100q", p.Job)
	default:
		c.add(problem.CheckName("job", p.Job), "job")
	}
}

func (c phaseChecker) checkAwaitedJobs() {
	named := map[string]bool{}
	for i := range c.index {
		earlier := &c.scenario.Phases[i]
		if !earlier.mayBeJoin() {
			continue
		}
		if earlier.Job == "" && (earlier.background() || c.unread(i, "job")) {
			return // That job's name is unknown, so any may be meant.
		}
		named[earlier.Job] = earlier.Job != ""
	}
	for n, job := range c.phase.Jobs {
		if !named[job] {
			c.add(problem.Invalidf("no join before this phase has the job name %.100q", job), "jobs", n)
		}
	}
}

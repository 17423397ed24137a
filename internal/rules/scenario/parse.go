package scenario

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/yamldoc"
)

// The limits of a scenario.
const (
	MaxBytes      = 1 << 20 // applies to the text as written, and again with its aliases expanded
	MaxPhases     = 1000
	MaxPeers      = 1_000_000
	maxNameLength = 200
)

// Text reads a scenario's text. It reads at most one byte past MaxBytes, so that Parse can refuse it.
func Text(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, MaxBytes+1)) }

// Parse reads a scenario in YAML or JSON, and refuses one that could not be
// run. An error names the line, and the file unless that is "".
func Parse(file string, text []byte) (*Scenario, error) {
	return ParseWith(file, text, func(*peer.Worker) {})
}

// ParseWith is Parse for a caller that knows where the file is, and completes each join's paths before they are checked.
func ParseWith(file string, text []byte, complete func(*peer.Worker)) (*Scenario, error) {
	if len(text) > MaxBytes {
		return nil, tooLarge(file, "")
	}
	doc, err := yamldoc.Parse(file, text)
	if err != nil {
		return nil, err
	}
	var s Scenario
	if err := doc.Decode(&s); err != nil {
		return nil, err
	}
	for _, p := range s.Phases {
		if p.Peer != nil {
			complete(p.Peer)
		}
	}
	if stored, _ := json.Marshal(&s); len(stored) > MaxBytes { // it was decoded, so it encodes
		return nil, tooLarge(file, ", once its aliases are written out")
	}
	if err := s.check(); err != nil {
		return nil, doc.Locate(err)
	}
	return &s, nil
}

func tooLarge(file, how string) error {
	return problem.New(problem.TooLarge, "too_large", "%s is larger than the limit of %d MiB%s", cmp.Or(file, "the scenario"), MaxBytes>>20, how)
}

func (s *Scenario) check() error {
	switch {
	case utf8.RuneCountInString(s.Name) > maxNameLength:
		return problem.Invalidf("is longer than the limit of %d characters", maxNameLength).At("name")
	case len(s.Phases) == 0:
		return problem.Invalidf("a scenario needs at least one phase").At("phases")
	case len(s.Phases) > MaxPhases:
		return problem.Invalidf("there are %d, and the limit is %d", len(s.Phases), MaxPhases).At("phases")
	}
	peers := 0
	for i := range s.Phases {
		if err := s.checkPhase(i); err != nil {
			return problem.Under(err, "phases", i)
		}
		peers += s.Phases[i].planned()
		if peers > MaxPeers {
			return problem.Invalidf("this brings the scenario to %d peers, and the limit is %d", peers, MaxPeers).At("phases", i, "count")
		}
	}
	return nil
}

// actionFields lists the fields that each action accepts.
var actionFields = map[Action][]string{
	Join: {
		"group", "count", "repeat", "parallel", "parallelism", "interval", "lifetime",
		"await", "job", "onError", "placement", "agentId", "agentLabels", "peer",
	},
	WaitReady: {"group", "ratio", "timeout"},
	Leave:     {"group", "count"},
	Wait:      {"duration"},
	WaitJobs:  {"jobs"},
	StopAll:   {},
}

const actionList = "join, wait-ready, leave, wait, wait-jobs or stop-all"

func (s *Scenario) checkPhase(i int) error {
	p := &s.Phases[i]
	if err := cmp.Or(p.checkFields(), p.checkValues()); err != nil {
		return err
	}
	switch p.Action {
	case Join:
		return cmp.Or(p.checkJoin(), s.checkJob(i))
	case WaitReady, Leave:
		if plannedFor(s.generationBefore(i), p.group()) > 0 {
			break
		}
		if plannedFor(s.Phases[:i], p.group()) > 0 {
			return problem.Invalidf("nothing joins the group %q between the last stop-all and this phase", p.group()).At("group")
		}
		return problem.Invalidf("nothing joins the group %q before this phase", p.group()).At("group")
	case Wait:
		if p.Duration == nil {
			return problem.Invalidf("a wait needs a duration")
		}
	case WaitJobs:
		for n, job := range p.Jobs {
			if !hasJob(s.Phases[:i], job) {
				return problem.Invalidf("no join before this phase has the job name %.100q", job).At("jobs", n)
			}
		}
	case StopAll:
	}
	return nil
}

// checkFields refuses a field of another action, which would otherwise be silently ignored.
func (p *Phase) checkFields() error {
	fields, known := actionFields[p.Action]
	switch {
	case p.Action == "":
		return problem.Invalidf("a phase needs an action: %s", actionList)
	case !known:
		return problem.Invalidf("%.100q is not an action: use %s", p.Action, actionList).At("action")
	}
	var given map[string]json.RawMessage
	text, _ := json.Marshal(p) // it was decoded, so it encodes
	if err := json.Unmarshal(text, &given); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if key != "action" && key != "name" && !slices.Contains(fields, key) {
			return problem.Invalidf("a %s does not take this; it takes %s", p.Action, cmp.Or(strings.Join(fields, ", "), "nothing")).At(key)
		}
	}
	return nil
}

func (p *Phase) checkValues() error {
	number := func(key string, n *int) error {
		if n != nil && (*n < 1 || *n > MaxPeers) {
			return problem.Invalidf("%d is not between 1 and %d", *n, MaxPeers).At(key)
		}
		return nil
	}
	switch {
	case p.Ratio != nil && (*p.Ratio <= 0 || *p.Ratio > 1):
		return problem.Invalidf("%v is not a share above 0 and up to 1, such as 0.9", *p.Ratio).At("ratio")
	case p.Timeout != nil && *p.Timeout == 0:
		return problem.Invalidf("must be longer than 0s").At("timeout")
	}
	return cmp.Or(
		problem.Under(problem.CheckName("group", p.group()), "group"),
		number("count", p.Count), number("repeat", p.Repeat), number("parallelism", p.Parallelism),
	)
}

func (p *Phase) checkJoin() error {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	switch {
	case p.Peer == nil:
		return problem.Invalidf("a join needs a peer, with an image or a command")
	case p.Peer.Coder != "":
		return problem.Invalidf("a coder needs a bead to write its task from, and a scenario has none: give the peer a command").At("peer", "coder")
	case p.Peer.RetryWorker != "":
		return problem.Invalidf("only a project's worker can have this").At("peer", "retryWorker")
	case p.Parallelism != nil && p.Parallel == nil:
		return problem.Invalidf("has no effect without parallel: true").At("parallelism")
	case p.Lifetime != nil && *p.Lifetime == (Span{}):
		return problem.Invalidf("must be longer than 0s; leave it out for peers that stay").At("lifetime")
	case p.OnError != "" && p.OnError != Fail && p.OnError != Continue:
		return problem.Invalidf("%.100q is not a choice: use fail or continue", p.OnError).At("onError")
	case differ(p.AgentID, p.Peer.AgentID):
		return problem.Invalidf("differs from the agentId of the join; give only one").At("peer", "agentId")
	case differ(string(p.Placement), string(p.Peer.Placement)):
		return problem.Invalidf("differs from the placement of the join; give only one").At("peer", "placement")
	}
	return cmp.Or(problem.Under(p.Placement.Check(), "placement"), problem.Under(p.Peer.Check(false), "peer"))
}

func (s *Scenario) checkJob(i int) error {
	switch p := &s.Phases[i]; {
	case p.Job == "" && p.background():
		return problem.Invalidf("a join in the background needs a name, in job").At("await")
	case p.Job == "":
		return nil
	case !p.background():
		return problem.Invalidf("only a join with await: false is a job").At("job")
	case hasJob(s.Phases[:i], p.Job):
		return problem.Invalidf("an earlier join has the job name %.100q", p.Job).At("job")
	default:
		return problem.Under(problem.CheckName("job", p.Job), "job")
	}
}

func hasJob(phases []Phase, job string) bool {
	return job != "" && slices.ContainsFunc(phases, func(p Phase) bool { return p.Job == job })
}

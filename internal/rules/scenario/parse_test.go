package scenario_test

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/testkit"
)

func churn() string { return string(testkit.Must(os.ReadFile("../../../examples/churn.yaml"))) }

func TestTheExampleReadsTheSameHoweverItIsSaved(t *testing.T) {
	want, err := scenario.Parse("", []byte(churn()))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]scenario.Group{{Name: "seeds", Planned: 2}, {Name: "visitors", Planned: 30}}, want.Groups()); diff != "" || want.Peers() != 32 {
		t.Fatalf("%d peers, in groups (-want +got):\n%s", want.Peers(), diff)
	}
	for name, text := range map[string]string{
		"with a byte order mark and CRLF": "\uFEFF" + strings.ReplaceAll(churn(), "\n", "\r\n"),
		"as UTF-16":                       testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(churn())),
		"as it is stored, in JSON":        string(testkit.Must(json.MarshalIndent(want, "", "\t"))),
	} {
		got, err := scenario.Parse("", []byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

// mistakes each follow a valid join on lines 1 and 2.
var mistakes = []struct{ phases, want string }{
	{"- action: jion", `3: phases.1.action: "jion" is not an action`},
	{"- group: g", "3: phases.1: a phase needs an action"},
	{"- action: leave\n  cuont: 2", `4: phases.1: unknown key "cuont" (did you mean "count"?)`},
	{"- action: wait\n  duration: 1s\n  parallel: false", "5: phases.1.parallel: a wait does not take this"},
	{"- action: wait", "3: phases.1: a wait needs a duration"},
	{"- action: wait\n  duration: 5", `4: phases.1.duration: "5" is not a duration`},
	{"- action: wait\n  duration: -5s", `4: phases.1.duration: "-5s" is not a duration between`},
	{"- action: wait\n  duration: {mean: 1s}", "4: phases.1.duration: write a duration such as 30s, or name a distribution"},
	{"- action: wait\n  duration: {distribution: uniform}", `4: phases.1.duration.distribution: "uniform" is not a distribution`},
	{"- action: wait\n  duration: {distribution: normal, mean: 1s}", "4: phases.1.duration: the normal distribution needs mean and stddev"},
	{"- action: wait\n  duration:\n    distribution: exponential\n    rate: 2", "6: phases.1.duration.rate: the exponential distribution does not take this"},
	{"- action: wait\n  duration:\n    distribution: exponential\n    mean: 0s", "6: phases.1.duration.mean: must be longer than 0s"},
	{"- action: wait\n  duration: {distribution: gamma, shape: 0, scale: 1s}", "4: phases.1.duration.shape: 0 is not a number between"},
	{"- action: wait\n  duration: {distribution: poisson, mean: 1s, min: 3s, max: 2s}", "4: phases.1.duration.min: 3s is more than max"},
	{"- action: leave\n  group: other", `4: phases.1.group: nothing joins the group "other" before this phase`},
	{"- action: wait-exit\n  group: other", `4: phases.1.group: nothing joins the group "other" before this phase`},
	{"- action: stop-all\n  kill: true", "4: phases.1.kill: a stop-all does not take this"},
	{"- action: stop-all\n  name: " + strings.Repeat("é", 201), "4: phases.1.name: is longer than the limit of 200 characters"},
	{"- action: leave\n  count: 0", "4: phases.1.count: 0 is not between 1 and 1000000"},
	{"- action: leave\n  count: 1.5", "4: phases.1.count: expected a whole number"},
	{"- action: stop-all\n- action: wait-ready", `4: phases.2.group: nothing joins the group "default" between the last stop-all`},
	{"- action: wait-ready\n  ratio: 90", "4: phases.1.ratio: 90 is not a share"},
	{"- action: wait-ready\n  timeout: 0s", "4: phases.1.timeout: must be longer than 0s"},
	{"- action: wait-jobs\n  jobs:\n  - later", `5: phases.1.jobs.0: no join before this phase has the job name "later"`},
	{"- action: join", "3: phases.1: a join needs a peer"},
	{"- action: join\n  peer: {env: {A: b}}", "4: phases.1.peer: it needs an image, or a command"},
	{"- action: join\n  peer:\n    image: x\n    memory: lots", `6: phases.1.peer.memory: "lots" is not a size`},
	{"- action: join\n  peer: {image: x, env: {HEDDLE_INDEX: 1}}", "4: phases.1.peer.env.HEDDLE_INDEX: Heddle sets HEDDLE_INDEX itself"},
	{"- action: join\n  peer: {image: x}\n  group: a b", `5: phases.1.group: "a b" cannot name a group`},
	{"- action: join\n  peer: {image: x}\n  placement: spread", `5: phases.1.placement: "spread" is not a placement`},
	{"- action: join\n  peer: {image: x}\n  onError: retry", `5: phases.1.onError: "retry" is not a choice`},
	{"- action: join\n  peer: {image: x}\n  parallelism: 4", "5: phases.1.parallelism: has no effect without parallel: true"},
	{"- action: join\n  peer: {image: x}\n  lifetime: 0s", "5: phases.1.lifetime: must be longer than 0s"},
	{"- action: join\n  peer: {image: x}\n  await: false", "5: phases.1.await: a join in the background needs a name"},
	{"- action: join\n  peer: {image: x}\n  job: j", "5: phases.1.job: only a join with await: false is a job"},
	{"- action: join\n  peer: {image: x, agentId: a}\n  agentId: b", "4: phases.1.peer.agentId: differs from the agentId of the join"},
	{"- &j {action: join, peer: {image: x}, await: false, job: j}\n- *j", `3: phases.2.job: an earlier join has the job name "j"`},
	{"- action: join\n  peer: {image: x}\n  count: 1000\n  repeat: 1000", "5: phases.1.count: this brings the scenario to 1000001 peers"},
	{"- action: join\n  peer: {image: x}\n  repeat: 9223372036854775807", "5: phases.1.repeat: 9223372036854775807 is not between"},
	{strings.Repeat("- action: stop-all\n", 1000), "1: phases: there are 1001, and the limit is 1000"},
	{"name: " + strings.Repeat("é", 201), "3: name: is longer than the limit of 200 characters"},
	{`name: "a\0b"`, "3: name: text cannot hold a NUL"},
}

const validJoin = "phases:\n- {action: join, peer: {image: x}}\n"

func TestAMistakeIsRefusedWithItsLineAndCause(t *testing.T) {
	for _, c := range mistakes {
		_, err := scenario.Parse("s.yaml", []byte(validJoin+c.phases))
		if problem.Code(err) != "invalid" || !strings.HasPrefix(err.Error(), "s.yaml:"+c.want) {
			t.Errorf("%.100s\n got %v\nwant s.yaml:%s", c.phases, err, c.want)
		}
	}
	if _, err := scenario.Parse("", nil); err == nil || err.Error() != "line 1: phases: a scenario needs at least one phase" {
		t.Errorf("an empty file: %v", err)
	}
}

func TestAScenarioPastItsSizeIsRefused(t *testing.T) {
	big := "- &big {action: join, peer: {image: x, env: {A: " + strings.Repeat("a", 200<<10) + "}}}\n"
	for name, text := range map[string]string{
		"as written":      validJoin + strings.Repeat("# padding\n", 2*scenario.MaxBytes/10),
		"through aliases": validJoin + big + strings.Repeat("- *big\n", 5),
	} {
		_, err := scenario.Parse("s.yaml", testkit.Must(scenario.Text(strings.NewReader(text))))
		if problem.Code(err) != "too_large" || !strings.HasPrefix(err.Error(), "s.yaml is larger than the limit of 1 MiB") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzWhatIsAcceptedCanBeStoredAndRun(f *testing.F) {
	f.Add(churn())
	for _, c := range mistakes {
		f.Add(validJoin + c.phases)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := scenario.Parse("", []byte(text))
		if err != nil {
			if _, ok := errors.AsType[*problem.Error](err); !ok {
				t.Fatalf("the error is not one for users: %v", err)
			}
			return
		}
		w := worldOf(t, s, 3, 2)
		for range 5 {
			w.pass()
			w.startAll()
			w.removeStopped()
		}
	})
}

package landing

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

const design = `# Greetings

## hello
Write hello.txt.

## bonjour
Write bonjour.txt.

## index
Write index.txt, after the others.
`

// planner is a stand-in for a coder. It makes a bead of each heading in its task's document, and makes a cycle until it is told of one.
const planner = `task=$(cat)
test -f README.md || { echo "this is no checkout" >&2; exit 1; }
echo run >>"$RECORDS/planned"
echo scribble >scratch.txt
beads='{"id": "greetings", "title": "Greetings", "type": "epic"}'
for name in $(echo "$task" | sed -n 's/^## \([a-z]*\)$/\1/p'); do
	case $name in
	index) after='"hello", "bonjour"' ;;
	hello) echo "$task" | grep -q 'would make a cycle' && ! test -f "$RECORDS/stubborn" && after= || after='"index"' ;;
	*) after= ;;
	esac
	beads="$beads, {\"id\": \"$name\", \"title\": \"Write $name\", \"parent\": \"greetings\", \"acceptanceCriteria\": \"It exists\", \"labels\": [\"fp:$name\"], \"dependsOn\": [$after]}"
done
test -f "$RECORDS/slow" && sleep 600
printf 'Here is the plan.\n\n{"reason": "One bead for each file.", "beads": [%s]}\n' "$beads"
`

// planningFolder is a project's folder on a local stack of its own, with a design and a remote.
type planningFolder struct {
	home         *rig.Home
	dir, records string
	remote       *gittest.Remote
}

func newPlanningFolder(t *testing.T) *planningFolder {
	t.Helper()
	t.Parallel()
	f := &planningFolder{home: rig.NewHome(t).WithoutDocker(), records: rig.Folder(t, map[string]string{"planner.sh": planner}), remote: gittest.Empty(t)}
	f.remote.Commit("main", "Start", gittest.Files{"README.md": "# Greetings\n"})
	f.dir = rig.Folder(t, map[string]string{"design.md": design, ".beads/issues.jsonl": "", "heddle.yaml": fmt.Sprintf(`name: greetings
repository: {url: %q, gate: tests}
planning: {worker: planner}
workers:
  planner: {coder: plain, command: [sh, %q], env: {RECORDS: %q}}
  default: {command: [sh, -c, 'ls *.txt >$HEDDLE_BEAD_ID.new; mv $HEDDLE_BEAD_ID.new $HEDDLE_BEAD_ID.txt']}
  tests: {command: [test, "!", -f, scratch.txt]}
`, f.remote.Dir, filepath.Join(f.records, "planner.sh"), f.records)})
	return f
}

func (f *planningFolder) heddle(args ...string) *rig.Process {
	return f.home.Heddle(append([]string{"-C", f.dir}, args...)...)
}

func (f *planningFolder) plannerRuns() int { return strings.Count(read(f.records, "planned"), "run") }

func TestAMarkdownDesignGoesThroughAPlannerAndApprovalToLandedCommits(t *testing.T) {
	f := newPlanningFolder(t)
	f.heddle("plan", "design.md").Exits(0, "├─ hello  Write hello", "after hello bonjour", "wave 1  hello, bonjour", "wave 2  index", "Held until it is approved: 4 beads")
	wantEqual(t, "the planner's runs", f.plannerRuns(), 2)
	wantEqual(t, "the beads in the bd file", strings.Count(read(f.dir, ".beads/issues.jsonl"), "\n"), 4)

	var again client.PlanProposal
	if err := json.Unmarshal([]byte(f.heddle("plan", "design.md", "--json").Exits(0).Stdout()), &again); err != nil || !again.Repeated {
		t.Fatalf("planning it again gave %+v, %v", again, err)
	}
	wantEqual(t, "the planner's runs", f.plannerRuns(), 2)
	f.heddle("run").Exits(2, "heddle approve "+again.ID)
	wantEqual(t, "the branch before the approval", f.remote.Refs("refs/heads/")["refs/heads/"+branch], "")

	f.heddle("approve", again.ID).Exits(0, "Approved")
	f.heddle("run", "--json").Wait()
	wantEqual(t, "index.txt", f.remote.File(branch, "index.txt"), "bonjour.txt\nhello.txt\n")
	log := f.remote.Git("log", "--format=%(trailers:key=Bead,valueonly)", branch)
	wantEqual(t, "the commits that beads landed", len(strings.Fields(log)), 3)
	wantText(t, "the commits' trailers", log, "hello", "bonjour", "index")
}

func TestAPlanWithACycleOrAnInterruptedOneStoresNothing(t *testing.T) {
	f := newPlanningFolder(t)
	write(t, filepath.Join(f.records, "stubborn"), "")
	f.heddle("plan", "design.md").Exits(1, "no bead was stored", "cycle")
	wantEqual(t, "the planner's runs", f.plannerRuns(), 3)

	write(t, filepath.Join(f.records, "slow"), "")
	slow := f.heddle("plan", "design.md")
	slow.Await("at work")
	slow.Signal(syscall.SIGINT)
	slow.Exits(1, "interrupted")

	wantEqual(t, "the bd file", read(f.dir, ".beads/issues.jsonl"), "")
	wantEqual(t, "the beads", strings.TrimSpace(f.heddle("list", "--all", "--json").Exits(0).Stdout()), "[]")
	wantEqual(t, "the inbox", strings.TrimSpace(f.heddle("inbox", "--json").Exits(0).Stdout()), "[]")
}

func TestAStackThatWasStartedToPlanStartsNoOtherWorkAndLeavesItDue(t *testing.T) {
	f := newPlanningFolder(t)
	f.heddle("apply").Exits(0)
	f.heddle("create", "Other work", "--id", "other").Exits(0)
	f.heddle("dispatch", "on").Exits(0)
	f.heddle("plan", "design.md").Exits(0)
	if peers := f.heddle("peers", "--all").Exits(0).Stdout(); strings.Contains(peers, "other") {
		t.Errorf("planning started other work:\n%s", peers)
	}
	f.home.Heddle("up").Until(func() error {
		if f.remote.Refs("refs/heads/")["refs/heads/"+branch] == "" {
			return errors.New("nothing has landed")
		}
		return nil
	})
}

func TestStartingOverStopsAPlannerThatAKilledCommandLeft(t *testing.T) {
	f := newPlanningFolder(t)
	f.home.Heddle("up").Await("Dashboard")
	write(t, filepath.Join(f.records, "slow"), "")
	left := f.heddle("plan", "design.md")
	left.Await("at work")
	left.Kill()

	f.heddle("run", "--fresh", "--yes").Exits(0, "started over")
	wantEqual(t, "the plans", strings.TrimSpace(f.heddle("list", "--type", "heddle:plan", "--json").Exits(0).Stdout()), "[]")
}

package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

// codingExample is a copy of examples/coding with an image name of its own, and a cluster that can run it.
type codingExample struct {
	*rig.Cluster
	t   *testing.T
	dir string
}

// newCodingExample lets edit change the copy's heddle.yaml.
func newCodingExample(t *testing.T, edit func(yaml string) string) *codingExample {
	t.Helper()
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the example makes its image of the host's own programs")
	}
	engine := dockertest.Engine(t)
	for _, program := range []string{"docker", "git", "jq", "busybox"} {
		if _, err := exec.LookPath(program); err != nil {
			testkit.Lacks(t, program, err)
		}
	}
	tag := "heddle-test-" + strings.ToLower(rand.Text()[:12]) + ":1"
	t.Cleanup(func() { // a test that failed may have left containers, or made no image
		for _, left := range dockertest.Containers(t) {
			if left.Image == tag {
				_ = engine.ContainerRemove(context.Background(), left.ID, container.RemoveOptions{Force: true})
			}
		}
		_, _ = engine.ImageRemove(context.Background(), tag, image.RemoveOptions{})
	})

	x := &codingExample{Cluster: rig.NewCluster(t, rig.Options{}), t: t, dir: rig.Dir(t)}
	if err := os.CopyFS(x.dir, os.DirFS("../examples/coding")); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(x.dir, "heddle.yaml")
	rig.Write(t, file, edit(strings.ReplaceAll(string(testkit.Must(os.ReadFile(file))), "heddle-example-coding:1", tag)))
	x.StartAgent("host", 4, "HEDDLE_AGENT_RUNTIMES=docker,process", "HEDDLE_AGENT_BIND_MOUNTS=true")
	return x
}

// run runs the example, and waits for the beads one by one: on a busy machine, all together may outlast one wait.
func (x *codingExample) run(exitCode int, beads ...string) {
	x.t.Helper()
	run := x.Heddle("run", x.dir)
	for _, id := range beads {
		run.Until(func() error {
			reply, err := x.API.GetBeadWithResponse(x.t.Context(), "coding", id)
			if err == nil && reply.JSON200.Status != "closed" && reply.JSON200.Status != "blocked" {
				return fmt.Errorf("%s is %s", id, reply.JSON200.Status)
			}
			return err
		})
	}
	run.Exits(exitCode)
}

// git returns the lines that a command prints in the example's repository.
func (x *codingExample) git(args ...string) []string {
	x.t.Helper()
	out, err := exec.Command("git", append([]string{"--git-dir", filepath.Join(x.dir, "demo.git")}, args...)...).CombinedOutput()
	if err != nil {
		x.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func (x *codingExample) bead(id string) *client.Bead {
	return testkit.Must(x.API.GetBeadWithResponse(x.t.Context(), "coding", id)).JSON200
}

func TestTheCodingExampleTakesAnEpicThroughAFailedRoundItsGapsAPassAndItsDocs(t *testing.T) {
	x := newCodingExample(t, func(yaml string) string { return yaml })
	x.run(0, "setup", "calc.1", "calc.2", "calc.3", "calc.4")

	epic := testkit.Must(x.API.GetEpicWithResponse(t.Context(), "coding", "calc")).JSON200
	if epic.State != "closed" || len(epic.Rounds) != 2 || epic.Rounds[0].Verdict.Met || !epic.Rounds[1].Verdict.Met {
		t.Errorf("the epic is %+v", epic)
	}
	for id, label := range map[string]string{"calc": "validation:passed", "calc.3": "validation:round-2", "calc.4": "validation:docs"} {
		if b := x.bead(id); b.Status != "closed" || !slices.Contains(b.Labels, label) {
			t.Errorf("%s is %s with the labels %q, want it closed with %s", id, b.Status, b.Labels, label)
		}
	}
	commits := x.git("log", "--reverse", "--format=%(trailers:key=Bead,valueonly,separator=%x20)")
	slices.Sort(commits[:2])
	if !slices.Equal(commits, []string{"calc.1", "calc.2", "calc.3", "calc.4"}) {
		t.Errorf("the commits are for %q", commits)
	}
	if readme := x.git("show", "main:README.md"); !slices.Contains(readme, "- `sh ops/multiply 7 3` prints 21.") {
		t.Errorf("the docs are %q", readme)
	}
}

// unrulyCoder is a coding command that misbehaves in a different way for each bead.
const unrulyCoder = `
task=$(cat)
rival() { # pushes a file while this attempt is at work
	other=$(mktemp -d) && git clone -q "$REPOSITORY" "$other" && mkdir -p "$other/tests" && echo "$2" >"$other/$1"
	git -C "$other" add -A && git -C "$other" commit -qm "Rival of $HEDDLE_BEAD_ID" && git -C "$other" push -q
}
case $HEDDLE_BEAD_ID-$HEDDLE_ATTEMPT in
overtaken-1) rival theirs 1; echo 1 >mine; git add mine; git commit -qm "Its own commit"; echo 1 >more ;;
conflict-1) rival shared theirs; echo mine >shared ;;
conflict-2) printf '%s\n' "$task" | grep -q 'could not apply' && echo mine >>shared ;;
broken-1) rival tests/tidy '[ ! -e mess ]'; touch mess ;;
broken-2) touch mess ;;
quoted-1) printf '%s\n' "$task" >task.txt ;;
needless-1) echo NO CHANGE NEEDED ;;
idle-*) echo "I could not do it." ;;
esac
`

func TestTheCodingWorkerPushesOnlyWhatPassesOnTheLatestCode(t *testing.T) {
	const title = "$(touch ran) `touch ran`; \"a\" 'b' \\n * --amend"
	x := newCodingExample(t, func(yaml string) string {
		workers, _, _ := strings.Cut(yaml, "\ndispatch:")
		workers = strings.Replace(workers, "timeout: 30m", "timeout: 30m\n    network: host", 1) // a network of its own takes long to make
		return strings.Replace(workers, "[work.sh, coder.sh]", fmt.Sprintf("[work.sh, sh, -c, %q]", unrulyCoder), 1) + fmt.Sprintf(`
dispatch: {maxAttempts: 2, retryDelay: 0s}
beads:
  - {id: setup, title: Set up, labels: ["worker:setup"]}
  - {id: overtaken, title: Be overtaken, dependsOn: [setup], labels: ["fp:main"]}
  - {id: conflict, title: Meet a conflict, dependsOn: [setup], labels: ["fp:main"]}
  - {id: broken, title: Break a rival's test, dependsOn: [setup], labels: ["fp:main"]}
  - {id: quoted, title: %q, dependsOn: [setup], labels: ["fp:main"]}
  - {id: needless, title: Find it done, dependsOn: [setup]}
  - {id: idle, title: Do nothing, dependsOn: [setup]}
`, title)
	})
	x.run(1, "setup", "overtaken", "conflict", "broken", "quoted")

	for id, want := range map[string]string{
		"overtaken": "closed after 1", "conflict": "closed after 2", "broken": "blocked after 2",
		"quoted": "closed after 1", "needless": "closed after 1", "idle": "blocked after 2",
	} {
		if b := x.bead(id); fmt.Sprint(b.Status, " after ", b.Attempts) != want {
			t.Errorf("%s is %s after %d attempts, want %s", id, b.Status, b.Attempts, want)
		}
	}
	want := []string{"Add the test runner", "Rival of overtaken", "Be overtaken", "Rival of conflict", "Meet a conflict", "Rival of broken", title}
	if subjects := x.git("log", "--reverse", "--format=%s"); !slices.Equal(subjects, want) {
		t.Errorf("the commits are %q, want %q", subjects, want)
	}
	want = []string{"mine", "more", "shared", "task.txt", "test.sh", "tests/tidy", "theirs"}
	if files := x.git("ls-tree", "-r", "--name-only", "main"); !slices.Equal(files, want) {
		t.Errorf("the files are %q, want %q", files, want)
	}
	if task := x.git("show", "main:task.txt"); task[0] != "# "+title {
		t.Errorf("the coding command was given %q", task)
	}
	x.Heddle("logs", "--project", "coding", "broken", "--attempt", "1").Exits(0, "rebasing", "tests/tidy failed")
}

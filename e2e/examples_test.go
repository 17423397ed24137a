package e2e

import (
	"bytes"
	"context"
	"encoding/csv"
	"image/png"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

// contents reads every file under a folder.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		files[path] = ""
		if err == nil && !entry.IsDir() {
			files[path] = string(testkit.Must(os.ReadFile(path)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestThePrimesExamplePassesTwiceAndFreshWithoutDockerAndLeavesItsFolderClean(t *testing.T) {
	t.Parallel()
	const example, checked = "../examples/primes", "664579 primes below 10^7, as published"
	home, before := rig.EmptyHome(t).WithoutDocker(), contents(t, example)

	first := home.Heddle("run", example).Exits(0, "a local stack, started for this run", checked, "14 of 14 beads done")
	if strings.ContainsAny(first.Output(), "\x1b\r") {
		t.Error("a pipe got a terminal's control characters")
	}
	second := home.Heddle("run", example).Exits(0, "Nothing to do: 14 of 14 beads done already", "--fresh")
	if strings.Contains(second.Output(), checked) {
		t.Error("the second call ran a bead again")
	}
	home.Heddle("run", example, "--fresh").Exits(0, checked, "14 of 14 beads done")

	if diff := cmp.Diff(before, contents(t, example)); diff != "" {
		t.Errorf("the example's folder changed (-before +after):\n%s", diff)
	}
}

// copyExample copies an example that builds the image heddle-example-NAME. The copy names an image of its own, and so
// leaves alone one that a run of the example made.
func copyExample(t *testing.T, example, name string) (dir string) {
	t.Helper()
	engine := dockertest.Engine(t)
	if _, err := exec.LookPath("docker"); err != nil {
		testkit.Lacks(t, "the docker command", err)
	}
	dir, before := rig.Dir(t), contents(t, example)
	tag := "heddle-test-" + name + "-" + filepath.Base(dir)
	for path, text := range before {
		if text != "" {
			rig.Write(t, filepath.Join(dir, strings.TrimPrefix(path, example)), strings.ReplaceAll(text, "heddle-example-"+name, tag))
		}
	}
	rig.Write(t, filepath.Join(dir, "Dockerfile"), before[example+"/Dockerfile"]+"LABEL test="+tag+"\n")
	t.Cleanup(func() { // containers are left only if the test failed
		ctx := context.Background()
		left, _ := engine.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", "test="+tag))})
		for _, c := range left {
			_ = engine.ContainerRemove(ctx, c.ID, container.RemoveOptions{Force: true})
		}
		_, _ = engine.ImageRemove(ctx, tag+":1", image.RemoveOptions{PruneChildren: true})
	})
	return dir
}

func TestTheContainersExampleBuildsItsImageAndPassesItsValidator(t *testing.T) {
	t.Parallel()
	dir := copyExample(t, "../examples/containers", "queens")
	before := contents(t, dir)

	home := rig.NewHome(t)
	home.Heddle("run", dir).Exits(0, "14 of 14 beads done")

	home.Heddle("epic", "status", "queens", "--project", "queens").Exits(0, "14200 placements in all")
	if diff := cmp.Diff(before, contents(t, dir)); diff != "" {
		t.Errorf("the example's folder changed (-before +after):\n%s", diff)
	}
}

func TestTheSweepExamplePassesFilesBetweenContainersOnTwoHostsAndEndsInATable(t *testing.T) {
	t.Parallel()
	dir := copyExample(t, "../examples/sweep", "spirals")
	cluster := rig.NewCluster(t, rig.Options{})
	for _, host := range []string{"left", "right"} {
		cluster.StartAgent(host, 2, "HEDDLE_AGENT_RUNTIMES=docker,process")
	}
	cluster.Heddle("run", dir).Exits(0, "10 of 10 beads done")
	cluster.Heddle("peers", "--all", "--project", "spirals").Exits(0, "left", "right")

	table := cluster.Heddle("results", "train", "--format", "csv", "--project", "spirals").Exits(0).Stdout()
	rows := testkit.Must(csv.NewReader(strings.NewReader(table)).ReadAll())
	hidden, accuracy := slices.Index(rows[0], "hidden"), slices.Index(rows[0], "accuracy")
	if len(rows) != 7 || hidden < 0 || accuracy < 0 {
		t.Fatalf("the table is:\n%s", table)
	}
	for _, row := range rows[1:] {
		if learnt := testkit.Must(strconv.ParseFloat(row[accuracy], 64)) > 0.9; learnt != (row[hidden] == "32") {
			t.Errorf("only the large networks should tell the spirals apart, but a row is %q", row)
		}
	}

	cluster.Heddle("show", "plot", "--project", "spirals").Exits(0, "train.hidden-32")
	out := rig.Dir(t)
	cluster.Heddle("files", "plot", "-o", out, "--project", "spirals").Exits(0)
	if _, err := png.Decode(bytes.NewReader(testkit.Must(os.ReadFile(filepath.Join(out, "best.png"))))); err != nil {
		t.Errorf("the picture came back damaged: %v", err)
	}
}

package e2e

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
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

func TestTheContainersExampleBuildsItsImageAndPassesItsValidator(t *testing.T) {
	t.Parallel()
	const example = "../examples/containers"
	engine := dockertest.Engine(t)
	if _, err := exec.LookPath("docker"); err != nil {
		testkit.Lacks(t, "the docker command", err)
	}
	// A copy names an image of its own, and leaves alone one that a run of the example made.
	dir, before := rig.Dir(t), contents(t, example)
	tag := "heddle-test-queens-" + filepath.Base(dir)
	for path, text := range before {
		if text != "" {
			rig.Write(t, filepath.Join(dir, strings.TrimPrefix(path, example)), strings.ReplaceAll(text, "heddle-example-queens", tag))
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
	before = contents(t, dir)

	home := rig.NewHome(t)
	home.Heddle("run", dir).Exits(0, "14 of 14 beads done")

	home.Heddle("epic", "status", "queens", "--project", "queens").Exits(0, "14200 placements in all")
	if diff := cmp.Diff(before, contents(t, dir)); diff != "" {
		t.Errorf("the example's folder changed (-before +after):\n%s", diff)
	}
}

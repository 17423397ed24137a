package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

// scripted is a project's folder whose worker keeps its own record of what ran.
type scripted struct {
	t   *testing.T
	dir string
}

// A bead fails while the file ID.fails exists, and goes on running while
// ID.holds does. Both go with the folder, so no worker outlives its test.
const scriptedWorker = `
echo $$ >"$HEDDLE_BEAD_ID.pid"
echo "$HEDDLE_BEAD_ID#$HEDDLE_ATTEMPT" >>starts
while [ -e "$HEDDLE_BEAD_ID.holds" ]; do sleep 0.1; done
if [ -e "$HEDDLE_BEAD_ID.fails" ]; then
	echo "compiling, for attempt $HEDDLE_ATTEMPT"
	echo "no such symbol: frobnicate" >&2
	exit 3
fi
if [ -e "$HEDDLE_BEAD_ID.result" ]; then cp "$HEDDLE_BEAD_ID.result" "$HEDDLE_RESULT_FILE"; fi
bd show "$HEDDLE_BEAD_ID"
`

// newScripted takes the rest of heddle.yaml, and the names of files to make.
func newScripted(t *testing.T, name, rest string, files ...string) scripted {
	t.Helper()
	p := scripted{t, rig.Folder(t, map[string]string{
		"heddle.yaml": "name: " + name + "\nworkers: {default: {command: [sh, work.sh], workdir: .}}\n" + rest,
		"work.sh":     scriptedWorker,
	})}
	for _, file := range files {
		p.write(file, "")
	}
	return p
}

const chain = `
beads:
  - {id: first, title: Lay the base}
  - {id: second, title: Raise the walls, dependsOn: [first]}
  - {id: third, title: Put on the roof, dependsOn: [second]}
`

func (p scripted) write(name, text string) { rig.Write(p.t, filepath.Join(p.dir, name), text) }

func (p scripted) read(name string) string {
	text, err := os.ReadFile(filepath.Join(p.dir, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		p.t.Fatal(err)
	}
	return string(text)
}

func (p scripted) remove(name string) {
	if err := os.Remove(filepath.Join(p.dir, name)); err != nil {
		p.t.Fatal(err)
	}
}

// starts lists, sorted, the attempts that have begun, each as BEAD#ATTEMPT.
func (p scripted) starts() []string { return slices.Sorted(strings.FieldsSeq(p.read("starts"))) }

func (p scripted) started(want ...string) {
	p.t.Helper()
	if diff := cmp.Diff(strings.Join(want, " "), strings.Join(p.starts(), " ")); diff != "" {
		p.t.Errorf("attempts that began (-want +got):\n%s", diff)
	}
}

// awaitStart returns the pid of a bead's worker, once a command has started it.
func (p scripted) awaitStart(by *rig.Process, bead string) int {
	p.t.Helper()
	by.Until(func() error { return p.hasStarted(bead) })
	return testkit.Must(strconv.Atoi(strings.TrimSpace(p.read(bead + ".pid"))))
}

func (p scripted) hasStarted(bead string) error {
	if !slices.Contains(p.starts(), bead+"#1") {
		return fmt.Errorf("%s has not started", bead)
	}
	return nil
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

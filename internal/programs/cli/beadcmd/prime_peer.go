package beadcmd

import (
	_ "embed"
	"encoding/json"
	"os"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/shaping"
)

var (
	//go:embed prime_worker.md
	workerGuide string
	//go:embed prime_reviewer.md
	reviewerGuide string
)

const plannerGuide = "# Beads\n\nYou are this project's planner. `bd show ID`, `bd list` and `bd search TEXT` read its beads. Change none: answer as your task says.\n"

// One of these tells a worker how its work comes to count.
const (
	plainEnding    = "- `close` only records the reason. The bead closes when this process exits 0, so push your work first."
	checkoutEnding = "- You started in a git checkout of the project's branch. Leave your work in it, and exit 0. You need not commit. Never push.\n" +
		"- Heddle makes one commit of all that git does not ignore, has it tested, and lands it. Only then does the bead close:\n" +
		"  `close` only records the reason. If the change comes back, the next attempt starts from your work.\n" +
		"- If there is nothing to change, write `{\"noChange\": true}` to `$HEDDLE_RESULT_FILE`. Otherwise an unchanged checkout is a failure."
	resumedNote  = "\n- An earlier attempt's work is in the checkout, not committed: `git status` shows it."
	conflictNote = "\n- That work conflicts with the branch. Resolve each file in the bead file's `checkout.conflicts`." +
		" One that cannot have markers has the work's version beside it, as `PATH.heddle-conflict`: decide what `PATH` should be, and delete that file."
)

// guideForPeer returns the guide for a process that Heddle started for the bead.
func (c commands) guideForPeer(id string) string {
	file, err := readBeadFile()
	if err != nil {
		c.con.Warnf("the guide may lack a part, since HEDDLE_BEAD_FILE cannot be read: %v", err)
	}
	if file.Planning != nil { // Its task has the guidance, and it may change no bead.
		return plannerGuide
	}
	guide := workerGuide + shaping.Guide
	if file.Change != nil {
		guide = reviewerGuide
	}
	return strings.NewReplacer("$HEDDLE_BEAD_ID", id, "$ENDING", ending(file)).Replace(guide)
}

func readBeadFile() (file client.BeadFile, err error) {
	path := os.Getenv("HEDDLE_BEAD_FILE")
	if path == "" {
		return file, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return file, err
	}
	err = json.Unmarshal(text, &file)
	return file, err
}

func ending(file client.BeadFile) string {
	switch isValidator := file.Round > 0; {
	case file.Checkout == nil || isValidator:
		return plainEnding
	case len(file.Checkout.Conflicts) > 0:
		return checkoutEnding + resumedNote + conflictNote
	case file.Checkout.Resumed:
		return checkoutEnding + resumedNote
	}
	return checkoutEnding
}

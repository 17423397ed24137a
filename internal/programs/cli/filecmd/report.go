package filecmd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// maxWarnings keeps an untidy file's warnings from pushing the result off the screen.
const maxWarnings = 20

func printWarnings(con *console.Console, warnings []string) {
	for _, warning := range warnings[:min(len(warnings), maxWarnings)] {
		con.Warnf("%s", warning)
	}
	if rest := len(warnings) - maxWarnings; rest > 0 {
		con.Notef("And %s; --json lists them.\n", console.Count(rest, "more warning"))
	}
}

func printImport(con *console.Console, verb, path string, result client.ImportResult) {
	describeImport(con, path, result, func(summary string) { con.Confirmf("%s %s", verb, summary) })
}

func printDryImport(con *console.Console, path string, result client.ImportResult) {
	describeImport(con, path, result, func(summary string) { con.Infof("Would import %s", summary) })
}

// describeImport lists what was skipped under each reason, which many lines often share.
func describeImport(con *console.Console, path string, result client.ImportResult, printSummary func(string)) {
	printWarnings(con, result.Warnings)
	result.Waiting = nil // They are among the skipped.
	PrintMerges(con, result)
	printSummary(fmt.Sprintf("%s: %d created, %d updated, %d unchanged, %d skipped",
		projectfile.Display(path), result.Created, result.Updated, result.Unchanged, result.Skipped))
	skipped := map[string][]string{}
	for _, note := range result.SkippedBeads {
		skipped[note.Reason] = append(skipped[note.Reason], note.ID)
	}
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		con.Infof("  skipped %s: %s", problem.Few(skipped[reason]), reason)
	}
}

// printSync prints the result of a sync. It reports a line that was merely out of date as updated, and not as skipped.
func printSync(con *console.Console, path string, synced projectfile.Synced) {
	path = projectfile.Display(path)
	printWarnings(con, synced.Import.Warnings)
	if taken := synced.Import; taken.Created+taken.Updated > 0 {
		con.Confirmf("Took in from %s: %s created, %d updated", path, console.Count(taken.Created, "bead"), taken.Updated)
	}
	if synced.Import.Memories > 0 {
		con.Confirmf("Took in from %s: %d of its memories", path, synced.Import.Memories)
	}
	var changes []string
	if len(synced.Added) > 0 {
		changes = append(changes, "added "+problem.Few(synced.Added))
	}
	if len(synced.Updated) > 0 {
		changes = append(changes, "updated "+problem.Few(synced.Updated))
	}
	if synced.Written {
		con.Confirmf("Wrote %s: %s", path, cmp.Or(strings.Join(changes, "; "), "sorted it, with one line for each bead"))
	} else {
		con.Confirmf("%s is up to date", path)
	}
	PrintMerges(con, synced.Import)
}

// PrintPreview shows the waves that a dry run found, and what would be left.
func PrintPreview(con *console.Console, preview client.Preview) {
	table := func(notes []client.BeadNote) {
		for _, note := range notes {
			con.Printf("  %s  %s", con.Paint(console.Cyan, note.ID), note.Title)
			if note.Reason != "" {
				con.Printf(": %s", note.Reason)
			}
			con.Printf("\n")
		}
	}
	for i, wave := range preview.Waves {
		con.Printf("%s\n", con.Paint(console.Bold, console.Sprintf("Wave %d", i+1)))
		table(wave)
	}
	if len(preview.Left) > 0 {
		con.Printf("%s\n", con.Paint(console.Bold, "Would be left"))
		table(preview.Left)
	}
}

// PrintMerges says what an import had to decide: conflicts, new ids, and lines that must wait.
func PrintMerges(con *console.Console, result client.ImportResult) {
	var notes []string
	for _, r := range result.Renamed {
		notes = append(notes, fmt.Sprintf("two beads had the id %s, so the later one, %q, is now %s", r.From, r.Title, r.To))
	}
	for _, c := range result.Conflicts {
		notes = append(notes, c.ID+": "+c.Reason)
	}
	for _, skipped := range result.SkippedBeads {
		if slices.Contains(result.Waiting, skipped.ID) {
			notes = append(notes, skipped.ID+": "+skipped.Reason)
		}
	}
	printWarnings(con, notes)
}

// PrintChanges names the settings and the fields that a plan changed, and the beads that left it or came back.
func PrintChanges(con *console.Console, result client.PlanResult) {
	if con.Quiet || con.JSON {
		return
	}
	for _, change := range result.Settings {
		con.Printf("  setting %s\n", change)
	}
	for _, change := range result.Changes {
		con.Printf("  updated %s: %s\n", change.ID, change.Reason)
	}
	if len(result.Withdrawn) > 0 {
		con.Printf("  withdrawn (no longer in the plan, so deferred): %s\n", strings.Join(result.Withdrawn, ", "))
	}
	if len(result.Restored) > 0 {
		con.Printf("  restored (in the plan again): %s\n", strings.Join(result.Restored, ", "))
	}
}

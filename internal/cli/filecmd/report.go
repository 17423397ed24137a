package filecmd

import (
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/cli/console"
	"github.com/heddle-run/heddle/internal/projectfile"
)

// mostWarnings keeps an untidy file's warnings from pushing the result off the screen.
const mostWarnings = 20

func printWarnings(con *console.Console, warnings []string) {
	for _, warning := range warnings[:min(len(warnings), mostWarnings)] {
		con.Warnf("%s", warning)
	}
	if rest := len(warnings) - mostWarnings; rest > 0 {
		con.Notef("And %s; --json lists them.\n", console.Count(rest, "more warning"))
	}
}

func printImport(con *console.Console, verb, path string, result client.ImportResult) {
	printWarnings(con, result.Warnings)
	con.Confirmf("%s %s: %d created, %d updated, %d unchanged, %d skipped",
		verb, projectfile.Display(path), result.Created, result.Updated, result.Unchanged, result.Skipped)
	if con.Quiet {
		return
	}
	for _, skipped := range result.SkippedBeads {
		con.Printf("  skipped %s: %s\n", con.Paint(console.Cyan, skipped.ID), skipped.Reason)
	}
	if rest := result.Skipped - len(result.SkippedBeads); rest > 0 {
		con.Printf("  and %d more\n", rest)
	}
}

// PrintSync says what a sync of the file at path did.
func PrintSync(con *console.Console, path string, synced projectfile.Synced) {
	printImport(con, "Imported", path, synced.Import)
	if synced.Written {
		con.Confirmf("Wrote %s", projectfile.Display(path))
	} else {
		con.Confirmf("%s is up to date", projectfile.Display(path))
	}
	if len(synced.Rejected) > 0 {
		con.Warnf("the file's changes to %s were not taken; those lines are kept in %s",
			strings.Join(synced.Rejected, ", "), projectfile.Display(synced.RejectsPath))
	}
}

// PrintPreview shows the waves that a dry run found, and what would be left.
func PrintPreview(con *console.Console, preview client.Preview) {
	table := func(notes []client.BeadNote) {
		for _, note := range notes {
			if con.Printf("  %s  %s", con.Paint(console.Cyan, note.ID), note.Title); note.Reason != "" {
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

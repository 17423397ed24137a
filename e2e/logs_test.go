package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
)

func TestALogOfAHundredThousandLinesSaysHowMuchWasDroppedAndHasNoTornLine(t *testing.T) {
	t.Parallel()
	const lines, format, width = 100_000, "line %06d of a long report", 29
	cluster := rig.NewCluster(t, rig.Options{})
	cluster.StartAgent("lab", 1)
	script := fmt.Sprintf(`awk 'BEGIN { for (i = 0; i < %d; i++) printf "%s\n", i }'`, lines, format)
	cluster.Heddle("run", scriptProject(t, script, "", "[{id: a, title: Print}]")).Exits(0)

	// Each line is either the next that was printed, or accounts for those that are missing.
	next := 0
	for line := range strings.Lines(cluster.Heddle("logs", "--project", "shop", "a").Exits(0).Stdout()) {
		var dropped int
		if _, err := fmt.Sscanf(line, "[heddle: %d bytes of output dropped here", &dropped); err == nil && dropped%width == 0 {
			next += dropped / width
			continue
		}
		if want := fmt.Sprintf(format+"\n", next); line != want {
			t.Fatalf("got %q, want %q or a note of what was dropped", line, want)
		}
		next++
	}
	if next != lines {
		t.Errorf("the log accounts for %d lines", next)
	}
	if tail := cluster.Heddle("logs", "--project", "shop", "a", "--tail", "1").Exits(0).Stdout(); tail != fmt.Sprintf(format+"\n", lines-1) {
		t.Errorf("its tail is %q", tail)
	}
}

package sweeptext_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/sweeptext"
)

func TestWhatRanNamesTheImageTheUploadAndTheInputs(t *testing.T) {
	got := fmt.Sprint(sweeptext.Ran(client.Peer{
		Spec:    &client.Worker{Image: "lab:1", Upload: []string{"scripts"}, UploadID: strings.Repeat("a", 64)},
		ImageID: "sha256:1", Inputs: []client.InputFiles{{BeadID: "fetch", Count: 2, ID: strings.Repeat("b", 64)}},
	}))
	if want := "[{Image [lab:1]} {Image id [sha256:1]} {Upload [scripts (aaaaaaaaaaaa)]} {Inputs [fetch: 2 files (bbbbbbbbbbbb)]}]"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestManyStaleBeadsComeToAShortSummaryAndAShortCommand(t *testing.T) {
	stale := client.Stale{Count: 5000}
	for i := range 1000 {
		id := fmt.Sprint("b", i)
		stale.Beads, stale.Rerun = append(stale.Beads, client.BeadNote{ID: id, Reason: fmt.Sprint("cause ", i%10)}), append(stale.Rerun, id)
	}
	causes, rest := sweeptext.Causes(stale)
	if len(causes) != 6 || causes[1].Beads() != "b1 and 99 more" || rest != 4400 {
		t.Errorf("%d causes, the second of %s, leave %d", len(causes), causes[1].Beads(), rest)
	}
	if got := sweeptext.RerunCommand(stale); got != "heddle rerun --stale" {
		t.Errorf("got %s", got)
	}
}

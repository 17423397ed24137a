package beadedit_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/beadedit"
	"github.com/heddle-run/heddle/internal/testkit"
)

var opened = client.Bead{
	Title: "Two\nlines ", Priority: 2, Labels: []string{"a", "b,c", " padded"},
	Description: "\n  indented\n\n", Design: "one\r\ntwo\r\n", Notes: "bare\rmixed\r\nends\n",
}

// sent is the form that a browser sends for the bead, after the given names got the given values.
func sent(typed ...string) url.Values {
	form := url.Values{}
	for name, f := range beadedit.Fields(opened) {
		form.Set(name, strings.ReplaceAll(f.Text, "\n", "\r\n"))
		form.Set(beadedit.Was+name, f.Digest)
	}
	for i := 0; i < len(typed); i += 2 {
		form.Set(typed[i], typed[i+1])
	}
	return form
}

func TestAPatchHasOnlyWhatThePersonChanged(t *testing.T) {
	now := opened
	now.Notes, now.Labels = "theirs", []string{"b,c", " padded", "theirs"}
	for want, form := range map[string]url.Values{
		`{}`:                           sent(),
		`{"priority":0}`:               sent("priority", "0"),
		`{"description":"\n  kept\n"}`: sent("description", "\r\n  kept\r\n"),
		`{"description":""}`:           sent("description", ""),
		`{"design":"one\r\ntwo\r\n3"}`: sent("design", "one\r\ntwo\r\n3"),
		`{"addLabels":["new"]}`:        sent("labels", "new,a, b,c, padded"),
		`{"addLabels":["b"],"removeLabels":["b,c"]}`: sent("labels", "a, b, padded"),
		`{"title":"Only this"}`:                      {"title": {" Only this"}, "was-title": sent()["was-title"]},
	} {
		patch, conflicts := beadedit.Patch(form, now)
		if got := string(testkit.Must(json.Marshal(patch))); got != want || conflicts != nil {
			t.Errorf("the patch is %s with conflicts %v, want %s", got, conflicts, want)
		}
	}
}

func TestAnothersChangeIsReplacedOnlyByOneWhoHasSeenIt(t *testing.T) {
	now := opened
	now.Notes = "theirs"
	patch, conflicts := beadedit.Patch(sent("notes", "mine"), now)
	if len(conflicts) != 1 || conflicts[0].Text != "theirs" || patch.Notes != nil {
		t.Fatalf("the conflicts are %v", conflicts)
	}
	agreed := sent("notes", "mine", beadedit.Replace+"notes", conflicts[0].Digest)
	if patch, conflicts := beadedit.Patch(agreed, now); conflicts != nil || *patch.Notes != "mine" {
		t.Errorf("after agreeing, the conflicts are %v", conflicts)
	}
	now.Notes = "theirs, again"
	if _, conflicts := beadedit.Patch(agreed, now); len(conflicts) != 1 {
		t.Error("a value that was never shown is replaced")
	}
	now.Notes = "mine"
	if patch, conflicts := beadedit.Patch(sent("notes", "mine"), now); conflicts != nil || patch.Notes != nil {
		t.Errorf("a form that is sent twice conflicts with itself: %v", conflicts)
	}
}

// Package beadedit owns the form that edits a bead: what each field shows, and the patch that a filled-in form asks for.
// The form remembers what it was opened on, so the patch has only what the person changed, and is refused where
// someone else has changed the same field since. It knows no HTTP and no markup.
package beadedit

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/client"
)

// The prefixes of the two controls that go with each field. Both hold the digest of a value.
// The bead's version would not do, because a running bead's version changes for other reasons.
const (
	// Was is the value that the form was opened on. For the labels it is their list, as JSON.
	Was = "was-"
	// Replace is a later value, which the person has seen and agreed to overwrite.
	Replace = "replace-"
)

// Labels names the field that holds the labels, with commas between.
const Labels = "labels"

// Field is one value of a bead, as its control holds it.
type Field struct {
	Name   string `json:"name"` // as the API spells it
	Text   string `json:"text"`
	Digest string `json:"digest"`
}

type fieldRule struct {
	name string
	// oneLine is true of a control that drops line breaks.
	oneLine bool
	get     func(*client.Bead) string
	set     func(*client.BeadPatch, string)
}

var rules = []fieldRule{
	{"title", true, func(b *client.Bead) string { return b.Title }, func(p *client.BeadPatch, s string) { p.Title = new(strings.TrimSpace(s)) }},
	{"priority", true, func(b *client.Bead) string { return strconv.Itoa(b.Priority) }, setPriority},
	{"description", false, func(b *client.Bead) string { return b.Description }, func(p *client.BeadPatch, s string) { p.Description = &s }},
	{"design", false, func(b *client.Bead) string { return b.Design }, func(p *client.BeadPatch, s string) { p.Design = &s }},
	{"acceptanceCriteria", false, func(b *client.Bead) string { return b.AcceptanceCriteria }, func(p *client.BeadPatch, s string) { p.AcceptanceCriteria = &s }},
	{"notes", false, func(b *client.Bead) string { return b.Notes }, func(p *client.BeadPatch, s string) { p.Notes = &s }},
}

// setPriority turns what is not a number into one that the API refuses, with the range in its error.
func setPriority(p *client.BeadPatch, text string) {
	level, err := strconv.Atoi(text)
	if err != nil {
		level = -1
	}
	p.Priority = &level
}

var (
	toLF       = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	breaksToSP = strings.NewReplacer("\r\n", " ", "\r", " ", "\n", " ")
)

// field gives text in the one form that survives a browser, which changes line ends on the way in and on the way out.
func (r fieldRule) field(text string) Field {
	if r.oneLine {
		text = breaksToSP.Replace(text)
	}
	text = toLF.Replace(text)
	sum := sha256.Sum256([]byte(text))
	return Field{r.name, text, hex.EncodeToString(sum[:16])}
}

// Fields returns, by name, what the form shows of a bead.
func Fields(b client.Bead) map[string]Field {
	list, _ := json.Marshal(b.Labels) // Strings always encode.
	fields := map[string]Field{Labels: {Labels, breaksToSP.Replace(strings.Join(b.Labels, ", ")), string(list)}}
	for _, r := range rules {
		fields[r.name] = r.field(r.get(&b))
	}
	return fields
}

// Patch returns what the form changes in the bead as it is now. A field that the form lacks is not changed.
// The conflicts are the present values of the fields that someone else has changed too. If there are any, the patch must not be made.
func Patch(form url.Values, now client.Bead) (patch client.BeadPatch, conflicts []Field) {
	for _, r := range rules {
		typed, stored := r.field(form.Get(r.name)), r.field(r.get(&now))
		switch was := form.Get(Was + r.name); {
		case !form.Has(r.name), typed.Digest == was, typed == stored:
		case stored.Digest != was && stored.Digest != form.Get(Replace+r.name):
			conflicts = append(conflicts, stored)
		default:
			r.set(&patch, withLineEndsOf(r.get(&now), typed.Text))
		}
	}
	if form.Has(Labels) {
		var was []string
		_ = json.Unmarshal([]byte(form.Get(Was+Labels)), &was) // With no list, no label is removed.
		patch.AddLabels, patch.RemoveLabels = diffLabels(was, form.Get(Labels))
	}
	return patch, conflicts
}

// withLineEndsOf gives typed text CRLF line ends if all those of the stored text are, so that untouched lines stay as they were.
func withLineEndsOf(stored, typed string) string {
	if breaks := strings.Count(stored, "\n"); breaks > 0 && breaks == strings.Count(stored, "\r\n") {
		return strings.ReplaceAll(typed, "\n", "\r\n")
	}
	return typed
}

// diffLabels never conflicts: labels that others have added or removed meanwhile stay so.
// A stored label may have a comma in it, and is kept whole for as long as all its parts are there.
func diffLabels(was []string, text string) (added, removed []string) {
	typed := splitLabels(text)
	added = slices.Clone(typed)
	for _, label := range was {
		parts := splitLabels(label)
		if slices.ContainsFunc(parts, func(part string) bool { return !slices.Contains(typed, part) }) {
			removed = append(removed, label)
		} else {
			added = slices.DeleteFunc(added, func(item string) bool { return slices.Contains(parts, item) })
		}
	}
	if len(added) == 0 {
		added = nil
	}
	return added, removed
}

func splitLabels(text string) (labels []string) {
	for item := range strings.SplitSeq(breaksToSP.Replace(text), ",") {
		if label := strings.TrimSpace(item); label != "" {
			labels = append(labels, label)
		}
	}
	return labels
}

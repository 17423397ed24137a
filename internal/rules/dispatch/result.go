package dispatch

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/yamldoc"
)

// MaxFollowUps bounds the beads that one result may file.
const MaxFollowUps = 100

// Result is what a bead's worker may write to its result file.
type Result struct {
	Reason    string
	Output    json.RawMessage // exactly as it was written
	FollowUps []bead.Draft
	Question  string // for a person, who must answer before the bead goes on
	NoChange  bool   // there is nothing to land, and that is right
}

// resultFile is the file's form.
type resultFile struct {
	Reason   string `json:"reason"`
	Output   any    `json:"output"`
	NoChange bool   `json:"noChange"`
	Question string `json:"question"`
	// peer.ReadAnyExitResult reads these two.
	Usage   *usage.Stated `json:"usage"`
	RetryAt any           `json:"retryAt"`

	FollowUps []writtenDraft `json:"followUps"`
}

// writtenDraft is a draft with the spellings that a plan's entry takes.
type writtenDraft struct {
	bead.Draft
	Priority   beadsfile.Priority `json:"priority"`
	DeferUntil beadsfile.Date     `json:"deferUntil"`
	DueAt      beadsfile.Date     `json:"dueAt"`
}

func draftsOf(written []writtenDraft) (drafts []bead.Draft) {
	for _, w := range written {
		w.Draft.Priority, w.Draft.DeferUntil, w.Draft.DueAt = w.Priority.Level, w.DeferUntil.At, w.DueAt.At
		drafts = append(drafts, w.Draft)
	}
	return drafts
}

// objectText returns the text of a result file, which must be one JSON object.
func objectText(file []byte) ([]byte, error) {
	text, err := peer.ResultText(file)
	if err != nil {
		return nil, err
	}
	switch string(bytes.TrimSpace(text)) {
	case "":
		return nil, problem.Invalidf("it is blank, and must hold a JSON object if it exists")
	case "null":
		return nil, problem.Invalidf("it must be a JSON object, not null")
	}
	if err := peer.UnmarshalResult(text, new(map[string]json.RawMessage)); err != nil {
		return nil, err
	}
	return text, nil
}

// decodeObject reads the text into a form, and refuses a field that the form lacks.
func decodeObject(text []byte, form any) error {
	doc, err := yamldoc.Parse("", peer.Storable(text))
	if err != nil {
		return err
	}
	return doc.Decode(form)
}

// ReadResult reads all of a result file, or refuses it. No bytes stand for no file: agentd refuses an empty one.
func ReadResult(file []byte) (Result, error) {
	if len(file) == 0 {
		return Result{}, nil
	}
	text, err := objectText(file)
	if err != nil {
		return Result{}, err
	}
	output, rest, err := cutOutput(text)
	if err != nil {
		return Result{}, err
	}
	if !utf8.Valid(output) {
		return Result{}, problem.Invalidf("it is not UTF-8").At("output")
	}
	var form resultFile
	if err := decodeObject(rest, &form); err != nil {
		return Result{}, err
	}
	if err := form.Usage.Check(); err != nil {
		return Result{}, problem.Under(err, "usage")
	}
	if len(form.FollowUps) > MaxFollowUps {
		return Result{}, problem.Invalidf("a result may file at most %d beads", MaxFollowUps).At("followUps")
	}
	r := Result{Reason: form.Reason, Output: output, NoChange: form.NoChange, Question: strings.TrimSpace(form.Question)}
	if len(r.Question) > bead.MaxMessageBytes {
		return Result{}, problem.Under(bead.CheckMessage(r.Question), "question")
	}
	r.FollowUps = draftsOf(form.FollowUps)
	if err := bead.CheckExpansion(r.FollowUps, MaxFollowUps); err != nil {
		return Result{}, problem.Under(err, "followUps")
	}
	return r, nil
}

// cutOutput takes the output out of a valid JSON object, since no reader may touch it.
// In the rest it is null, and every other value is on the line where it was.
func cutOutput(object []byte) (output json.RawMessage, rest []byte, err error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if _, err := decoder.Token(); err != nil {
		return nil, nil, err
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return nil, nil, err
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return nil, nil, err
		}
		if key == "output" {
			end := int(decoder.InputOffset())
			lines := bytes.Repeat([]byte("\n"), bytes.Count(value, []byte("\n")))
			return value, slices.Concat(object[:end-len(value)], []byte("null"), lines, object[end:]), nil
		}
	}
	return nil, object, nil
}

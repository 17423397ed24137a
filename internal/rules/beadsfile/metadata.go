package beadsfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/param"
)

// heddleMetadata is Heddle's part of a line's metadata. Metadata is the only place where bd preserves data that it does
// not know.
type heddleMetadata struct {
	// Output is JSON text in a string, since bd's database would round its numbers.
	Output     string   `json:"output,omitempty"`
	Ran        bead.Ran `json:"ran,omitzero"`
	Hold       *hold    `json:"hold,omitempty"`
	Origin     string   `json:"origin,omitempty"`
	Generation int      `json:"generation,omitempty"`
	Plan       string   `json:"plan,omitempty"`
	// Params is JSON text in a string, as Output is.
	Params string `json:"params,omitempty"`
	Matrix bool   `json:"matrix,omitempty"`
	// Metadata holds the bead's own metadata if that cannot share an object with this: it is not an object, or has the
	// reserved key.
	Metadata json.RawMessage       `json:"metadata,omitempty"`
	Targets  map[string]string     `json:"targets,omitempty"`
	At       Date                  `json:"at,omitzero"`
	Since    Date                  `json:"since,omitzero"`
	Stamps   map[string]bead.Stamp `json:"stamps"`
}

type hold struct {
	Kind   bead.HoldKind `json:"kind"`
	Reason string        `json:"reason"`
	Since  Date          `json:"since,omitzero"`
	// Status is the status that the hold depends on: the hold ends when the bead leaves it. It is empty for a hold that
	// needs approval.
	Status bead.Status `json:"status,omitempty"`
}

// splitMetadata splits a line's metadata into the bead's part and Heddle's part, which is "" if the line has none.
func splitMetadata(raw string) (others, ours string) {
	o := parseObject(nil, raw)
	ours = o.get(bead.ReservedMetadataKey)
	if parseObject(nil, ours).get("stamps") == "" {
		return raw, ""
	}
	o.set(bead.ReservedMetadataKey, "", nil)
	if len(o) == 0 {
		return "", ours
	}
	return o.String(), ours
}

// readMetadata fills in the version from its line's metadata.
func (v *Version) readMetadata(raw string) error {
	others, ours := splitMetadata(raw)
	if others != "" {
		v.Metadata = json.RawMessage(others)
	}
	v.Stamped = ours != ""
	if !v.Stamped {
		v.Stamps.Since = v.UpdatedAt.Truncate(time.Microsecond)
		return nil
	}
	var o heddleMetadata
	err := json.Unmarshal([]byte(ours), &o)
	params, paramsErr := param.Parse(o.Params)
	ranParams, ranErr := param.Parse(string(o.Ran.Params))
	_, inputsErr := o.Ran.Inputs.Digests()
	if err := cmp.Or(err, o.check(), paramsErr, ranErr, inputsErr); err != nil {
		return fmt.Errorf("%s: metadata.%s, which Heddle writes, is damaged (%w); take the line from git's history, or remove that key", v.ID, bead.ReservedMetadataKey, err)
	}
	v.Stamps = bead.Stamps{Since: o.Since.At, Fields: o.Stamps}
	v.StampedAt = o.At.At
	v.Targets = o.Targets
	v.Params, v.IsMatrix = params, o.Matrix
	v.Lineage = bead.Lineage{Plan: o.Plan, Origin: o.Origin, Generation: o.Generation}
	if v.Metadata == nil {
		v.Metadata = o.Metadata
	}
	if o.Output != "" && v.Status == bead.Closed {
		v.Output = json.RawMessage(o.Output)
	}
	if v.Status == bead.Closed {
		v.Record.Ran = o.Ran
		v.Record.Ran.Params = ranParams
	}
	if h := o.Hold; h != nil && (h.Kind == bead.HoldApproval || h.Status == v.Status) {
		v.Hold = bead.NewHold(h.Kind, h.Reason, cmp.Or(h.Since.At, v.UpdatedAt))
	}
	return nil
}

func (o *heddleMetadata) check() error {
	names := []string{o.Origin, o.Plan}
	for name := range o.Stamps {
		names = append(names, name)
	}
	for id, mark := range o.Targets {
		names = append(names, id, mark)
	}
	_, timeErr := time.Parse(time.RFC3339, o.Ran.Reopened)
	switch {
	case o.Ran.Reopened != "" && timeErr != nil:
		return fmt.Errorf("%.40q is not the time of a reopening", o.Ran.Reopened)
	case o.Output != "" && !json.Valid([]byte(o.Output)):
		return errors.New("its output is not JSON text")
	case o.Ran.Files != "" && !o.Ran.Files.Valid():
		return fmt.Errorf("%.40q is no id of a file set", o.Ran.Files)
	case o.Hold != nil && !(bead.Hold{Kind: o.Hold.Kind}).Travels():
		return fmt.Errorf("%.40q is no kind of hold", o.Hold.Kind)
	case len(o.Origin) > bead.MaxIDBytes || o.Generation < 0 || o.Generation > 1<<30:
		return errors.New("its origin is out of range")
	case strings.Contains(strings.Join(names, ""), "\x00"):
		return errors.New("it has a NUL")
	}
	return nil
}

// metadata writes the version's metadata, keeping the line's spelling of the bead's part if that has not changed.
func (p *patch) metadata(was, is *Version) {
	others := string(is.Metadata)
	if bead.SameJSON(was.Metadata, is.Metadata) {
		others = string(was.Metadata)
	} else if others != "" {
		others = compact(is.Metadata)
	}
	if !is.Stamped {
		p.value("metadata", string(was.Metadata), others)
		return
	}
	ours := heddleMetadata{Origin: is.Origin, Generation: is.Generation, Plan: is.Plan, Targets: is.Targets, At: Date{is.UpdatedAt}, Since: Date{is.Stamps.Since}, Stamps: map[string]bead.Stamp{}}
	ours.Params, ours.Matrix = string(is.Params), is.IsMatrix
	maps.Copy(ours.Stamps, is.Stamps.Fields)
	if is.Status == bead.Closed {
		ours.Output, ours.Ran = string(is.Output), is.Record.Ran
	}
	if h := is.Hold; h.Travels() {
		ours.Hold = &hold{Kind: h.Kind, Reason: h.Reason, Since: Date{h.Since}}
		if !h.NeedsApproval() {
			ours.Hold.Status = is.Status
		}
	}
	o := parseObject(nil, others)
	if others != "" && (others[0] != '{' || o.get(bead.ReservedMetadataKey) != "") {
		ours.Metadata, o = json.RawMessage(others), nil
	}
	o.set(bead.ReservedMetadataKey, bead.EncodeJSON(ours), nil)
	if !bead.SameJSON([]byte(p.get("metadata")), []byte(o.String())) {
		p.set("metadata", o.String())
	}
}

// compact puts valid JSON on one line.
func compact(value []byte) string {
	var out bytes.Buffer
	_ = json.Compact(&out, value)
	return out.String()
}

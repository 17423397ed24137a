package task

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// NoChange says, at the start or the end of an answer, that the bead needs no change.
const NoChange = "NO CHANGE"

// saysNoChange matches the marker as the first line or the last, or as the last sentence. Elsewhere the coder may only be talking about it.
// It allows for Markdown's emphasis, and for a reason after punctuation.
var saysNoChange = lazyregexp.New(`^` + noChangeMarker + `(\n|$)|(\n|[.!] )` + noChangeMarker + `$`)

const noChangeMarker = "[ \t#*_`]*" + NoChange + "[ \t*_`]*([:.–—-].*)?"

// maxSummaryBytes bounds the part of an answer that becomes the bead's close reason.
const maxSummaryBytes = 4000

// object is a JSON object whose values are kept as they were written.
type object map[string]json.RawMessage

// Result gives the result file of a coder that succeeded. The answer adds only what the coder's own file, if it wrote one, leaves out.
// A file that cannot be read is returned as it is, and an answer with no clear verdict adds none, so the kind's reader refuses both.
func Result(kind Kind, answer string, file []byte) []byte {
	text, written := []byte("{}"), object{}
	if len(file) > 0 {
		var err error
		text, err = peer.ResultText(file)
		if err != nil || json.Unmarshal(text, &written) != nil || written == nil {
			return file
		}
	}
	answer = strings.TrimSpace(normalise(answer))
	var said object
	switch {
	case kind == Work:
		said = summary(answer)
	case kind == Review && written["approve"] == nil:
		said = verdict(answer, "approve")
	case kind == Validate && written["met"] == nil:
		said = verdict(answer, "met")
	case kind == Plan && written["beads"] == nil:
		var broken string
		said, broken = plan(answer)
		if broken != "" {
			return []byte(broken) // Its reader then tells the planner where the fault is.
		}
	}
	maps.DeleteFunc(said, func(key string, _ json.RawMessage) bool { return written[key] != nil })
	if len(said) == 0 {
		return file
	}
	if merged := appendFields(text, len(written) > 0, said); len(merged) <= peer.MaxResultBytes {
		return merged
	}
	delete(said, "output")
	return appendFields(text, len(written) > 0, said)
}

// appendFields adds fields to the text of an object. The rest stays byte for byte, so that an error names the right line.
func appendFields(text []byte, hasFields bool, fields object) []byte {
	merged := slices.Clone(text[:bytes.LastIndexByte(text, '}')])
	for i, key := range slices.Sorted(maps.Keys(fields)) {
		if hasFields || i > 0 {
			merged = append(merged, ',')
		}
		merged = slices.Concat(merged, quote(key), []byte(":"), fields[key])
	}
	return append(merged, '}')
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return quoted
}

// summary reads the answer to work. One that is too long for a close reason is also kept whole, as the bead's output.
func summary(answer string) object {
	said := object{}
	if answer != "" {
		said["reason"] = quote(problem.Clean(answer, maxSummaryBytes))
	}
	if len(answer) > maxSummaryBytes {
		said["output"] = quote(strings.ReplaceAll(answer, "\x00", "\uFFFD"))
	}
	if saysNoChange().MatchString(answer) {
		said["noChange"] = json.RawMessage("true")
	}
	return said
}

// planStart matches the beginning of a planner's object.
var planStart = lazyregexp.New(`\{\s*"(reason|beads)"\s*:`)

// plan reads a planner's answer. If its last object is broken or cut short, it returns that text, and no earlier draft in its place.
// Other keys are left out: what a coder used is not for its answer to say.
func plan(answer string) (found object, broken string) {
	found, _, end := lastObjectWith(answer, "beads")
	rest := answer[end:]
	if !strings.Contains(rest, `"beads":`) {
		maps.DeleteFunc(found, func(key string, _ json.RawMessage) bool { return key != "beads" && key != "reason" })
		return found, ""
	}
	if at := planStart().FindStringIndex(rest); at != nil && !json.Valid([]byte(rest[at[0]:])) {
		return nil, rest[at[0]:]
	}
	return nil, ""
}

// onlyFence matches what may stand between a verdict and the edge of its answer.
var onlyFence = lazyregexp.New("(?i)^[\\s`~]*(json)?\\s*$")

// verdict finds the last JSON object in an answer that has the key, or returns nil. A judge may quote the change that it reads,
// so a yes counts only if it begins or ends the answer, and nothing else in the answer gives the key another value.
func verdict(answer, key string) object {
	found, start, end := lastObjectWith(answer, key)
	if found == nil {
		return nil
	}
	// A reader takes keys in any case, and what a coder used is not for its answer to say.
	maps.DeleteFunc(found, func(k string, _ json.RawMessage) bool {
		return k != key && strings.EqualFold(k, key) || k == "usage" || k == "retryAt"
	})
	if string(found[key]) != "true" {
		return found
	}
	if !onlyFence().MatchString(answer[:start]) && !onlyFence().MatchString(answer[end:]) {
		return nil
	}
	for _, mention := range regexp.MustCompile(`(?i)["']`+key+`["']\s*(:\s*(true)?|$)`).FindAllStringSubmatchIndex(answer, -1) {
		if isYes := mention[4] >= 0; !isYes || mention[0] >= end {
			return nil
		}
	}
	return found
}

// lastObjectWith reads the text once. An object that is inside another, even inside a broken one, does not count.
func lastObjectWith(text, key string) (found object, start, end int) {
	for at := 0; ; {
		next := strings.IndexByte(text[at:], '{')
		if next < 0 {
			return found, start, end
		}
		at += next
		var candidate object
		decoder := json.NewDecoder(strings.NewReader(text[at:]))
		err := decoder.Decode(&candidate)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			at += max(1, int(syntax.Offset)-1)
			continue
		}
		if err != nil { // The text ends inside this object.
			return found, start, end
		}
		length := int(decoder.InputOffset())
		if candidate[key] != nil {
			found, start, end = candidate, at, at+length
		}
		at += length
	}
}

package redact

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// role says what masking may do to a field's value.
type role int

const (
	// prose is masked.
	prose role = iota
	// exact cannot be masked, because that would change its meaning, as it would for a status or a new id.
	exact
	// reference is like exact, but names something that already exists, so a request stores no new text through it.
	reference
	// embedded is JSON in a string, which must still be JSON once it is masked.
	embedded
)

// roles lists the fields of workers' requests, results and verdicts. The names are in lower case, since a result may
// use any case. A field that is not listed is prose.
var roles = map[string]role{
	"id": exact, "type": exact, "status": exact, "priority": exact, "estimatedminutes": exact,
	"deferuntil": exact, "dueat": exact, "lease": exact,

	"parent": reference, "dependson": reference, "blocks": reference, "removelabels": reference, "ifversion": reference,
	"key": reference, "unsetmetadata": reference,

	"metadata": embedded,

	"reason": prose, "output": prose, "followups": prose, "title": prose, "description": prose, "design": prose,
	"acceptancecriteria": prose, "notes": prose, "externalref": prose, "specid": prose, "assignee": prose, "owner": prose, "labels": prose,
	"inheritlabels": prose, "dependencies": prose, "met": prose, "summary": prose, "gaps": prose, "structural": prose,
	"why": prose, "acceptance": prose, "category": prose,
}

// inMetadata reports whether the scalar is a key or a value within a bead's metadata, where names are the worker's own.
func (s scalar) inMetadata() bool {
	i := slices.IndexFunc(s.fields, func(name string) bool { return strings.EqualFold(name, "metadata") || name == "setMetadata" })
	return i >= 0 && (s.kind == kindName || i < len(s.fields)-1)
}

func (s scalar) role() role {
	named := prose
	if len(s.fields) > 0 && !s.inMetadata() {
		named = roles[strings.ToLower(s.fields[len(s.fields)-1])]
	}
	switch {
	case s.at("dependencies", "id") && !s.inMetadata():
		return reference
	case s.kind == kindName, s.kind == kindNumber && named != reference:
		return exact
	}
	return named
}

// maskField returns the text to store for a scalar that holds a secret, or an error if it cannot be stored.
func maskField(s scalar, masked string, mask Mask) (string, error) {
	switch s.role() {
	case prose:
		return masked, nil
	case embedded:
		return maskEmbedded(s.text, mask)
	default:
		if isCoincidence(s.text, masked) {
			return s.text, nil
		}
		return "", refuse(s, mask)
	}
}

func maskEmbedded(text string, mask Mask) (string, error) {
	if !json.Valid([]byte(text)) {
		return mask.Text(text), nil
	}
	masked, err := maskAll([]byte(text), mask)
	// A secret that is still there spans several values, as when it is itself JSON.
	if rest := mask(masked); err == nil && !isCoincidence(string(masked), string(rest)) {
		return `"` + escape(string(rest), false) + `"`, nil
	}
	return string(masked), err
}

// isCoincidence reports whether what was masked in a text is short enough to be there by chance, as 4821 is in
// shop-4821a.
func isCoincidence(text, masked string) bool {
	const shortestPart, shortestWhole = 6, 4
	if masked == Stars {
		return len(text) < shortestWhole
	}
	matches := strings.Count(masked, Stars) - strings.Count(text, Stars)
	hidden := len(text) - len(masked) + matches*len(Stars)
	return masked == text || hidden < matches*shortestPart
}

// refuse returns an error that names the field, but not its value.
func refuse(s scalar, mask Mask) error {
	refusal := problem.Invalidf("holds one of the worker's secrets, and masking it would change what it means")
	if s.kind == kindName {
		refusal = problem.Invalidf("a field's name holds one of the worker's secrets")
	}
	for _, field := range s.fields {
		refusal.Field = append(refusal.Field, mask.Text(field))
	}
	return refusal
}

// Request masks the secrets in the valid JSON body of a worker's request.
// It refuses a body that would store one in a field that cannot be masked.
func Request(body []byte, mask Mask) ([]byte, error) {
	return rewrite(body, mask, func(s scalar, masked string) (string, error) {
		// Field names come from the schema, so they need no masking. An external target need not exist, so unlike other
		// references it is new text.
		if s.kind == kindName && !s.inMetadata() || s.role() == reference && !bead.External(s.text) {
			return s.text, nil
		}
		return maskField(s, masked, mask)
	})
}

// Target refuses the target of a new edge if that would store a secret.
func Target(id string, mask Mask) error {
	if bead.External(id) && !isCoincidence(id, mask.Text(id)) {
		return problem.Invalidf("the edge's target holds one of the worker's secrets, and masking it would change what it means")
	}
	return nil
}

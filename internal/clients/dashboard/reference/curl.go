package reference

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/openapi"
	"github.com/heddle-run/heddle/internal/support/shell"
)

var pathParameter = lazyregexp.New(`\{\w+\}`)

// fileFor names the file that a body of this media type would come from.
var fileFor = map[string]string{"application/yaml": "scenario.yaml", "application/x-ndjson": ".beads/issues.jsonl", "application/octet-stream": "FILE"}

// curl returns a command for an operation, with a shell variable for each parameter in its path.
func curl(method, route string, body *openapi.Body) string {
	route = pathParameter().ReplaceAllStringFunc(route, func(p string) string { return "$" + strings.ToUpper(strings.Trim(p, "{}")) })
	command := "curl"
	if method != "GET" {
		command += " -X " + method
	}
	lines := []string{fmt.Sprintf(`%s "$HEDDLE_URL%s"`, command, route), `-H "Authorization: Bearer $HEDDLE_TOKEN"`}
	if body != nil {
		last := body.Content[len(body.Content)-1]
		data := "-d " + shell.Quote(minimalJSON("", last.Value.Schema))
		if file, ok := fileFor[last.Key]; ok {
			data = "--data-binary @" + file
		}
		lines = append(lines, "-H 'Content-Type: "+last.Key+"'", data)
	}
	return strings.Join(lines, " \\\n  ")
}

// minimalJSON returns a schema's example, or else the least JSON that it allows.
// The placeholder for a string is its field's name in capitals.
func minimalJSON(name string, s *openapi.Schema) string {
	switch {
	case s.Example != nil:
		text, _ := json.Marshal(s.Example) // A decoded value always encodes.
		return string(text)
	case s.Enum != nil:
		return fmt.Sprintf(`"%v"`, s.Enum[0])
	case s.Type == "object":
		var properties []string
		for _, key := range s.Required {
			properties = append(properties, fmt.Sprintf("%q: %s", key, minimalJSON(key, s.Properties.Get(key))))
		}
		return "{" + strings.Join(properties, ", ") + "}"
	case s.Type == "array":
		return "[" + minimalJSON(name, s.Items) + "]"
	case s.Type == "integer", s.Type == "number":
		if s.Minimum == nil {
			return "1"
		}
		return fmt.Sprint(max(int(*s.Minimum), 1))
	case s.Type == "boolean":
		return "true"
	default:
		return `"` + strings.ToUpper(name) + `"`
	}
}

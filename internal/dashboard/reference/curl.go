package reference

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"
)

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// fileFor names the file that a body of this media type would come from.
var fileFor = map[string]string{"application/yaml": "scenario.yaml", "application/x-ndjson": ".beads/issues.jsonl"}

// curl is a command for an operation, with a shell variable for each part of its path.
func (doc *document) curl(method, route string, body message) string {
	route = pathParameter.ReplaceAllStringFunc(route, func(p string) string { return "$" + strings.ToUpper(strings.Trim(p, "{}")) })
	command := "curl"
	if method != "GET" {
		command += " -X " + method
	}
	lines := []string{fmt.Sprintf(`%s "$HEDDLE_URL%s%s"`, command, doc.Servers[0].URL, route), `-H "Authorization: Bearer $HEDDLE_TOKEN"`}
	if len(body.Content) > 0 {
		media := body.Content[len(body.Content)-1]
		data := "-d '" + doc.example("", media.Value.Schema) + "'"
		if file, ok := fileFor[media.Key]; ok {
			data = "--data-binary @" + file
		}
		lines = append(lines, "-H 'Content-Type: "+media.Key+"'", data)
	}
	return strings.Join(lines, " \\\n  ")
}

// example is the least JSON that a schema allows. A string stands in capitals for what goes there.
func (doc *document) example(name string, s *schema) string {
	switch {
	case s.Ref != "":
		return doc.example(name, doc.Components.Schemas.get(path.Base(s.Ref)))
	case s.Example != nil:
		text, _ := json.Marshal(s.Example) // it was read from YAML
		return string(text)
	case s.Enum != nil:
		return `"` + s.Enum[0] + `"`
	}
	switch s.Type {
	case "object":
		var properties []string
		for _, key := range s.Required {
			properties = append(properties, fmt.Sprintf("%q: %s", key, doc.example(key, s.Properties.get(key))))
		}
		return "{" + strings.Join(properties, ", ") + "}"
	case "array":
		return "[" + doc.example(name, s.Items) + "]"
	case "integer", "number":
		return fmt.Sprint(max(s.Minimum, 1))
	case "boolean":
		return "true"
	default:
		return `"` + strings.ToUpper(name) + `"`
	}
}

package openapi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/support/openapi"
	"github.com/heddle-run/heddle/internal/testkit"
)

const document = `
paths:
  /trees:
    parameters: [$ref: "#/components/parameters/limit"]
    get:
      parameters:
        - {name: all, in: query, required: true, schema: {type: boolean}}
        - {name: tag, in: query, schema: {type: array, maxItems: 2, items: {type: string, maxLength: 2}}}
components:
  parameters:
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1}}
  schemas:
    Tree:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string, minLength: 1, maxLength: 2}
        kind: {type: string, enum: [oak, ash], nullable: true}
        code: {type: string, pattern: "^[a-f]+$"}
        rings: {type: integer, minimum: 0, maximum: 1000000}
        felled: {type: string, format: date-time}
        notes: {type: object, additionalProperties: {type: boolean}}
        shoots: {type: array, minItems: 1, maxItems: 2, items: {$ref: "#/components/schemas/Tree"}}
        age: {oneOf: [{type: string, format: go-duration}, $ref: "#/components/schemas/Tree"]}
`

func TestAProblemNamesItsFieldAndItsCause(t *testing.T) {
	tree := testkit.Must(openapi.Load([]byte(document))).Components.Schemas.Get("Tree")
	for fields, want := range map[string]string{
		`"name": "名前", "kind": null, "rings": 1e6, "age": "1h"`: "<nil>",
		`"name": ""`:                   "name: must have a length of at least 1",
		`"name": "abc"`:                "name: must have a length of at most 2",
		`"name": null`:                 "name: must be a string",
		`"title": "a"`:                 `the field "title" is unknown`,
		`"kind": "elm"`:                "kind: must be one of oak, ash",
		`"code": "secret"`:             "code: must match ^[a-f]+$",
		`"rings": 1.5`:                 "rings: must be an integer",
		`"rings": -1`:                  "rings: must be at least 0",
		`"rings": 1000001`:             "rings: must be at most 1000000",
		`"felled": "today"`:            `felled: "today" is not a time such as 2030-01-31T09:00:00Z`,
		`"notes": {"a": true, "b": 1}`: "notes.b: must be a boolean",
		`"shoots": []`:                 "shoots: the number of items must be at least 1",
		`"shoots": [1, 2, 3]`:          "shoots: the number of items must be at most 2",
		`"shoots": [{"name": "a"}, {"shoots": [{}]}]`: "shoots.1.shoots.0.name: is required, and is missing",
		`"age": 3`:           "age: must be a string or an object",
		`"age": {"name": 3}`: "age.name: must be a string",
	} {
		var value any
		if err := json.Unmarshal([]byte("{"+fields+"}"), &value); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(tree.Check(value)); got != want {
			t.Errorf("{%s}: got %s, want %s", fields, got, want)
		}
	}
}

func TestAParameterIsReadAsItsType(t *testing.T) {
	operation := testkit.Must(openapi.Load([]byte(document))).Paths.Get("/trees").Operations.Get("GET")
	for given, want := range map[string]string{
		"limit": "<nil>", "limit 010": "<nil>", "limit 0": "must be at least 1", "limit 1.0": "must be an integer", "limit 9223372036854775808": "must be an integer",
		"all": "is required, and is missing", "all true": "<nil>", "all yes": "must be a boolean",
		"tag 1 2": "<nil>", "tag 1 2 3": "the number of items must be at most 2", "tag a abc": "1: must have a length of at most 2",
	} {
		words := strings.Fields(given)
		if got := fmt.Sprint(operation.Parameter("query", words[0]).Check(words[1:])); got != want {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

func TestADocumentIsRefusedIfPartOfItWouldNotBeEnforced(t *testing.T) {
	for schema, want := range map[string]string{
		"{type: array, uniqueItems: true}":          "the keyword uniqueItems is not supported",
		`{items: {$ref: "#/components/schemas/B"}}`: "#/components/schemas/B does not exist",
		`{$ref: "#/components/schemas/A"}`:          "is only a reference",
		`{pattern: "("}`:                            "missing closing )",
	} {
		if _, err := openapi.Load([]byte("components: {schemas: {A: " + schema + "}}")); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", schema, err, want)
		}
	}
}

func FuzzAValueThatIsAcceptedDecodesIntoItsGoType(f *testing.F) {
	f.Add(`{"name": "a", "kind": null, "rings": 3, "felled": "2030-01-31T09:00:00Z", "notes": {"a": true}, "shoots": [{"name": "b", "age": "1h"}]}`)
	f.Add(`{"name": "abc", "age": {"name": 3}}`)
	type tree struct {
		Name, Kind, Code string
		Rings            float64
		Felled           time.Time
		Notes            map[string]bool
		Shoots           []tree
		Age              any
	}
	schema := testkit.Must(openapi.Load([]byte(document))).Components.Schemas.Get("Tree")
	f.Fuzz(func(t *testing.T, text string) {
		var value any
		if json.Unmarshal([]byte(text), &value) != nil || schema.Check(value) != nil {
			return
		}
		decoder := json.NewDecoder(bytes.NewReader(testkit.Must(json.Marshal(value))))
		decoder.DisallowUnknownFields()
		var got tree
		if err := decoder.Decode(&got); err != nil || got.Name == "" || got.Rings < 0 || len(got.Shoots) > 2 {
			t.Errorf("%s was accepted, and decodes as %+v: %v", text, got, err)
		}
	})
}

package contract

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/speakeasy-api/openapi/linter"
	"github.com/speakeasy-api/openapi/openapi"
	openapilinter "github.com/speakeasy-api/openapi/openapi/linter"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/internal/testkit"
)

// lint returns all that the linter finds, whatever the severity.
func lint(t *testing.T, spec []byte) []error {
	t.Helper()
	doc, invalid, err := openapi.Unmarshal(t.Context(), bytes.NewReader(spec))
	if err != nil {
		t.Fatal(err)
	}
	rules := testkit.Must(openapilinter.NewLinter(testkit.Must(linter.LoadConfigFromFile("lint.yaml"))))
	return testkit.Must(rules.Lint(t.Context(), linter.NewDocumentInfo(doc, "openapi.yaml"), invalid, nil)).Results
}

// altered returns openapi.yaml with one passage replaced.
func altered(t *testing.T, passage, replacement string) []byte {
	t.Helper()
	if !bytes.Contains(heddle.OpenAPI, []byte(passage)) {
		t.Fatalf("openapi.yaml no longer has %q", passage)
	}
	return bytes.Replace(heddle.OpenAPI, []byte(passage), []byte(replacement), 1)
}

func TestTheLinterFindsNothing(t *testing.T) {
	t.Parallel()
	for _, finding := range lint(t, heddle.OpenAPI) {
		t.Error(finding)
	}
}

func TestTheLinterFindsAPathParameterThatIsNotDeclared(t *testing.T) {
	t.Parallel()
	found := lint(t, altered(t, "/tokens/{token}:", "/tokens/{id}:"))
	if !strings.Contains(fmt.Sprint(found), "semantic-path-params") {
		t.Errorf("it found %v", found)
	}
}

func TestEveryOperationIsDocumented(t *testing.T) {
	t.Parallel()
	doc := testkit.Must(openapi3.NewLoader().LoadFromData(heddle.OpenAPI))
	if err := doc.Validate(t.Context()); err != nil { // this also checks each example against its schema
		t.Error(err)
	}
	for _, item := range doc.Paths.Map() {
		for _, op := range item.Operations() {
			if op.Summary == "" || op.Description == "" || op.Responses.Value("401") == nil || op.Responses.Default() == nil {
				t.Errorf("%s needs a summary, a description, and the replies 401 and default", op.OperationID)
			}
			bodies := map[string]openapi3.Content{}
			if op.RequestBody != nil {
				bodies["request"] = op.RequestBody.Value.Content
			}
			for status, reply := range op.Responses.Map() {
				bodies[status] = reply.Value.Content
			}
			for name, content := range bodies {
				for kind, body := range content {
					if body.Example == nil && len(body.Examples) == 0 && !hasExample(body.Schema.Value) {
						t.Errorf("%s has no example of its %s as %s", op.OperationID, name, kind)
					}
				}
			}
		}
	}
}

// hasExample reports whether the schema has an example, or is a page of items that do.
func hasExample(schema *openapi3.Schema) bool {
	items := schema.Properties["items"]
	return schema.Example != nil || items != nil && items.Value.Items.Value.Example != nil
}

package reference_test

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/api"
	"github.com/heddle-run/heddle/internal/clients/dashboard/reference"
	"github.com/heddle-run/heddle/internal/testkit"
)

// load makes the reference from the model that the API validates requests with, as a controller does.
func load() *reference.API {
	testkit.Must(new(api.Server).Handler())
	return reference.New(testkit.Must(api.Spec()))
}

// A shell reads each line, with a curl that only prints its arguments; an OpenAPI library judges them.
func TestEveryOperationHasACurlLineThatTheContractAllows(t *testing.T) {
	listed := map[string]reference.Operation{}
	for _, topic := range load().Topics {
		for _, op := range topic.Operations {
			listed[op.ID] = op
		}
	}
	for route, item := range testkit.Must(openapi3.NewLoader().LoadFromData(heddle.OpenAPI)).Paths.Map() {
		for method, op := range item.Operations() {
			shell := exec.CommandContext(t.Context(), "sh", "-c", `curl() { printf '%s\n' "$@"; }; `+listed[op.OperationID].Curl)
			shell.Env = []string{"HEDDLE_URL=http://heddle", "HEDDLE_TOKEN=secret"}
			for _, p := range item.Parameters {
				shell.Env = append(shell.Env, strings.ToUpper(p.Value.Name)+"={"+p.Value.Name+"}")
			}
			args := strings.Split(string(testkit.Must(shell.Output())), "\n")
			if !slices.Contains(args, "http://heddle/api/v1"+route) || !slices.Contains(args, "Authorization: Bearer secret") || slices.Contains(args, method) != (method != "GET") {
				t.Errorf("%s %s: curl gets %q", method, route, args)
			}
			if op.RequestBody == nil || slices.Contains(args, "--data-binary") {
				continue
			}
			var body any
			if err := json.Unmarshal([]byte(args[slices.Index(args, "-d")+1]), &body); err != nil {
				t.Errorf("%s %s: %v in %q", method, route, err, args)
			} else if err := op.RequestBody.Value.Content.Get("application/json").Schema.Value.VisitJSON(body); err != nil {
				t.Errorf("%s %s: %v", method, route, err)
			}
		}
	}
}

func TestOperationsAndFieldsKeepTheDocumentsOrder(t *testing.T) {
	// wantInOrder looks for each passage after the one before it.
	wantInOrder := func(passages []string) {
		rest := string(heddle.OpenAPI)
		for _, passage := range passages {
			_, after, found := strings.Cut(rest, passage)
			if !found {
				t.Fatalf("%q is out of order", passage)
			}
			rest = after
		}
	}
	ref := load()
	for _, topic := range ref.Topics {
		var ids []string
		for _, op := range topic.Operations {
			ids = append(ids, "operationId: "+op.ID)
		}
		wantInOrder(ids)
	}
	var keys []string
	for _, s := range ref.Schemas {
		keys = append(keys, "\n    "+s.Name+":")
		for _, f := range s.Fields {
			keys = append(keys, f.Name+":")
		}
	}
	wantInOrder(keys)
}

func TestTypesAreToldInWords(t *testing.T) {
	got := map[string]string{}
	for _, s := range load().Schemas {
		for _, f := range s.Fields {
			for _, w := range f.Type {
				got[s.Name+"."+f.Name] += " " + w.Text
			}
		}
	}
	for field, want := range map[string]string{
		"Preview.waves": "list of list of BeadNote", "Settings.workers": "map of Worker", "Agent.capacityOverride": "integer or null",
		"Agent.state": "online | offline", "BeadFile.attempt": "integer", "Bead.output": "any", "Report.peers": "list of PeerReport",
	} {
		if got[field] != " "+want {
			t.Errorf("%s is%s, want %s", field, got[field], want)
		}
	}
}

func TestEveryErrorOfAnOperationIsExplainedUnderItsStatus(t *testing.T) {
	ref := load()
	statuses := map[string]string{}
	for _, code := range ref.Codes {
		statuses[code.Name] = strconv.Itoa(code.Status)
		if code.Meaning == "" || code.Detail == "" {
			t.Errorf("%+v lacks its meaning or its example", code)
		}
	}
	for _, topic := range ref.Topics {
		for _, op := range topic.Operations {
			if len(op.Errors) == 0 {
				t.Errorf("%s lists no errors", op.ID)
			}
			for _, refusal := range op.Errors {
				for _, code := range refusal.Codes {
					if status, known := statuses[code]; !known || status != refusal.Status && refusal.Status != "other" {
						t.Errorf("%s lists %s under %s, but it is explained under %q", op.ID, code, refusal.Status, status)
					}
				}
			}
		}
	}
}

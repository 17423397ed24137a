package api

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/openapi"
)

// operation holds the rules that openapi.yaml gives for a route and the generated code does not enforce.
type operation struct {
	spec       *openapi.Operation
	roles      []auth.Role // These may call it, besides an admin.
	fleetWide  bool        // It belongs to no project, so a token for one project is refused.
	idempotent bool        // It honours Idempotency-Key.

	maxBody       int64
	body          *openapi.Schema // It is nil if the route takes no body, or its handler reads the text itself.
	report        bool            // The body is an agent's report, whose invalid text is cleaned and not refused.
	maxConcurrent int64           // It limits the requests in progress on one replica; 0 means no limit.
	transfer      bool            // It streams files or their lists, within the limits on transfers.
	storage       bool            // It is one of the short requests that hosts move files with.
}

// Prepare does ahead of time the slow part of Server.Handler, which reports any failure.
func Prepare() { _, _ = loadOperations() }

// Spec returns the model of openapi.yaml. It is loaded once and shared, so nobody may change it.
var Spec = sync.OnceValues(func() (*openapi.Document, error) { return openapi.Load(heddle.OpenAPI) })

// loadOperations returns the operations by method and route pattern.
var loadOperations = sync.OnceValues(func() (map[string]*operation, error) {
	spec, err := Spec()
	if err != nil {
		return nil, fmt.Errorf("openapi.yaml: %w", err)
	}
	operations := map[string]*operation{}
	for path, item := range spec.Paths.All() {
		for method, o := range item.Operations.All() {
			operations[method+" "+Prefix+path] = newOperation(o)
		}
	}
	return operations, nil
})

func newOperation(o *openapi.Operation) *operation {
	op := &operation{
		spec: o, roles: lists.Map(o.Roles, func(role string) auth.Role { return auth.Role(role) }),
		fleetWide: slices.Contains(o.Tags, "runs"), idempotent: o.Parameter("header", keyHeader) != nil,
		maxBody: cmp.Or(o.MaxBodyMiB, 1) << 20, maxConcurrent: o.MaxAtOnce, transfer: o.Transfer, storage: slices.Contains(o.Tags, "storage"),
	}
	if o.RequestBody != nil && !o.StreamedBody {
		op.body = o.RequestBody.Content.Get("application/json").Schema
		op.report = op.body.Name == "Report"
	}
	if op.report {
		op.body = withoutEntries(op.body)
	}
	return op
}

// withoutEntries returns a report's schema with nothing said of its peers. One bad entry must not fail a whole report, so
// the handler validates each itself.
func withoutEntries(report *openapi.Schema) *openapi.Schema {
	lenient := *report
	lenient.Properties = slices.Clone(report.Properties)
	for i, property := range lenient.Properties {
		if property.Key == "peers" {
			peers := *property.Value
			peers.Items, peers.Nullable = nil, true
			lenient.Properties[i].Value = &peers
		}
	}
	return &lenient
}

package api

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/internal/server/auth"
)

// operation holds the rules that openapi.yaml gives for a route and the generated code does not enforce.
type operation struct {
	roles      []auth.Role // These may call it, besides an admin.
	fleetWide  bool        // It belongs to no project, so a token for one project is refused.
	parameters openapi3.Parameters
	idempotent bool // It honours Idempotency-Key.

	maxBody       int64
	body          *openapi3.Schema // It is nil if the route takes no body, or its handler reads the text itself.
	bodyRequired  bool
	ignored       []string // These fields of the body are ignored, and not refused as unknown.
	report        bool     // The body is an agent's report, whose invalid text is cleaned and not refused.
	maxConcurrent int64    // It limits the requests in progress on one replica; 0 means no limit.
	transfer      bool     // It streams files or their lists, within the limits on transfers.
	storage       bool     // It is one of the short requests that hosts move files with.
}

// Prepare does ahead of time the slow part of Server.Handler, which reports any failure.
func Prepare() { _, _ = loadOperations() }

// Spec returns the model of openapi.yaml, with the position of each part. It is loaded once and shared, so nobody may change it.
var Spec = sync.OnceValues(func() (*openapi3.T, error) {
	loader := openapi3.NewLoader()
	loader.IncludeOrigin = true
	return loader.LoadFromData(heddle.OpenAPI)
})

// loadOperations returns the operations by method and route pattern.
var loadOperations = sync.OnceValues(func() (map[string]*operation, error) {
	spec, err := Spec()
	if err != nil {
		return nil, fmt.Errorf("openapi.yaml: %w", err)
	}
	// One bad entry must not fail a whole report, so the handler validates each entry itself.
	report := spec.Components.Schemas["Report"].Value
	lenientReport, peers := *report, *report.Properties["peers"].Value
	peers.Items, peers.Nullable = nil, true
	lenientReport.Properties = maps.Clone(report.Properties)
	lenientReport.Properties["peers"] = peers.NewRef()

	operations := map[string]*operation{}
	for path, item := range spec.Paths.Map() {
		for method, o := range item.Operations() {
			op := &operation{
				fleetWide: slices.Contains(o.Tags, "runs"), parameters: slices.Concat(item.Parameters, o.Parameters),
				idempotent: o.Parameters.GetByInAndName(openapi3.ParameterInHeader, keyHeader) != nil, maxBody: 1 << 20,
				transfer: o.Extensions["x-transfer"] != nil, storage: slices.Contains(o.Tags, "storage"),
			}
			roles, _ := o.Extensions["x-roles"].([]any)
			for _, role := range roles {
				op.roles = append(op.roles, auth.Role(fmt.Sprint(role)))
			}
			ignored, _ := o.Extensions["x-ignored-fields"].([]any)
			for _, field := range ignored {
				op.ignored = append(op.ignored, fmt.Sprint(field))
			}
			if mib, ok := o.Extensions["x-max-body-mib"].(float64); ok {
				op.maxBody = int64(mib) << 20
			}
			if n, ok := o.Extensions["x-max-at-once"].(float64); ok {
				op.maxConcurrent = int64(n)
			}
			if o.RequestBody != nil && o.Extensions["x-streamed-body"] == nil {
				op.body, op.bodyRequired = o.RequestBody.Value.Content["application/json"].Schema.Value, o.RequestBody.Value.Required
				op.report = op.body == report
			}
			if op.report {
				op.body = &lenientReport
			}
			operations[method+" "+Prefix+path] = op
		}
	}
	return operations, nil
})

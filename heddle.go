// Package heddle holds the HTTP contract, and the commands that generate the
// server, the client and the queries: go generate ./...
package heddle

import (
	_ "embed"
	"runtime/debug"
)

//go:generate go tool -modfile=tools/go.mod sqlc generate
//go:generate go tool -modfile=tools/go.mod oapi-codegen -config api/codegen.yaml openapi.yaml
//go:generate go tool -modfile=tools/go.mod oapi-codegen -config client/codegen.yaml openapi.yaml

// OpenAPI is the text of openapi.yaml.
//
//go:embed openapi.yaml
var OpenAPI []byte

// version is stamped by a release and by the Dockerfile, with the linker's -X.
var version string

// Version names this build: its stamp, else the module's version, else "(devel)".
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

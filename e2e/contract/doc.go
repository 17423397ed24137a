// Package contract judges openapi.yaml with tools that had no part in making
// the server: a linter, a check for breaking changes against baseline.yaml, and
// a second generator, whose client drives a graph. It is a module of its own,
// to keep them out of the product's dependencies.
//
//	go generate ./... && go test ./...
package contract

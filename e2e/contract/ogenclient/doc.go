// Package ogenclient is the client that ogen makes of openapi.yaml. It is not
// committed: go generate makes it, as a user of the API would.
package ogenclient

import (
	// The generated code imports these. Named here, they stay in go.mod whether or not it exists.
	_ "github.com/go-faster/errors"
	_ "github.com/go-faster/jx"
	_ "github.com/ogen-go/ogen/validate"
)

//go:generate go tool ogen -loglevel error -config ../ogen.yaml -clean -package ogenclient -target . ../../../openapi.yaml

package api

import (
	"bytes"
	"io"
	"net/http"

	"github.com/heddle-run/heddle/internal/rules/redact"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// maskSecrets takes a worker's token and secrets out of its request's checked body, which it returns and leaves
// to be read again. It knows the secrets only by the fingerprints that agentd put after the token.
func maskSecrets(r *http.Request, body []byte) ([]byte, error) {
	matcher, err := redact.NewMatcher(bearer(r))
	if err != nil {
		return nil, problem.New(problem.Unauthenticated, "unauthenticated", "%v", err)
	}
	if r.Method == http.MethodPut {
		if err := redact.Target(pathValues(r)["other"], matcher.Mask); err != nil {
			return nil, err
		}
	}
	masked, err := redact.Request(body, matcher.Mask)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(masked, body) {
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(masked)), int64(len(masked))
	}
	return masked, matcher.Err()
}

package api

import (
	"bytes"
	"fmt"
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/heddle-run/heddle/internal/support/problem"
)

const (
	// unmeteredBytes is how much of each body the replica's budget does not count, so that uploads never hold up ordinary calls.
	unmeteredBytes = 1 << 20
	// maxValues bounds a JSON body by what decoding it costs: `{},` is three bytes to send, and some seventy to hold.
	maxValues = 5_000_000
)

// upload is a body that counts against the replica's budget as it arrives, until its request is over.
// Content-Length reserves nothing, or one slow client could use up the budget.
type upload struct {
	io.ReadCloser
	budget     *semaphore.Weighted
	read, held int64
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	u.read += int64(n)
	if more := u.read - unmeteredBytes - u.held; more > 0 {
		if !u.budget.TryAcquire(more) {
			return 0, problem.New(problem.Unavailable, "too_many_uploads", "this replica is taking in as much as HEDDLE_UPLOAD_MIB allows at once: try again")
		}
		u.held += more
	}
	return n, err
}

func (u *upload) release() { u.budget.Release(u.held) }

// limitBody limits the request's body to its route's maximum and the replica's upload budget.
func (s *Server) limitBody(w http.ResponseWriter, r *http.Request, op *operation) (release func(), err error) {
	limit := op.maxBody
	metered := !op.report && !op.transfer // These skip the budget, so that imports cannot block agents.
	if metered {
		limit = min(limit, s.UploadBytes)
	}
	if r.ContentLength > limit {
		return nil, &http.MaxBytesError{Limit: limit}
	}
	if r.Body == nil { // A caller in this process may send no body.
		r.Body = http.NoBody
	}
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	if !metered {
		return func() {}, nil
	}
	body := &upload{ReadCloser: r.Body, budget: s.uploads}
	r.Body = body
	return body.release, nil
}

// readBody reads and checks the body, and leaves it to be read again, unless its handler takes it as a stream.
func (op *operation) readBody(r *http.Request) ([]byte, error) {
	if op.body == nil && !op.idempotent {
		return nil, nil
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, bodyReadError(err)
	}
	if op.body != nil {
		// The body is taken for JSON whatever its Content-Type, since curl -d labels everything a form.
		r.Header.Set("Content-Type", "application/json")
		body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
		err = op.checkBody(body)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body, err
}

// checkValueCount refuses a document of too many values, before any is decoded.
func checkValueCount(document []byte) error {
	values, inString := 0, false
	for i := 0; i < len(document); i++ {
		switch c := document[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case !inString && (c == ',' || c == '[' || c == '{'):
			values++
			if values > maxValues {
				return problem.New(problem.TooLarge, "too_large", "the body is over the limit of %d JSON values", maxValues)
			}
		}
	}
	return nil
}

// bodyReadError returns a client error for a body that was cut off or came too slowly.
func bodyReadError(err error) error {
	if err == nil || problem.Code(err) != "" {
		return err
	}
	return fmt.Errorf("%w: %w", problem.Invalidf("the body could not be read to its end: it was cut off, or came too slowly"), err)
}

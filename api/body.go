package api

import (
	"bytes"
	"fmt"
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/heddle-run/heddle/internal/problem"
)

const (
	// smallBody is how much of each body the replica's budget does not count, so that uploads never hold up ordinary calls.
	smallBody = 1 << 20
	// maxValues bounds a JSON body by what decoding it costs: `{},` is three bytes to send, and some seventy to hold.
	maxValues = 5_000_000
)

// upload is a body that counts against the replica's budget as it arrives, until its request is over.
// What a client only announces counts for nothing, or a slow one could shut out the rest.
type upload struct {
	io.ReadCloser
	budget     *semaphore.Weighted
	read, held int64
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	u.read += int64(n)
	if more := u.read - smallBody - u.held; more > 0 {
		if !u.budget.TryAcquire(more) {
			return 0, problem.New(problem.Unavailable, "too_many_uploads", "this replica is taking in as much as HEDDLE_UPLOAD_MIB allows at once: try again")
		}
		u.held += more
	}
	return n, err
}

func (u *upload) release() { u.budget.Release(u.held) }

// boundBody holds the request's body to its route's limit and the replica's budget.
func (s *Server) boundBody(w http.ResponseWriter, r *http.Request, op *operation) (release func(), err error) {
	limit := op.maxBody
	if !op.report {
		limit = min(limit, s.UploadBytes)
	}
	if r.ContentLength > limit {
		return nil, &http.MaxBytesError{Limit: limit}
	}
	if r.Body == nil { // from a caller in this process
		r.Body = http.NoBody
	}
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	if op.report { // no import may keep an agent from being heard
		return func() {}, nil
	}
	body := &upload{ReadCloser: r.Body, budget: s.uploads}
	r.Body = body
	return body.release, nil
}

// readBody reads and checks the body, and leaves it to be read again, unless its handler takes it as a stream.
func (op *operation) readBody(r *http.Request) ([]byte, error) {
	if op.body == nil && !op.keyed {
		return nil, nil
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, unreadable(err)
	}
	if op.body != nil {
		// Whatever it is labelled: curl -d calls everything a form.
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
			if values++; values > maxValues {
				return problem.New(problem.TooLarge, "too_large", "the body is over the limit of %d JSON values", maxValues)
			}
		}
	}
	return nil
}

// unreadable blames the client for a body that broke off or came too slowly.
func unreadable(err error) error {
	if err == nil || problem.Code(err) != "" {
		return err
	}
	return fmt.Errorf("%w: %w", problem.Invalidf("the body could not be read to its end: it was cut off, or came too slowly"), err)
}

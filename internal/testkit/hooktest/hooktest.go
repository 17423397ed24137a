// Package hooktest runs a receiver of webhooks on loopback, and checks its calls with the Standard Webhooks library.
package hooktest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/internal/testkit"
)

// SecretPath ends every receiver's URL, as a chat's key does.
const SecretPath = "/hooks/the-key-of-the-chat"

// Hang is given in place of a status. The receiver then gives no answer for as long as the caller waits.
const Hang = -1

// Call is one request that a receiver got.
type Call struct {
	Header http.Header
	Body   string
	At     time.Time
	Status int // It is what the receiver answered.
}

// ID is the same for every try of one event.
func (c Call) ID() string { return c.Header.Get(standardwebhooks.HeaderWebhookID) }

// Get finds a field of the body by its gjson path.
func (c Call) Get(path string) string { return gjson.Get(c.Body, path).String() }

// Verify checks the call's signature.
func (c Call) Verify(secret string) error {
	return testkit.Must(standardwebhooks.NewWebhook(secret)).Verify([]byte(c.Body), c.Header)
}

// Answer chooses the status of a reply, and may set its headers.
type Answer func(call Call, reply http.Header) int

// Always answers every call alike.
func Always(status int) Answer { return func(Call, http.Header) int { return status } }

// Receiver records its calls.
type Receiver struct {
	URL string

	tb     testing.TB
	mu     sync.Mutex
	answer Answer
	calls  []Call
}

// Start starts a receiver, which stops when the test ends. Its replies repeat the path that was called, as error pages do.
func Start(tb testing.TB, answer Answer) *Receiver {
	tb.Helper()
	r := &Receiver{tb: tb, answer: answer}
	server := httptest.NewServer(r)
	tb.Cleanup(server.Close)
	r.URL = server.URL + SecretPath
	return r
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	call := Call{Header: request.Header, Body: string(body), At: time.Now()}
	r.mu.Lock()
	call.Status = r.answer(call, w.Header())
	r.calls = append(r.calls, call)
	r.mu.Unlock()
	if call.Status == Hang {
		select {
		case <-request.Context().Done():
		case <-r.tb.Context().Done():
		}
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(call.Status)
	fmt.Fprint(w, request.URL.Path)
}

// Answer changes how the receiver answers.
func (r *Receiver) Answer(answer Answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

// Calls returns the calls so far.
func (r *Receiver) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// Taken returns a field of each call that was answered with a success.
func (r *Receiver) Taken(path string) (fields []string) {
	for _, call := range r.Calls() {
		if call.Status/100 == 2 {
			fields = append(fields, call.Get(path))
		}
	}
	return fields
}

// AwaitCalls waits until there have been at least so many calls, and returns them all.
func (r *Receiver) AwaitCalls(count int) (calls []Call) {
	r.tb.Helper()
	testkit.Eventually(r.tb, func() error {
		calls = r.Calls()
		if len(calls) < count {
			return fmt.Errorf("the receiver has had %d calls, want %d", len(calls), count)
		}
		return nil
	})
	return calls
}

// AwaitTaken waits until Taken gives exactly these.
func (r *Receiver) AwaitTaken(path string, want ...string) {
	r.tb.Helper()
	testkit.Eventually(r.tb, func() error {
		if got := r.Taken(path); !slices.Equal(got, want) {
			return fmt.Errorf("the receiver has taken %s = %q, want %q", path, got, want)
		}
		return nil
	})
}

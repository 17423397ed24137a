package client

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// transport sends the generated client's requests to whichever replica answers.
type transport struct {
	cfg      Config
	replicas []*url.URL
	current  atomic.Uint64
}

func (t *transport) Do(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(t.cfg.Token))
	if t.cfg.Actor != "" {
		req.Header.Set("Heddle-Actor", url.PathEscape(t.cfg.Actor))
	}
	replayable := req.Body == nil || req.GetBody != nil
	if t.cfg.RetryFor == 0 || !replayable {
		return t.try(req)
	}
	// With a key, trying again after a lost reply repeats nothing.
	if req.Method != http.MethodGet && req.Header.Get("Idempotency-Key") == "" {
		req.Header.Set("Idempotency-Key", rand.Text())
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 50*time.Millisecond, 2*time.Second
	return backoff.Retry(req.Context(), func() (*http.Response, error) { //nolint:bodyclose // the caller's to close
		resp, err := t.try(req)
		if err != nil && !Transient(err) {
			return nil, backoff.Permanent(err)
		}
		return resp, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(t.cfg.RetryFor))
}

// try sends the request once, and turns to the next replica if this one is in trouble.
func (t *transport) try(req *http.Request) (*http.Response, error) {
	turn := t.current.Load()
	resp, err := t.send(req, t.replicas[turn%uint64(len(t.replicas))])
	if Transient(err) {
		t.current.CompareAndSwap(turn, turn+1)
	}
	return resp, err
}

func (t *transport) send(original *http.Request, replica *url.URL) (*http.Response, error) {
	req := original.Clone(original.Context())
	var err error
	if req.URL, err = url.Parse(replica.String() + original.URL.RequestURI()); err != nil {
		return nil, err
	}
	if req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	resp, err := t.cfg.HTTP.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the URL is in our own message
	}
	if err != nil {
		return nil, &UnreachableError{URL: replica.Redacted(), Cause: err}
	}
	if resp.StatusCode < http.StatusBadRequest && !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		return resp, nil
	}
	defer resp.Body.Close()
	return nil, readProblem(resp, replica)
}

// readProblem also copes with a reply that is not the controller's, such as a proxy's page.
func readProblem(resp *http.Response, replica *url.URL) *Problem {
	var p Problem
	if err := json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&p); err != nil || p.Code == "" {
		p = Problem{
			Title:  http.StatusText(resp.StatusCode),
			Code:   "unexpected_reply",
			Detail: fmt.Sprintf("%s answered %s, and not as a Heddle controller does", replica.Redacted(), resp.Status),
		}
	}
	p.Status = resp.StatusCode
	return &p
}

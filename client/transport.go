package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/heddle-run/heddle/internal/failover"
)

// transport sends the generated client's requests to whichever replica answers.
type transport struct {
	cfg      Config
	replicas *failover.Replicas
}

func (t *transport) Do(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(t.cfg.Token))
	if t.cfg.Actor != "" {
		req.Header.Set("Heddle-Actor", url.PathEscape(t.cfg.Actor))
	}
	replayable := req.Body == nil || req.GetBody != nil
	if t.cfg.RetryFor == 0 || !replayable {
		return t.try(req, 1)
	}
	// With a key, trying again after a lost reply creates and claims nothing twice.
	if req.Method != http.MethodGet && req.Header.Get("Idempotency-Key") == "" {
		req.Header.Set("Idempotency-Key", rand.Text())
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 50*time.Millisecond, 2*time.Second
	return backoff.Retry(req.Context(), func() (*http.Response, error) {
		resp, err := t.try(req, t.replicas.Len())
		if err != nil && !Transient(err) {
			return nil, backoff.Permanent(err)
		}
		return resp, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(t.cfg.RetryFor))
}

// try sends the request to up to n replicas in turn, until one gives an answer that is not a transient error.
func (t *transport) try(req *http.Request, n int) (*http.Response, error) {
	var resp *http.Response
	err := t.replicas.Try(req.Context(), n, Transient, func(replica *url.URL) (err error) {
		resp, err = t.send(req, replica) //nolint:bodyclose // the caller closes it
		return err
	})
	return resp, err
}

func (t *transport) send(original *http.Request, replica *url.URL) (*http.Response, error) {
	ctx, abandon := context.WithCancelCause(original.Context())
	if t.replicas.Len() > 1 {
		watching, stop := context.WithCancel(ctx)
		defer stop()
		go t.watch(watching, replica, abandon)
	}
	resp, err := t.exchange(original.Clone(ctx), replica)
	if err != nil {
		abandon(nil)
		return nil, err
	}
	resp.Body = &releasing{resp.Body, abandon}
	return resp, nil
}

// releasing is a body that ends its request's context when it is closed.
type releasing struct {
	io.ReadCloser
	release context.CancelCauseFunc
}

func (r *releasing) Close() error {
	defer r.release(nil)
	return r.ReadCloser.Close()
}

// probeEvery is how long a reply may take before its replica is asked whether it lives, and how long that answer may.
const probeEvery = 3 * time.Second

var errFrozen = errors.New("it took the request, and answers nothing")

// watch abandons a request whose replica has frozen. No time-out could tell that from a long import.
func (t *transport) watch(ctx context.Context, replica *url.URL, abandon context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(probeEvery):
		}
		if t.silent(ctx, replica) {
			abandon(errFrozen)
			return
		}
	}
}

// silent is false of a replica that refuses the connection: it may be finishing its requests before it exits.
func (t *transport) silent(ctx context.Context, replica *url.URL) bool {
	ctx, cancel := context.WithTimeoutCause(ctx, probeEvery, errFrozen)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, replica.String()+"/healthz", nil)
	if err != nil {
		return false
	}
	resp, err := t.cfg.HTTP.Do(req)
	if err == nil {
		resp.Body.Close()
	}
	return err != nil && errors.Is(context.Cause(ctx), errFrozen)
}

func (t *transport) exchange(req *http.Request, replica *url.URL) (*http.Response, error) {
	var err error
	if req.URL, err = url.Parse(replica.String() + req.URL.RequestURI()); err != nil {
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
	if err == nil && strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json") {
		err = buffer(resp)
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

// buffer reads the reply now, so that one that breaks off is tried again like one that never came.
func buffer(resp *http.Response) error {
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return err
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

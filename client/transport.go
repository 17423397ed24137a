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

	"github.com/heddle-run/heddle/internal/support/failover"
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
	// The idempotency key keeps a retry after a lost reply from creating or claiming anything twice.
	if req.Method != http.MethodGet && req.Header.Get("Idempotency-Key") == "" {
		req.Header.Set("Idempotency-Key", rand.Text())
	}
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = 50*time.Millisecond, 2*time.Second
	return backoff.Retry(req.Context(), func() (*http.Response, error) {
		resp, err := t.try(req, t.replicas.Len())
		if err != nil && !Transient(err) {
			return nil, backoff.Permanent(err)
		}
		return resp, err
	}, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(t.cfg.RetryFor))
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
	ctx, cancel := context.WithCancelCause(original.Context())
	if t.replicas.Len() > 1 {
		watching, stop := context.WithCancel(ctx)
		defer stop()
		go t.cancelIfFrozen(watching, replica, cancel)
	}
	resp, err := t.exchange(original.Clone(ctx), replica)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	resp.Body = &cancelOnClose{resp.Body, cancel}
	return resp, nil
}

// cancelOnClose is a body that cancels its request's context when it is closed.
type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (c *cancelOnClose) Close() error {
	defer c.cancel(nil)
	return c.ReadCloser.Close()
}

// probeEvery is how long a reply may take before its replica's health is checked. It is also that check's time-out.
const probeEvery = 3 * time.Second

var errFrozen = errors.New("it took the request, and answers nothing")

// cancelIfFrozen cancels a request whose replica stops answering health checks. A time-out on the
// request itself could not tell a frozen replica from a long import.
func (t *transport) cancelIfFrozen(ctx context.Context, replica *url.URL, cancel context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(probeEvery):
		}
		if t.probeTimesOut(ctx, replica) {
			cancel(errFrozen)
			return
		}
	}
}

// probeTimesOut reports whether a health check gets no answer in time. A refused connection does not
// count, because the replica may be finishing its requests before it exits.
func (t *transport) probeTimesOut(ctx context.Context, replica *url.URL) bool {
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
	target, err := url.Parse(replica.String() + req.URL.RequestURI())
	if err != nil {
		return nil, err
	}
	req.URL = target
	if req.GetBody != nil {
		req.Body, err = req.GetBody()
		if err != nil {
			return nil, err
		}
	}
	resp, err := t.cfg.HTTP.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // UnreachableError names the URL itself.
	}
	if err == nil && strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json") {
		err = bufferBody(resp)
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

// bufferBody reads the reply now, so that one that breaks off is tried again like one that never came.
func bufferBody(resp *http.Response) error {
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return err
}

// readProblem decodes an error reply. It makes up a problem for one that is not the controller's, such as a proxy's page.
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

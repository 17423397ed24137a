package client_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
)

// replicas are stand-ins that note the idempotency key of each create they get.
type replicas struct {
	t    *testing.T
	urls []string

	mu   sync.Mutex
	keys []string
}

func (r *replicas) add(handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if body, _ := io.ReadAll(req.Body); strings.Contains(string(body), "the title") {
			r.mu.Lock()
			r.keys = append(r.keys, req.Header.Get("Idempotency-Key"))
			r.mu.Unlock()
		}
		handler(w, req)
	}))
	r.t.Cleanup(server.Close)
	r.urls = append(r.urls, server.URL)
	return server
}

func (r *replicas) client(retryFor time.Duration) *client.Client {
	return testkit.Must(client.New(client.Config{URL: strings.Join(r.urls, ","), RetryFor: retryFor}))
}

func (r *replicas) create(c *client.Client) error {
	_, err := c.CreateBeadWithResponse(r.t.Context(), "p", nil, client.NewBead{Title: "the title"})
	return err
}

func (r *replicas) got(tries, keys int) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.keys) != tries || len(slices.Compact(slices.Clone(r.keys))) != keys || slices.Contains(r.keys, "") {
		r.t.Errorf("the replicas got the keys %q, want %d tries with %d keys", r.keys, tries, keys)
	}
}

func created(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	_, _ = io.WriteString(w, `{"id": "p-1"}`)
}

func refusing(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, `{"code": "refused", "detail": "no"}`)
	}
}

func TestEveryReplicaGetsATryHoweverShortTheTime(t *testing.T) {
	r := &replicas{t: t}
	r.add(created).Close()
	r.add(refusing(http.StatusServiceUnavailable))
	r.add(created)
	c := r.client(time.Nanosecond)
	for range 2 {
		if err := r.create(c); err != nil {
			t.Fatal(err)
		}
	}
	r.got(3, 2) // the second call began with the replica that had answered
}

func TestAReplyThatBreaksOffIsAskedForAgainWithTheSameKey(t *testing.T) {
	r := &replicas{t: t}
	var tries atomic.Int32
	r.add(func(w http.ResponseWriter, req *http.Request) {
		if tries.Add(1) < 3 {
			w.Header().Set("Content-Length", "1000")
		}
		created(w, req)
	})
	if err := r.create(r.client(time.Minute)); err != nil {
		t.Fatal(err)
	}
	r.got(3, 1)
}

func TestARefusalIsNotTriedAgain(t *testing.T) {
	r := &replicas{t: t}
	r.add(refusing(http.StatusConflict))
	r.add(created)
	if err := r.create(r.client(time.Minute)); client.Code(err) != "refused" || client.Transient(err) {
		t.Errorf("got %v, want the refusal", err)
	}
	r.got(1, 1)
}

func TestAnOutageThatOutlastsTheRetriesIsReportedAsTransient(t *testing.T) {
	r := &replicas{t: t}
	r.add(created).Close()
	if err := r.create(r.client(100 * time.Millisecond)); !client.Transient(err) || !strings.Contains(err.Error(), r.urls[0]) {
		t.Errorf("got %v, want a transient error that names %s", err, r.urls[0])
	}
}

// handlers answers in memory for the replicas that it has by host, so that a test can run on a fake clock.
type handlers map[string]http.HandlerFunc

func (h handlers) RoundTrip(req *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	h[req.URL.Host](reply, req)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	return reply.Result(), nil
}

// create returns how long a create took that was first sent to the replica a.
func (h handlers) create(t *testing.T) time.Duration {
	t.Helper()
	c, began := testkit.Must(client.New(client.Config{URL: "http://a,http://b", RetryFor: time.Second, HTTP: &http.Client{Transport: h}})), time.Now()
	if _, err := c.CreateBeadWithResponse(t.Context(), "p", nil, client.NewBead{Title: "the title"}); err != nil {
		t.Fatal(err)
	}
	return time.Since(began)
}

func TestAFrozenReplicaIsLeftForTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys := make(chan string, 10)
		note := func(req *http.Request) {
			if req.Method == http.MethodPost {
				keys <- req.Header.Get("Idempotency-Key")
			}
		}
		took := handlers{
			"a": func(_ http.ResponseWriter, req *http.Request) { note(req); <-req.Context().Done() },
			"b": func(w http.ResponseWriter, req *http.Request) { note(req); created(w, req) },
		}.create(t)
		if took != 6*time.Second || len(keys) != 2 {
			t.Fatalf("it took %s and %d tries", took, len(keys))
		}
		if first, second := <-keys, <-keys; first == "" || first != second {
			t.Errorf("the replicas got the keys %q and %q", first, second)
		}
	})
}

func TestASlowReplicaThatLivesIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Path != "/healthz" {
				time.Sleep(time.Hour)
				created(w, req)
			}
		}
		if took := (handlers{"a": slow, "b": refusing(http.StatusConflict)}).create(t); took != time.Hour {
			t.Errorf("it took %s", took)
		}
	})
}

package api_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/api"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// open sends a GET to one replica, and leaves the reply's body open until the test ends.
func open(t *testing.T, replica *controllertest.Replica, path, token string) (int, io.ReadCloser) {
	t.Helper()
	req := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, replica.URL+api.Prefix+path, nil))
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Accept": {"text/event-stream"}}
	req.Close = true
	resp := testkit.Must(http.DefaultTransport.RoundTrip(req)) //nolint:bodyclose // the context closes it
	return resp.StatusCode, resp.Body
}

// awaitCutOff has a token follow events and logs on every replica, and checks that end ends all of it.
func awaitCutOff(t *testing.T, w *town, token string, end func()) {
	t.Helper()
	var streams []io.Reader
	for _, replica := range w.Replicas {
		for _, path := range []string{"/events", "/peers/" + w.peers["p-worker"].ID + "/logs?follow=true"} {
			status, body := open(t, replica, path, token)
			if status != http.StatusOK {
				t.Fatalf("%s: got %d", path, status)
			}
			streams = append(streams, body)
		}
	}
	end()
	ends := make(chan error, len(streams))
	for _, stream := range streams {
		go func() {
			_, err := io.Copy(io.Discard, stream)
			ends <- err
		}()
	}
	testkit.Eventually(t, func() error {
		if len(ends) < len(streams) {
			return fmt.Errorf("%d of %d streams have ended", len(ends), len(streams))
		}
		return nil
	})
	for range streams {
		if <-ends == nil {
			t.Error("a stream that was cut off looks complete")
		}
	}
	for _, replica := range w.Replicas {
		if status, _ := open(t, replica, "/projects", token); status != http.StatusUnauthorized {
			t.Errorf("%s still answers %d", replica.URL, status)
		}
	}
}

func TestRevokingATokenEndsItsCallsAndStreamsOnEveryReplica(t *testing.T) {
	w := newTown(t, controllertest.Options{Replicas: 3})
	token := w.Post("/tokens", `{"role": "reader"}`).OK()
	path := "/tokens/" + token.Get("id").String()
	awaitCutOff(t, w, token.Get("secret").String(), func() { w.Delete(path).Is(http.StatusNoContent) })
	w.Delete(path).Refused(http.StatusNotFound, "token_not_found")
	w.callers["reader"].Get("/projects").OK()
}

func TestExpiryEndsATokensCallsAndStreamsOnEveryReplica(t *testing.T) {
	w := newTown(t, controllertest.Options{Replicas: 2})
	token := w.Post("/tokens", `{"role": "reader", "expiresIn": "1h"}`).OK()
	if life := token.Get("expiresAt").Time().Sub(token.Get("createdAt").Time()); life.Hours() != 1 {
		t.Fatalf("it lives for %s", life)
	}
	awaitCutOff(t, w, token.Get("secret").String(), func() {
		testkit.Must(connect(t, w.Cluster).Exec(t.Context(), "UPDATE tokens SET expires_at = expires_at - interval '1 hour'"))
	})
	w.As(token.Get("secret").String()).Get("/projects").Refused(http.StatusUnauthorized, "unauthenticated", "expired at")
}

func connect(t *testing.T, c *controllertest.Cluster) *pgx.Conn {
	t.Helper()
	conn := testkit.Must(pgx.Connect(t.Context(), c.DatabaseURL))
	t.Cleanup(func() { conn.Close(t.Context()) })
	return conn
}

func TestATokenThatMakesNoSenseIsRefused(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	for request, cause := range map[string]string{
		`{"role": "worker"}`:                     "role",
		`{"role": "admin", "project": "p"}`:      "project",
		`{"role": "reader", "project": "a/b"}`:   "cannot name a project",
		`{"role": "member", "agentId": "host"}`:  "agentId",
		`{"role": "reader", "expiresIn": "0s"}`:  "never expires",
		`{"role": "reader", "expiresIn": "-1h"}`: "expiresIn",
	} {
		c.Post("/tokens", request).Refused(http.StatusBadRequest, "invalid", cause)
	}
	c.Get("/tokens").Has("items.#", 0)
}

func TestARepeatedRequestGetsTheSameTokenOrNone(t *testing.T) {
	t.Parallel()
	admin := controllertest.AdminToken
	c := controllertest.Start(t, controllertest.Options{Configure: func(cfg *controller.Config) { cfg.AdminToken = admin }})
	create := func() *controllertest.Reply {
		return c.As(admin).Call(http.MethodPost, "/tokens", `{"role": "reader"}`, "Idempotency-Key", "k")
	}
	secret := create().OK().Get("secret").String()
	create().Has("secret", secret)

	c.Replicas[0].Stop()
	admin = "the-next-admin-token"
	c.Replicas[0].Start()
	create().Refused(http.StatusConflict, "idempotency_key_reused")
	c.Get("/tokens").Is(http.StatusUnauthorized)
	c.As(secret).Get("/projects").OK()
}

// journal is a log that a test can read while replicas write to it.
type journal struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(p)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

func (j *journal) handler() slog.Handler {
	return slog.NewTextHandler(j, &slog.HandlerOptions{Level: slog.LevelDebug})
}

func TestNoSecretShowsInLogsErrorsEventsViewsOrTheDatabase(t *testing.T) {
	var log journal
	w := newTown(t, controllertest.Options{Log: log.handler()})
	keyed := w.Call(http.MethodPost, "/tokens", `{"role": "reader"}`, "Idempotency-Key", "k").OK().Get("secret").String()
	tokens := []string{keyed, w.Post("/sessions", nil).OK().Get("secret").String()}
	for _, caller := range w.callers {
		tokens = append(tokens, caller.Token)
	}

	var seen strings.Builder
	for _, r := range routes() {
		for _, p := range w.peers {
			if r.method == http.MethodGet {
				path := strings.NewReplacer("{project}", "p", "{id}", "p-1", "{agent}", "host", "{peer}", p.ID, "{run}", w.run).Replace(r.pattern)
				seen.WriteString(w.callers["reader"].Get(path).Body + w.callers["p-worker"].Get(path).Body)
			}
		}
	}
	for _, token := range tokens {
		seen.WriteString(w.As(token+"x").Get("/tokens").Is(http.StatusUnauthorized).Body + w.As(token).Get("/tokens").Body)
		seen.WriteString(w.Delete("/tokens/" + token).Is(http.StatusNotFound).Body)
	}
	seen.WriteString(w.Put("/projects/p", `{"workers": {"w": {"command": 1, "env": {"KEY": "worker-env-value"}}}}`).Is(http.StatusBadRequest).Body)
	seen.WriteString(w.Put("/projects/p", `{"workers": {"w": {"env": {"KEY": ["worker-env-value"]}}}}`).Is(http.StatusBadRequest).Body)

	var stored string
	conn := connect(t, w.Cluster)
	testkit.Must(conn.Exec(t.Context(), "SET xmlbinary = hex"))
	if err := conn.QueryRow(t.Context(), "SELECT schema_to_xml('public', true, false, '')::text").Scan(&stored); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(seen.String(), `"KEY":"(hidden)"`) || !strings.Contains(stored, "worker-env-value") || log.String() == "" {
		t.Fatal("the replies, the tables or the log were not read")
	}
	for _, secret := range append(tokens, "worker-env-value", "worker-file-text", "run-env-value") {
		if strings.Contains(seen.String()+log.String(), secret) {
			t.Errorf("%s shows in a reply or the log", secret)
		}
	}
	for _, token := range tokens {
		if strings.Contains(stored, token) || strings.Contains(stored, strings.ToUpper(hex.EncodeToString([]byte(token)))) {
			t.Errorf("%s is in the database", token)
		}
	}
}

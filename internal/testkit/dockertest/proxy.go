package dockertest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path"
	"sync"
	"testing"

	"github.com/heddle-run/heddle/agentd/docker"
)

// Call is one request on its way to the engine.
type Call struct {
	// Kind is the last step of the path, such as create, start, archive or _ping; or else remove.
	Kind    string
	Request *http.Request
	// Reply is where the caller's reply goes.
	Reply  http.ResponseWriter
	engine http.Handler
}

// Forward passes the call on, and its reply back.
func (c Call) Forward() { c.engine.ServeHTTP(c.Reply, c.Request) }

// Detach returns a function that makes the call at the engine, whatever has become of the caller, and gives the reply.
func (c Call) Detach() func() *httptest.ResponseRecorder {
	body, _ := io.ReadAll(c.Request.Body)
	request := c.Request.Clone(context.Background())
	request.Body = io.NopCloser(bytes.NewReader(body))
	return func() *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		c.engine.ServeHTTP(reply, request)
		return reply
	}
}

// Refuse answers as the engine does when a call fails, without passing it on.
func (c Call) Refuse(status int, message string) {
	c.Reply.Header().Set("Content-Type", "application/json")
	c.Reply.WriteHeader(status)
	_ = json.NewEncoder(c.Reply).Encode(map[string]string{"message": message}) // the caller may have gone
}

// Drop closes the caller's connection with no reply.
func (c Call) Drop() {
	if conn, _, err := http.NewResponseController(c.Reply).Hijack(); err == nil {
		conn.Close()
	}
}

// Proxy stands in front of the engine, on loopback.
type Proxy struct {
	// Endpoint leads to the engine through the proxy.
	Endpoint docker.Endpoint
	server   *httptest.Server
}

// NewProxy gives every call to meddle, which must return once the test's context has ended.
func NewProxy(tb testing.TB, meddle func(Call)) *Proxy {
	tb.Helper()
	dial := Engine(tb).Dialer()
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }}
	engine := &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "docker" },
	}
	var calls sync.RWMutex // the server does not wait for a call that was dropped
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.RLock()
		defer calls.RUnlock()
		call := Call{Kind: path.Base(r.URL.Path), Request: r, Reply: w, engine: engine}
		if r.Method == http.MethodDelete {
			call.Kind = "remove"
		}
		meddle(call)
	}))
	tb.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		calls.Lock()
		defer calls.Unlock()
		transport.CloseIdleConnections()
	})
	return &Proxy{Endpoint: docker.Endpoint{Host: "tcp://" + server.Listener.Addr().String()}, server: server}
}

// Sever breaks every open connection, streams included.
func (p *Proxy) Sever() { p.server.CloseClientConnections() }

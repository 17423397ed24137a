package probe_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/support/probe"
)

func TestAServerOnEveryAddressIsFoundOnLoopback(t *testing.T) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	for _, server := range []*httptest.Server{httptest.NewServer(routes), httptest.NewTLSServer(routes)} {
		defer server.Close()
		_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
		for _, host := range []string{"", "0.0.0.0", "::", "127.0.0.1"} {
			if err := probe.Healthy(t.Context(), net.JoinHostPort(host, port), server.TLS != nil); err != nil {
				t.Errorf("%s, listening on %q: %v", server.URL, host, err)
			}
		}
	}
}

func TestAnUnhealthyServerIsQuotedAndAnAbsentOneNamed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the engine is down", http.StatusServiceUnavailable)
	}))
	address := server.Listener.Addr().String()
	if err := probe.Healthy(t.Context(), address, false); err == nil || !strings.Contains(err.Error(), "503 Service Unavailable: the engine is down") {
		t.Errorf("an unhealthy server gave %v", err)
	}
	server.Close()
	if err := probe.Healthy(t.Context(), address, false); err == nil || !strings.Contains(err.Error(), address) {
		t.Errorf("an absent server gave %v", err)
	}
}

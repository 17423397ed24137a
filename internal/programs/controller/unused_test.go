package controller

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit"
)

func TestShutdownDoesNotWaitForAConnectionThatHasCarriedNoRequest(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	closeUnusedOnShutdown(server.Config)
	server.Start()
	defer server.Close()
	unused := testkit.Must(net.Dial("tcp", server.Listener.Addr().String()))
	defer unused.Close()
	reply, err := server.Client().Get(server.URL) // So the earlier connection has been accepted.
	if err != nil {
		t.Fatal(err)
	}
	reply.Body.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second) // By itself, Shutdown closes it after five.
	defer cancel()
	if err := server.Config.Shutdown(ctx); err != nil {
		t.Error(err)
	}
}

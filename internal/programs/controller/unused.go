package controller

import (
	"net"
	"net/http"
	"sync"
)

// closeUnusedOnShutdown spares Shutdown its wait of five seconds for a connection that has carried no request yet.
// Go's client leaves one whenever another connection came free while it dialed.
func closeUnusedOnShutdown(server *http.Server) {
	var mu sync.Mutex
	unused, stopping := map[net.Conn]bool{}, false
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case state != http.StateNew:
			delete(unused, conn)
		case stopping:
			conn.Close()
		default:
			unused[conn] = true
		}
	}
	server.RegisterOnShutdown(func() {
		mu.Lock()
		defer mu.Unlock()
		stopping = true
		for conn := range unused {
			conn.Close()
		}
	})
}

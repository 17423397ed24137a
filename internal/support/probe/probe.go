// Package probe owns the health check of an image that has no shell and no
// curl: it asks a server on this host for /healthz. It knows neither program.
package probe

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// timeout is shorter than the images' health check time-out, so that a hung server is reported with a message.
const timeout = 4 * time.Second

// Healthy returns nil if the server that listens on the given host:port answers 200.
func Healthy(ctx context.Context, listen string, overTLS bool) error {
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	scheme := "http"
	if overTLS {
		scheme = "https"
	}
	url := scheme + "://" + net.JoinHostPort(host, port) + "/healthz"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	// The certificate is for the server's public name, and the request carries no token.
	direct := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	reply, err := (&http.Client{Transport: direct, Timeout: timeout}).Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		cause, _ := io.ReadAll(io.LimitReader(reply.Body, 1024)) // the status is reason enough
		return fmt.Errorf("%s answers %s: %s", url, reply.Status, strings.TrimSpace(string(cause)))
	}
	return nil
}

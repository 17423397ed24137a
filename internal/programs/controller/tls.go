package controller

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// rereadAfter is how soon a renewed certificate is served.
const rereadAfter = time.Second

// tlsConfig returns nil if the replica serves plain HTTP. The files are read
// again as clients connect, so that renewing them needs no restart.
func (c *Config) tlsConfig(logger *slog.Logger) (*tls.Config, error) {
	switch {
	case c.TLSCertFile == "" && c.TLSKeyFile == "":
		return nil, nil
	case c.TLSCertFile == "" || c.TLSKeyFile == "":
		return nil, errors.New("HEDDLE_TLS_CERT_FILE and HEDDLE_TLS_KEY_FILE must be set together")
	}
	load := func() (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(c.TLSCertFile, c.TLSKeyFile)
		if err != nil {
			return nil, fmt.Errorf("HEDDLE_TLS_CERT_FILE and HEDDLE_TLS_KEY_FILE: %w", err)
		}
		return &pair, nil
	}
	current, err := load()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	readAt, failing := time.Now(), false
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(readAt) > rereadAfter {
			readAt = time.Now()
			renewed, err := load()
			if err == nil {
				current = renewed
			} else if !failing { // a renewal writes one file before the other
				logger.Warn("the certificate could not be read again; the last one stays in use", "error", err)
			}
			failing = err != nil
		}
		return current, nil
	}}, nil
}

package gittest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"github.com/heddle-run/heddle/internal/testkit"
)

// User and Password are the login that every Server asks for.
const (
	User     = "builder"
	Password = "git-login-7f3a9c"
)

// LoginEnv is like Env, but gives the host a credential helper that knows the login.
func LoginEnv() []string {
	const helper = "!f() { echo username=" + User + "; echo password=" + Password + "; }; f"
	return append(Env(), "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=credential.helper", "GIT_CONFIG_VALUE_0="+helper)
}

// Server serves a remote over HTTP on loopback, to those who have the login.
type Server struct {
	// URL is the repository's, and holds no login.
	URL string

	backend     http.Handler
	unreachable atomic.Bool
	readOnly    atomic.Bool
	commands    atomic.Int64
	sent        atomic.Int64
}

// Serve serves the remote with `git http-backend` until the test ends.
func (r *Remote) Serve() *Server {
	s := &Server{backend: &cgi.Handler{
		Path:   testkit.Must(exec.LookPath("git")),
		Args:   []string{"http-backend"},
		Env:    append(Env(), "GIT_PROJECT_ROOT="+filepath.Dir(r.Dir), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER="+User),
		Stderr: io.Discard,
	}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	r.tb.Cleanup(server.Close)
	s.URL = server.URL + "/" + filepath.Base(r.Dir)
	return s
}

// SetUnreachable makes the server drop every connection without an answer, or stop doing so.
func (s *Server) SetUnreachable(unreachable bool) { s.unreachable.Store(unreachable) }

// SetReadOnly takes away the login's right to push, or gives it back.
func (s *Server) SetReadOnly(readOnly bool) { s.readOnly.Store(readOnly) }

// Commands returns how many git commands have logged in.
func (s *Server) Commands() int { return int(s.commands.Load()) }

// BytesSent returns the size of all answers so far.
func (s *Server) BytesSent() int { return int(s.sent.Load()) }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if s.unreachable.Load() {
		panic(http.ErrAbortHandler)
	}
	if user, password, _ := r.BasicAuth(); user != User || password != Password {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(w, "a login is needed", http.StatusUnauthorized)
		return
	}
	service := r.URL.Query().Get("service")
	if service == "git-receive-pack" && s.readOnly.Load() {
		http.Error(w, "this login may not push", http.StatusForbidden)
		return
	}
	if service != "" {
		s.commands.Add(1)
	}
	// Git sends a large push in chunks, which CGI does not take.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	s.backend.ServeHTTP(countingWriter{ResponseWriter: w, sent: &s.sent}, r)
}

type countingWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.sent.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

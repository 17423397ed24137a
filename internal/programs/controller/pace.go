package controller

import (
	"io"
	"net/http"
	"time"
)

// minTransferRate is the bytes per second that a client must sustain, in either direction.
const minTransferRate = 32 << 10

// paced disconnects a client that falls more than timeout behind minTransferRate. Only the time spent waiting for the
// client counts, so a long import or a quiet stream is not treated as slow.
//
// Errors in setting a deadline are dropped: the connection has gone, and its next use says so.
func paced(next http.Handler, timeout time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		if r.ContentLength != 0 {
			// This also covers a body that the handler refuses unread, which net/http waits for before it replies.
			_ = control.SetReadDeadline(time.Now().Add(timeout))
			r = r.WithContext(r.Context())
			r.Body = &pacedBody{ReadCloser: r.Body, control: control, credit: credit{limit: timeout, left: timeout}}
		}
		// After the handler returns, net/http may wait for the body, and then sends the rest of the reply.
		defer func() { _ = control.SetWriteDeadline(time.Now().Add(2 * timeout)) }()
		next.ServeHTTP(&pacedWriter{ResponseWriter: w, control: control, credit: credit{limit: timeout, left: timeout}}, r)
	})
}

// credit is how long a client may still keep us waiting. Waiting spends it, and bytes earn it back.
type credit struct{ limit, left time.Duration }

func (c *credit) spend(setDeadline func(time.Time) error, transfer func([]byte) (int, error), p []byte) (int, error) {
	began := time.Now()
	_ = setDeadline(began.Add(c.left))
	n, err := transfer(p)
	c.left = min(c.limit, c.left-time.Since(began)+time.Duration(n)*time.Second/minTransferRate)
	return n, err
}

type pacedBody struct {
	io.ReadCloser
	control *http.ResponseController
	credit  credit
	ended   error
}

func (b *pacedBody) Read(p []byte) (n int, err error) {
	if b.ended == nil { // net/http lifts the deadline at the body's end, and a new one would cancel the request
		n, b.ended = b.credit.spend(b.control.SetReadDeadline, b.ReadCloser.Read, p)
	}
	return n, b.ended
}

type pacedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
	credit  credit
}

func (w *pacedWriter) Write(p []byte) (written int, err error) {
	defer w.clearDeadline()
	for written < len(p) && err == nil {
		var n int
		n, err = w.credit.spend(w.control.SetWriteDeadline, w.ResponseWriter.Write, p[written:min(len(p), written+minTransferRate)])
		written += n
	}
	return written, err
}

// FlushError is what http.ResponseController calls.
func (w *pacedWriter) FlushError() error {
	defer w.clearDeadline()
	_ = w.control.SetWriteDeadline(time.Now().Add(w.credit.limit))
	return w.control.Flush()
}

// clearDeadline clears the deadline between writes. In HTTP/2 it would end the reply even with no write under way.
func (w *pacedWriter) clearDeadline() { _ = w.control.SetWriteDeadline(time.Time{}) }

func (w *pacedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

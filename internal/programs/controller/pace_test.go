package controller

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit"
)

const timeLimit = time.Second

// overBothProtocols runs a test with a paced server of HTTP/1.1, and one of HTTP/2.
func overBothProtocols(t *testing.T, test func(t *testing.T, serve func(http.HandlerFunc) *httptest.Server)) {
	t.Helper()
	t.Parallel()
	for _, version := range []int{1, 2} {
		t.Run(fmt.Sprint("HTTP ", version), func(t *testing.T) {
			t.Parallel()
			test(t, func(handler http.HandlerFunc) *httptest.Server {
				server := httptest.NewUnstartedServer(paced(handler, timeLimit))
				server.EnableHTTP2 = version == 2
				server.StartTLS()
				t.Cleanup(server.Close)
				return server
			})
		})
	}
}

func TestAClientThatTakesNoReplyIsCutOff(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, serve func(http.HandlerFunc) *httptest.Server) { //nolint:thelper // it is the test
		freed := make(chan struct{}, 1)
		server := serve(func(w http.ResponseWriter, _ *http.Request) {
			for chunk, err := make([]byte, 1<<20), error(nil); err == nil; {
				_, err = w.Write(chunk)
			}
			freed <- struct{}{}
		})
		resp := testkit.Must(server.Client().Get(server.URL)) //nolint:bodyclose // on the next line
		defer resp.Body.Close()
		testkit.Eventually(t, func() error {
			if len(freed) == 0 {
				return errors.New("the handler still waits")
			}
			return nil
		})
	})
}

func TestAHandlersOwnTimeIsNotHeldAgainstTheClient(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, serve func(http.HandlerFunc) *httptest.Server) { //nolint:thelper // it is the test
		server := serve(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(w, r.Body)
			_, _ = r.Body.Read(make([]byte, 1)) // as a decoder does, looking for more
			_ = http.NewResponseController(w).Flush()
			time.Sleep(timeLimit * 3 / 2)
			fmt.Fprint(w, ", then ", r.Context().Err())
		})
		resp := testkit.Must(server.Client().Post(server.URL, "text/plain", strings.NewReader("sent"))) //nolint:bodyclose // on the next line
		defer resp.Body.Close()
		if reply, err := io.ReadAll(resp.Body); err != nil || string(reply) != "sent, then <nil>" {
			t.Errorf("got %q, %v", reply, err)
		}
	})
}

package signedpost_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/support/signedpost"
	"github.com/heddle-run/heddle/internal/testkit"
)

func post(t *testing.T, url string, timeout time.Duration) signedpost.Result {
	t.Helper()
	client := signedpost.New("test", timeout)
	defer client.Close()
	return client.Post(t.Context(), signedpost.Message{URL: url + "/the-key?key=the-key", Secret: signedpost.NewSecret(), ID: "msg_1", Body: []byte("{}")})
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func raw(reply string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(conn, reply)
		conn.Close()
	}
}

func TestAFailureNamesItsCauseAndQuotesNeitherTheURLNorTheReply(t *testing.T) {
	t.Parallel()
	closed := httptest.NewServer(nil)
	closed.Close()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for want, url := range map[string]string{
		"404 Not Found":               serve(t, raw("HTTP/1.1 404 the-key\r\n\r\nthe-key")),
		"redirects are not followed":  serve(t, raw("HTTP/1.1 307 Go\r\nLocation: "+elsewhere+"/the-key\r\n\r\n")),
		"can be read as HTTP":         serve(t, raw("the-key\r\n\r\n")),
		"closed the connection":       serve(t, raw("")),
		"does not speak TLS":          strings.Replace(elsewhere, "http:", "https:", 1),
		"certificate is not trusted:": untrusted.URL,
		"connection refused":          closed.URL,
	} {
		if got := post(t, url, testkit.Timeout); !strings.Contains(got.Failure, want) || strings.Contains(got.Failure, "the-key") || got.Unanswered {
			t.Errorf("want %q, got %+v", want, got)
		}
	}
}

func TestACallEndsWhateverTheReceiverDoes(t *testing.T) {
	t.Parallel()
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		<-r.Context().Done()
	})
	if got := post(t, silent, 50*time.Millisecond); !got.Unanswered || !strings.Contains(got.Failure, "within 50ms") {
		t.Errorf("a silent receiver gave %+v", got)
	}
	for _, chunk := range []string{"", strings.Repeat("x", 1<<16)} {
		endless := serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.ReadAll(r.Body)
			for r.Context().Err() == nil && http.NewResponseController(w).Flush() == nil {
				fmt.Fprint(w, chunk)
				time.Sleep(time.Millisecond)
			}
		})
		if got := post(t, endless, time.Hour); got.Failure != "" {
			t.Errorf("a success whose body never ends gave %+v", got)
		}
	}
}

func TestRetryAfterIsReadAsSecondsOrADate(t *testing.T) {
	t.Parallel()
	for header, want := range map[string]time.Duration{"7200": 2 * time.Hour, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat): time.Hour, "-5": 0, "soon": 0} {
		got := post(t, serve(t, raw("HTTP/1.1 429 Wait\r\nRetry-After: "+header+"\r\n\r\n")), testkit.Timeout)
		if got.RetryAfter.Round(10*time.Minute) != want || got.RetryAfter < 0 {
			t.Errorf("%s gave %s, want %s", header, got.RetryAfter, want)
		}
	}
}

func TestALoginInTheURLIsSentAsBasicAuthentication(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if name, password, _ := r.BasicAuth(); name != "ann" || password != "p@ss" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	if got := post(t, strings.Replace(url, "//", "//ann:p%40ss@", 1), testkit.Timeout); got.Failure != "" {
		t.Errorf("got %+v", got)
	}
}

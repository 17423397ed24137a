package dashboard

import (
	"net/http"
	"net/http/httptest"

	"github.com/heddle-run/heddle/client"
)

// inProcess passes a client's requests straight to the API's handler. It buffers the whole reply, so it cannot carry a
// stream. A handler that aborts also aborts the browser's request, since they share a goroutine.
type inProcess struct{ api http.Handler }

func (t inProcess) RoundTrip(out *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	t.api.ServeHTTP(reply, out.Clone(out.Context()))
	if err := out.Context().Err(); err != nil { // the reply may be empty
		return nil, err
	}
	return reply.Result(), nil
}

// client calls the API with a token, a session's secret or a link's code.
func (d *dashboard) client(secret string) *client.Client {
	c, err := client.New(client.Config{URL: "http://controller", Token: secret, HTTP: d.api})
	if err != nil {
		panic(err) // only the URL can be at fault
	}
	return c
}

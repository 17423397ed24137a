package dashboard

import (
	"bytes"
	"encoding/json"
	"net/http"

	"github.com/heddle-run/heddle/client"
)

// forward answers with the API's own reply to the same path and query, as it is written. It is for
// downloads, which inProcess would hold in memory whole. A refusal is returned, to be shown as a page.
func (d *dashboard) forward(w http.ResponseWriter, v *visit) error {
	return d.forwardFrom(w, v, v.URL.RequestURI())
}

func (d *dashboard) forwardFrom(w http.ResponseWriter, v *visit, path string) error {
	session, err := v.Cookie(sessionCookie)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(v.Context(), http.MethodGet, "/api/v1"+path, http.NoBody)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+session.Value)
	if ranges := v.Header.Get("Range"); ranges != "" {
		request.Header.Set("Range", ranges)
	}
	reply := &forwarded{ResponseWriter: w}
	d.handler.ServeHTTP(reply, request)
	if reply.refusal == nil {
		return nil
	}
	var problem client.Problem
	if err := json.Unmarshal(reply.refusal.Bytes(), &problem); err != nil {
		return err
	}
	return &problem
}

// forwarded passes a success on, and keeps the body of a refusal.
type forwarded struct {
	http.ResponseWriter
	refusal *bytes.Buffer
}

func (f *forwarded) WriteHeader(status int) {
	if status >= http.StatusBadRequest {
		f.refusal = &bytes.Buffer{}
		return
	}
	f.ResponseWriter.WriteHeader(status)
}

func (f *forwarded) Write(data []byte) (int, error) {
	if f.refusal != nil {
		return f.refusal.Write(data)
	}
	return f.ResponseWriter.Write(data)
}

// Unwrap lets the API flush a stream.
func (f *forwarded) Unwrap() http.ResponseWriter { return f.ResponseWriter }

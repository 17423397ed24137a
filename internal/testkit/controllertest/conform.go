package controllertest

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/go-chi/chi/v5"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/api"
	"github.com/heddle-run/heddle/internal/testkit"
)

// Spec is openapi.yaml, loaded once.
var Spec = sync.OnceValue(func() *openapi3.T { return testkit.Must(openapi3.NewLoader().LoadFromData(heddle.OpenAPI)) })

var patterns = sync.OnceValue(func() *chi.Mux {
	mux := chi.NewMux()
	for path, item := range Spec().Paths.Map() {
		for method := range item.Operations() {
			mux.Method(method, api.Prefix+path, http.NotFoundHandler())
		}
	}
	return mux
})

// conforming fails the test on a JSON reply that openapi.yaml does not describe.
type conforming struct {
	tb testing.TB
	*http.Transport
}

func (c conforming) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := c.Transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	path, known := strings.CutPrefix(patterns().Find(chi.NewRouteContext(), req.Method, req.URL.EscapedPath()), api.Prefix)
	if kind := resp.Header.Get("Content-Type"); !known || kind != "application/json" && kind != "application/problem+json" {
		return resp, nil
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	route := &routers.Route{Spec: Spec(), Method: req.Method, Operation: Spec().Paths.Value(path).GetOperation(req.Method)}
	if err := openapi3filter.ValidateResponse(req.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, Route: route},
		Status:                 resp.StatusCode, Header: resp.Header, Body: io.NopCloser(bytes.NewReader(body)),
	}); err != nil {
		c.tb.Errorf("the reply to %s %s does not match openapi.yaml: %.2000v", req.Method, req.URL.Path, err)
	}
	reply := *resp
	reply.Body = io.NopCloser(bytes.NewReader(body))
	return &reply, nil
}

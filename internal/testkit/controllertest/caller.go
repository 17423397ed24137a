package controllertest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/api"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
)

// Caller calls the API with one token: through the generated client, or in plain JSON as curl would.
type Caller struct {
	Token string
	API   *client.Client

	tb      testing.TB
	cluster *Cluster
}

// Reply is a whole reply. Its checks end the test, so they belong in the test's own goroutine.
type Reply struct {
	Status int // 0 if none came; Body then says why
	Header http.Header
	Body   string

	tb      testing.TB
	request string
}

// Call sends a request to a path under /api/v1. The body is text as it is, or
// else a value to encode. Headers come as names and values in turn.
func (c *Caller) Call(method, path string, body any, headers ...string) *Reply {
	text, isText := body.(string)
	if !isText && body != nil {
		text = string(testkit.Must(json.Marshal(body)))
	}
	req := testkit.Must(http.NewRequest(method, c.cluster.URL()+api.Prefix+path, strings.NewReader(text)))
	req.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	reply := &Reply{tb: c.tb, request: method + " " + path}
	resp, err := c.cluster.http.Do(req)
	if err != nil {
		reply.Body = err.Error()
		return reply
	}
	defer resp.Body.Close()
	if got, err := io.ReadAll(resp.Body); err != nil {
		reply.Body = err.Error()
	} else {
		reply.Status, reply.Header, reply.Body = resp.StatusCode, resp.Header, string(got)
	}
	return reply
}

// Get is Call for a GET.
func (c *Caller) Get(path string) *Reply { return c.Call(http.MethodGet, path, nil) }

// Post is Call for a POST.
func (c *Caller) Post(path string, body any) *Reply { return c.Call(http.MethodPost, path, body) }

// Put is Call for a PUT.
func (c *Caller) Put(path string, body any) *Reply { return c.Call(http.MethodPut, path, body) }

// Patch is Call for a PATCH.
func (c *Caller) Patch(path string, body any) *Reply { return c.Call(http.MethodPatch, path, body) }

// Delete is Call for a DELETE.
func (c *Caller) Delete(path string) *Reply { return c.Call(http.MethodDelete, path, nil) }

// Await waits until GET path has each field at its value. They come as in Reply.Has.
func (c *Caller) Await(path string, fields ...any) (reply *Reply) {
	c.tb.Helper()
	testkit.Eventually(c.tb, func() error {
		reply = c.Get(path)
		return reply.lacks(fields)
	})
	return reply
}

// Is ends the test unless the reply has the status.
func (r *Reply) Is(status int) *Reply {
	r.tb.Helper()
	if r.Status != status {
		r.tb.Fatalf("%s: want status %d, got %d: %.2000s", r.request, status, r.Status, r.Body)
	}
	return r
}

// OK ends the test unless the reply is a success.
func (r *Reply) OK() *Reply {
	r.tb.Helper()
	if r.Status/100 != 2 {
		r.tb.Fatalf("%s: want success, got %d: %.2000s", r.request, r.Status, r.Body)
	}
	return r
}

// Refused ends the test unless the reply is a problem with the status and code, whose detail names all the causes.
func (r *Reply) Refused(status int, code string, causes ...string) *Reply {
	r.tb.Helper()
	r.Is(status)
	if r.Get("code").String() != code || slices.ContainsFunc(causes, func(cause string) bool { return !strings.Contains(r.Get("detail").String(), cause) }) {
		r.tb.Fatalf("%s: want the code %s and a detail with %q, got %s", r.request, code, causes, r.Body)
	}
	return r
}

// Get finds a field by its gjson path, such as items.#.id.
func (r *Reply) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// Strings finds a list by its gjson path.
func (r *Reply) Strings(path string) (list []string) {
	for _, item := range r.Get(path).Array() {
		list = append(list, item.String())
	}
	return list
}

// Has ends the test unless the reply is a success with each field at its value.
// They come as gjson paths and values in turn, and are compared as JSON; nil stands for an absent field too.
func (r *Reply) Has(fields ...any) *Reply {
	r.tb.Helper()
	if err := r.lacks(fields); err != nil {
		r.tb.Fatal(err)
	}
	return r
}

func (r *Reply) lacks(fields []any) error {
	if r.Status/100 != 2 {
		return fmt.Errorf("%s: want success, got %d: %.2000s", r.request, r.Status, r.Body)
	}
	for pair := range slices.Chunk(fields, 2) {
		path := pair[0].(string)
		want := testkit.Must(json.Marshal(gjson.ParseBytes(testkit.Must(json.Marshal(pair[1]))).Value()))
		if got := testkit.Must(json.Marshal(r.Get(path).Value())); string(got) != string(want) {
			return fmt.Errorf("%s: want %s = %s, got %.1000s in %.2000s", r.request, path, want, got, r.Body)
		}
	}
	return nil
}

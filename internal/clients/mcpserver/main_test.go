package mcpserver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/mcpserver"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const shop = "/projects/shop"

// assistant is the SDK's client, connected to a server for the project shop.
type assistant struct {
	t       *testing.T
	session *mcp.ClientSession
	// writes counts the requests to the controller that were not GETs.
	writes atomic.Int64
}

func (a *assistant) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet {
		a.writes.Add(1)
	}
	return http.DefaultTransport.RoundTrip(req)
}

func connect(t *testing.T, url, token string) *assistant {
	t.Helper()
	a := &assistant{t: t}
	api := testkit.Must(client.New(client.Config{URL: url, Token: token, Actor: "ann", HTTP: &http.Client{Transport: a}}))
	server := mcpserver.New(func(_ context.Context, _ mcpserver.Access, use func(tracker.Project) error) error {
		return use(tracker.Project{API: api, Name: "shop"})
	}, false)
	near, far := mcp.NewInMemoryTransports()
	testkit.Must(server.Connect(t.Context(), far, nil))
	a.session = testkit.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil))
	t.Cleanup(func() { a.session.Close() })
	return a
}

// start applies a plan to shop on a new controller, and connects as an admin.
func start(t *testing.T, plan string) (*controllertest.Cluster, *assistant) {
	t.Helper()
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put(shop, `{"prefix": "shop"}`).OK()
	c.Post(shop+"/apply", plan).OK()
	return c, connect(t, c.URL(), c.Token)
}

// dispatching is a plan whose beads, which have these ids, get one attempt each.
func dispatching(moreSettings string, ids ...string) string {
	var beads []string
	for _, id := range ids {
		beads = append(beads, fmt.Sprintf(`{"id": %q, "title": "Do %[1]s"}`, id))
	}
	return `{"beads": [` + strings.Join(beads, ",") + `], "settings": {` + moreSettings +
		`"workers": {"default": {"command": ["work"]}, "tests": {"command": ["test"]}}, "dispatch": {"enabled": true, "maxAttempts": 1}}}`
}

const landsOnApproval = `"repository": {"url": "/srv/shop.git", "gate": "tests", "land": "approve"},`

// submit has a bead's worker leave files, and waits until that change awaits approval.
func submit(c *controllertest.Cluster, host *controllertest.GitAgent, bead string, files gitsim.Files) {
	host.Submit(bead, files)
	awaitChange(c, host, bead, "awaiting-approval")
}

func awaitChange(c *controllertest.Cluster, host *controllertest.GitAgent, bead, state string) {
	host.Until(func() error {
		if got := c.Get(shop + "/changes?newestFirst=true&bead=" + bead).Get("items.0.state").Str; got != state {
			return fmt.Errorf("the change is %q", got)
		}
		return nil
	})
}

func (a *assistant) tools() []*mcp.Tool {
	return testkit.Must(a.session.ListTools(a.t.Context(), nil)).Tools
}

// reply is a tool's JSON, and the text that came after it.
type reply struct {
	t           *testing.T
	facts, text string
}

func (a *assistant) send(tool, args string) (r reply, failed bool) {
	a.t.Helper()
	result, err := a.session.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
	if err != nil {
		a.t.Fatalf("%s %s: %v", tool, args, err)
	}
	r = reply{t: a.t, facts: result.Content[0].(*mcp.TextContent).Text}
	if len(result.Content) > 1 {
		r.text = result.Content[1].(*mcp.TextContent).Text
	}
	return r, result.IsError
}

// call wants the tool to succeed, with no empty field in its reply.
func (a *assistant) call(tool, args string) reply {
	a.t.Helper()
	r, failed := a.send(tool, args)
	if failed || !json.Valid([]byte(r.facts)) {
		a.t.Fatalf("%s %.200s: %s", tool, args, r.facts)
	}
	for _, empty := range []string{`":null`, `":""`, `":[]`, `":{}`, `":"0001-`} {
		if strings.Contains(r.facts, empty) {
			a.t.Errorf("%s has an empty field: %s", tool, r.facts)
		}
	}
	return r
}

// refused wants a tool error that has each of the texts.
func (a *assistant) refused(tool, args string, texts ...string) {
	a.t.Helper()
	r, failed := a.send(tool, args)
	if !failed || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(r.facts, text) }) {
		a.t.Errorf("%s %.200s gave %s, want an error with %q", tool, args, r.facts, texts)
	}
}

func (r reply) get(path string) string { return gjson.Get(r.facts, path).String() }

// has takes pairs of a gjson path and its value.
func (r reply) has(fields ...string) reply {
	r.t.Helper()
	for pair := range slices.Chunk(fields, 2) {
		if got := r.get(pair[0]); got != pair[1] {
			r.t.Errorf("%s is %.300q, want %.300q, in %.1000s", pair[0], got, pair[1], r.facts)
		}
	}
	return r
}

package api_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
	"github.com/heddle-run/heddle/internal/testkit/hooktest"
)

var (
	requestSeed   = flag.Uint64("requests.seed", 1, "seeds the requests that are made from openapi.yaml")
	requestRounds = flag.Int("requests.rounds", 15, "how many are made for each operation, at least")
)

// The cluster itself fails the test on a reply that openapi.yaml does not describe, and on a logged error.
func TestRequestsMadeFromTheContractGetOnlyItsReplies(t *testing.T) {
	t.Parallel()
	var log journal
	c := controllertest.Start(t, controllertest.Options{Log: log.handler(), FetchWait: time.Millisecond})
	landing, planning, receiver := furnishLanding(c), furnishPlanning(c), hooktest.Start(t, hooktest.Always(http.StatusOK))
	// Whatever is accepted is also dispatched, so that nothing stored can break a pass unnoticed.
	c.Agent("worker", 2).Work(controllertest.Linger)
	g := &generator{Rand: rand.New(rand.NewPCG(*requestSeed, 0))}
	statuses, succeeded := map[int]int{}, map[string]bool{}
	for round := range 2 * *requestRounds {
		g.furnish(c, round)
		all := routes()
		if round >= *requestRounds { // The later rounds are for the operations that chance has yet to get a request through to.
			all = slices.DeleteFunc(all, func(r route) bool { return succeeded[r.id] })
		}
		g.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		for _, r := range all {
			g.mischief = []float64{0, 0.05, 0.25}[g.IntN(3)]
			known := g.known
			switch {
			case aboutLanding.MatchString(r.pattern):
				g.known = landing
			case strings.Contains(r.pattern, "plans"):
				g.known = planning
			case strings.HasPrefix(r.pattern, "/parts"), strings.HasPrefix(r.pattern, "/file-sets"):
				g.known = furnishStorage(c)
			case strings.HasPrefix(r.pattern, "/webhooks"):
				g.known = furnishWebhook(c, receiver.URL)
			}
			path, body, headers := g.request(r)
			g.known = known
			reply := c.Call(r.method, path, body, headers...)
			statuses[reply.Status]++
			succeeded[r.id] = succeeded[r.id] || reply.Status/100 == 2
			if reply.Status/100 != 2 && (reply.Status/100 != 4 || reply.Header.Get("Content-Type") != "application/problem+json") {
				t.Errorf("%s %.300s %.2000s: got %d %.300s", r.method, path, body, reply.Status, reply.Body)
			}
		}
	}
	if strings.Contains(log.String(), "level=WARN") {
		t.Errorf("a replica warned:\n%.2000s", log.String())
	}
	never := slices.DeleteFunc(slices.Sorted(maps.Keys(succeeded)), func(id string) bool { return succeeded[id] })
	t.Logf("replies by status: %v; never accepted: %v", statuses, never)
	if len(never) > len(succeeded)/8 || statuses[http.StatusBadRequest] == 0 {
		t.Errorf("the requests do not reach both sides of validation: never accepted are %v", never)
	}
}

// Chance seldom brings one extreme value as far as a pass, where it could stop every project.
func TestExtremeValuesAreRefusedOrWork(t *testing.T) {
	t.Parallel()
	var log journal
	c := controllertest.Start(t, controllertest.Options{Log: log.handler()})
	c.Agent("host", 2).Work(controllertest.Succeed)
	fill := strings.NewReplacer("HUGE", "9223372036854775807", "LONG", incompressible()).Replace
	accepted := func(method, path, body string) (*controllertest.Reply, bool) {
		reply := c.Call(method, fill(path), fill(body))
		if reply.Status/100 != 2 && reply.Status/100 != 4 {
			t.Errorf("%s %s %s: got %d %s", method, path, body, reply.Status, reply.Body)
		}
		return reply, reply.Status/100 == 2
	}
	for i, dispatch := range []string{`"width": HUGE`, `"width": HUGE, "mode": "wave"`, `"maxAttempts": HUGE, "pauseAfterFailures": HUGE`, `"resources": {"gpu": HUGE}`} {
		project := fmt.Sprint("/projects/p", i)
		if _, ok := accepted(http.MethodPost, project+"/apply", `{"beads": [{"title": "T", "labels": ["res:gpu"], "estimatedMinutes": HUGE}],
			"settings": {"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true, `+dispatch+`}}}`); ok {
			c.Await(project+"/progress", "done", 1)
		}
	}
	for _, join := range []string{`"parallel": true, "parallelism": HUGE`, `"count": HUGE, "repeat": HUGE`, `"group": "LONG"`, `"lifetime": "87600h"`} {
		if run, ok := accepted(http.MethodPost, "/runs", `{"seed": HUGE, "phases": [{"action": "join", "peer": {"command": ["work"]}, `+join+`}]}`); ok {
			c.Await("/runs/"+run.Get("id").String(), "state", "completed")
		}
	}
	c.Put("/projects/p", `{}`).OK()
	for i, field := range []string{
		`"labels": ["worker:LONG"]`, `"status": "LONG", "issue_type": "LONG"`, `"dependencies": [{"depends_on_id": "LONG", "type": "blocks"}]`,
		`"dependencies": [{"depends_on_id": "x", "type": "LONG"}]`, `"priority": HUGE, "estimated_minutes": HUGE`, `"_type": "memory", "key": "LONG"`, `"_type": "LONG"`,
		`"created_at": "0000-01-01T00:00:00+23:59", "defer_until": "9999-12-31T23:59:59-23:59"`,
	} {
		accepted(http.MethodPost, "/projects/p/import", fmt.Sprintf(`{"id": "b%d", "title": "T", %s}`, i, field))
	}
	for _, path := range []string{"/projects/p/beads", "/projects/p/export", "/projects/p/board", "/events?after=HUGE.0", "/peers/1/logs?tail=HUGE", "/peers?run=HUGE"} {
		accepted(http.MethodGet, path, "")
	}
	if strings.Contains(log.String(), "level=WARN") {
		t.Errorf("a replica warned:\n%.2000s", log.String())
	}
}

// generator makes values that fit a schema, except as often as mischief says.
type generator struct {
	*rand.Rand
	mischief float64
	known    map[string][]string // things that exist, by the names of the fields that take them
}

// furnish makes anew what the last round may have closed or deleted.
func (g *generator) furnish(c *controllertest.Cluster, round int) {
	project, agent := fmt.Sprint("p", round), fmt.Sprint("host", round)
	c.Post("/projects/"+project+"/apply", `{"settings": `+workerSettings+`, "beads": [{"id": "e", "title": "E", "type": "epic"},
		{"id": "a", "title": "A", "parent": "e"}, {"id": "b", "title": "B", "dependsOn": ["a"]}, {"id": "c", "title": "C"}]}`).OK()
	c.Post("/projects/"+project+"/beads/a/close", nil).OK()
	c.Agent(agent, 1, func(r *client.Registration) { r.Instance = "one" })
	beads := []string{"a", "b", "c", "e", "e"}
	g.known = map[string][]string{
		"project": {project}, "agent": {agent}, "agentId": {agent}, "instance": {"one"}, "peer": {"1", "2", "3"},
		"run":   {c.Post("/runs", scenarioOfOnePeer).OK().Get("id").String()},
		"token": {c.Post("/tokens", `{"role": "reader"}`).OK().Get("id").String()},
		"id":    append(beads, "new"), "other": beads, "parent": beads, "dependsOn": beads, "blocks": beads, "only": beads, "ids": beads, "around": beads, "family": beads,
		"type":   {"task", "epic", "blocks", "parent-child", "waits-for"},
		"status": {"open", "closed", "blocked", "in_progress", "deferred", "tombstone"},
		"labels": {"x", "worker:boxed", "area:a", "res:gpu"}, "worker": {"default"}, "action": {"join"}, "metadata": {`{"gate":"any-children"}`},
		"after": {"", "", "", "MQ", "ImEi", "W10", "e30", "LTE", "OTk5OTk5OTk5OTk5", "WzEsMiwiYSJd", "1.1", "now"},
	}
}

var aboutLanding = regexp.MustCompile(`/(changes|branch|git-tasks|work)\b`)

// furnishLanding makes a project with changes that await approval, and a git task. It returns what the routes about those take.
func furnishLanding(c *controllertest.Cluster) map[string][]string {
	host := c.GitAgent("builder", 3, gitsim.New(gitsim.Files{"README": "hello"}))
	c.Post("/projects/code/apply", `{"beads": [{"id": "a", "title": "A"}, {"id": "b", "title": "B"}, {"id": "c", "title": "C"}], "settings": {
		"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true}, "repository": {"url": "/r", "gate": "none", "land": "approve"}}}`).OK()
	for _, id := range []string{"a", "b", "c"} {
		host.Submit(id, gitsim.Files{id: id})
	}
	host.Idle = true
	c.Post("/projects/code/branch/fetch", nil).OK()
	host.Step()
	c.Put("/agents/builder/enabled", `{"enabled": false}`).OK()
	return map[string][]string{
		"project": {"code"}, "agent": {"builder"}, "task": host.GitTasks, "change": {"1", "2", "3"}, "changeId": {"1", "2", "3"},
		"peerId": {"1", "2"}, "bead": {"a"}, "state": {"queued", "landed"}, "after": {"", "", "MQ"},
	}
}

// furnishPlanning makes a project with a planner and a plan. It returns what the routes about those take.
func furnishPlanning(c *controllertest.Cluster) map[string][]string {
	c.Post("/projects/ideas/apply", `{"beads": [{"id": "a", "title": "A"}],
		"settings": {"workers": {"default": {"command": ["plan"], "agentId": "absent"}}, "planning": {"worker": "default"}}}`).OK()
	plan := c.Post("/projects/ideas/replans", nil).OK().Get("id").String()
	return map[string][]string{"project": {"ideas"}, "id": {plan, plan, "a"}, "epic": {"a", plan}}
}

// furnishStorage stores a part and a set, and returns what the routes about those take.
func furnishStorage(c *controllertest.Cluster) map[string][]string {
	const digest = "2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881"
	c.Put("/parts/"+digest, "x").OK()
	set := c.Post("/file-sets", `{"files": []}`).OK().Get("id").String()
	return map[string][]string{"digest": {digest}, "parts": {digest}, "sha256": {digest}, "set": {set}, "after": {"", "", "ImEi"}}
}

// furnishWebhook makes a webhook, and returns what the routes about those take. The only address among that is the test's own receiver.
func furnishWebhook(c *controllertest.Cluster, receiver string) map[string][]string {
	id := c.Post("/webhooks", client.NewWebhook{URL: receiver, Kinds: []string{"branch.red"}}).OK().Get("id").String()
	return map[string][]string{
		"webhook": {id}, "url": {receiver}, "dashboardUrl": {receiver}, "project": {"ideas"}, "format": {"json", "slack"}, "kinds": {"run.ended", "plan.requested"},
	}
}

var (
	oddTexts = []string{
		"", " ", "\x00", "a\x00b", "\xff", "%", "%00", `\`, "'", `"`, "a/b", "a,b", "<b>", "-1", "0", "9223372036854775808", "\n", "\u202e", "名前",
		"external:x", "0s", "87600h", "1ns", "0000-01-01T00:00:00Z", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59-23:59", strings.Repeat("é", 128),
	}
	oddNumbers = []json.Number{"0", "-1", "1.0", "1.5", "1e3", "2147483647", "2147483648", "9223372036854775807", "9223372036854775808", "-9223372036854775808", "1e400"}
	oddValues  = []any{nil, true, 1, "text", []any{}, []any{nil}, map[string]any{}, map[string]any{"unknown": 1}}
)

// incompressible is text too long for an index's row, however Postgres packs it.
func incompressible() string {
	random, text := rand.New(rand.NewPCG(1, 1)), make([]byte, 4000)
	for i := range text {
		text[i] = byte('a' + random.IntN(26))
	}
	return string(text)
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

func (g *generator) errs() bool { return g.Float64() < g.mischief }

func (g *generator) request(r route) (path, body string, headers []string) {
	item := controllertest.Spec().Paths.Value(r.pattern)
	op, query := item.GetOperation(r.method), url.Values{}
	path = r.pattern
	for _, ref := range slices.Concat(item.Parameters, op.Parameters) {
		p := ref.Value
		text := strings.Trim(fmt.Sprint(g.value(p.Name, p.Schema.Value)), "[]")
		switch {
		case p.In == openapi3.ParameterInPath && text == "":
			path = strings.Replace(path, "{"+p.Name+"}", "%20", 1)
		case p.In == openapi3.ParameterInPath:
			path = strings.Replace(path, "{"+p.Name+"}", url.PathEscape(text), 1)
		case g.IntN(4) > 0 || p.Name == "follow": // that reply would not end
		case p.In == openapi3.ParameterInQuery:
			query.Add(p.Name, text)
		default:
			headers = append(headers, p.Name, url.PathEscape(text)+fmt.Sprint(g.IntN(1000)))
		}
	}
	if g.errs() {
		headers = append(headers, "Heddle-Actor", url.PathEscape(pick(g, oddTexts)))
	}
	if op.RequestBody != nil {
		body = g.body(op.RequestBody.Value.Content.Get("application/json"))
	}
	return path + "?" + query.Encode(), body, headers
}

func (g *generator) body(content *openapi3.MediaType) string {
	var value any
	if content != nil {
		value = g.value("", content.Schema.Value)
	} else {
		value = g.value("", bdLine)
	}
	text := string(testkit.Must(json.Marshal(value)))
	if g.errs() && g.IntN(3) == 0 {
		return text[:g.IntN(len(text))]
	}
	return text
}

// bdLine stands in for the one body that has no schema.
var bdLine = func() *openapi3.Schema {
	text, number, at := openapi3.NewStringSchema(), openapi3.NewIntegerSchema(), openapi3.NewDateTimeSchema()
	listOf := func(fields map[string]*openapi3.Schema) *openapi3.Schema {
		return openapi3.NewArraySchema().WithItems(openapi3.NewObjectSchema().WithProperties(fields))
	}
	return openapi3.NewObjectSchema().WithRequired([]string{"id", "title"}).WithProperties(map[string]*openapi3.Schema{
		"id": text, "title": text, "status": text, "issue_type": text, "assignee": text, "priority": number, "estimated_minutes": number,
		"created_at": at, "updated_at": at, "closed_at": at, "defer_until": at, "labels": openapi3.NewArraySchema().WithItems(text),
		"dependencies": listOf(map[string]*openapi3.Schema{"depends_on_id": text, "type": text, "metadata": text, "created_at": at}),
		"comments":     listOf(map[string]*openapi3.Schema{"id": text, "text": text, "created_at": at}),
	})
}()

func (g *generator) value(name string, s *openapi3.Schema) any {
	switch {
	case g.errs() && g.IntN(4) == 0:
		return pick(g, oddValues)
	case len(s.AllOf)+len(s.OneOf) > 0:
		return g.value(name, pick(g, slices.Concat(s.AllOf, s.OneOf)).Value)
	case s.Type.Is("object"):
		return g.object(s)
	case s.Type.Is("array"):
		list := make([]any, int(s.MinItems)+g.IntN(3))
		for i := range list {
			list[i] = g.value(name, s.Items.Value)
		}
		return list
	case s.Type.Is("boolean"):
		return g.IntN(2) == 0
	case s.Type.Is("string"):
		return g.text(name, s)
	case g.Float64() < 3*g.mischief: // there are few numbers among the fields
		return pick(g, oddNumbers)
	}
	return 1 + g.IntN(4)
}

func (g *generator) text(name string, s *openapi3.Schema) any {
	switch {
	case g.errs() && g.IntN(3) == 0:
		return incompressible()
	case g.errs() && name == "labels":
		return pick(g, []string{"", "worker:", "area:", "res:"}) + pick(g, oddTexts)
	case g.errs():
		return pick(g, oddTexts)
	case g.known[name] != nil:
		return pick(g, g.known[name])
	case s.Enum != nil:
		return pick(g, s.Enum)
	case s.Format == "go-duration":
		return pick(g, []string{"1ms", "1s", "1h"})
	case s.Format == "date-time":
		return pick(g, []string{"2001-01-01T00:00:00Z", "2999-01-01T00:00:00.123456789+02:00"})
	case s.Format == "byte":
		return "e30="
	}
	return pick(g, []string{"default", "one", "two"})
}

func (g *generator) object(s *openapi3.Schema) map[string]any {
	object := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		// A few fields at a time: with many, one is nearly always refused, and hides the rest.
		if slices.Contains(s.Required, name) || name == "command" || name == "peer" || g.IntN(len(s.Properties)+2) < 2 {
			object[name] = g.value(name, s.Properties[name].Value)
		}
	}
	if more := s.AdditionalProperties.Schema; more != nil {
		object[fmt.Sprint(g.text("", openapi3.NewStringSchema()))] = g.value("", more.Value)
	}
	return object
}

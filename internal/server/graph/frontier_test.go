package graph_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// plainBead is a line of an export, read without any of Heddle's code.
type plainBead struct {
	ID, Status, Assignee string
	Type                 string    `json:"issue_type"`
	DeferUntil           time.Time `json:"defer_until"`
	Labels               []string
	Dependencies         []struct {
		Target         string `json:"depends_on_id"`
		Type, Metadata string
	}
}

// plainGraph applies the ready rule as it is written, from nothing, each time.
type plainGraph map[string]*plainBead

func (g plainGraph) live(id string) bool {
	return g[id] != nil && !slices.Contains([]string{"closed", "pinned", "tombstone"}, g[id].Status)
}

func (g plainGraph) present(id string) bool { return g[id] != nil && g[id].Status != "tombstone" }

func (g plainGraph) hasChild(parent string, such func(*plainBead) bool) bool {
	for _, b := range g {
		for _, d := range b.Dependencies {
			if d.Type == "parent-child" && d.Target == parent && such(b) {
				return true
			}
		}
	}
	return false
}

func (g plainGraph) hasLiveChild(id string) bool {
	return g.hasChild(id, func(b *plainBead) bool { return g.live(b.ID) })
}

func (g plainGraph) blocked(id string) bool {
	if !g.live(id) {
		return false
	}
	for _, d := range g[id].Dependencies {
		released := strings.Contains(d.Metadata, "any-children") && g.hasChild(d.Target, func(b *plainBead) bool { return b.Status == "closed" })
		if (d.Type == "blocks" || d.Type == "conditional-blocks") && g.live(d.Target) ||
			d.Type == "waits-for" && g.present(d.Target) && g.hasLiveChild(d.Target) && !released ||
			d.Type == "parent-child" && g.blocked(d.Target) {
			return true
		}
	}
	return false
}

func (g plainGraph) ready(id string) bool {
	b := g[id]
	deferred := b.DeferUntil.After(time.Now())
	for _, d := range b.Dependencies {
		deferred = deferred || d.Type == "parent-child" && g.present(d.Target) && g[d.Target].DeferUntil.After(time.Now())
	}
	return b.Status == "open" && b.Type != "gate" && !deferred && !g.blocked(id)
}

func (g plainGraph) lacksPrerequisite(id string) bool {
	for _, d := range g[id].Dependencies {
		if slices.Contains([]string{"blocks", "conditional-blocks", "waits-for"}, d.Type) && !g.present(d.Target) {
			return true
		}
	}
	return false
}

func (g plainGraph) dispatchable(id string) bool {
	b := g[id]
	return g.ready(id) && !g.lacksPrerequisite(id) && b.Type == "task" && b.Assignee == "" && !g.hasLiveChild(id) && !slices.Contains(b.Labels, "no-dispatch") && !g.underSetAside(id)
}

func (g plainGraph) underSetAside(id string) bool {
	for _, d := range g[id].Dependencies {
		if d.Type != "parent-child" || !g.present(d.Target) {
			continue
		}
		p := g[d.Target]
		aside := p.Status == "blocked" || p.Status == "deferred" || slices.Contains(p.Labels, "no-dispatch") || p.DeferUntil.After(time.Now())
		if (aside || g.lacksPrerequisite(p.ID)) && g.live(p.ID) || g.underSetAside(p.ID) {
			return true
		}
	}
	return false
}

func (g plainGraph) where(rule func(id string) bool) (ids []string) {
	for id := range g {
		if rule(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// meddler makes random changes among a few ids, so that they often meet.
type meddler struct {
	*tracker
	*rand.Rand
	deletes int
}

func (m *meddler) pick(choices ...string) string { return choices[m.IntN(len(choices))] }
func (m *meddler) id() string                    { return fmt.Sprintf("b%d", m.IntN(9)) }

func (m *meddler) edge() (edgeType, metadata string) {
	return m.pick("blocks", "blocks", "conditional-blocks", "waits-for", "waits-for", "parent-child", "parent-child", "parent-child", "related"),
		m.pick("{}", `{"gate":"any-children"}`)
}

func (m *meddler) deferral() string {
	return m.pick("null", "null", `"2001-01-01T00:00:00Z"`, `"2999-01-01T00:00:00Z"`)
}

func (m *meddler) line() string {
	id := m.id()
	var edges []string
	for range m.IntN(3) {
		edgeType, metadata := m.edge()
		edges = append(edges, fmt.Sprintf(`{"issue_id":%q,"depends_on_id":%q,"type":%q,"metadata":%q}`, id, m.id(), edgeType, metadata))
	}
	if len(edges) == 2 && edges[0][:40] == edges[1][:40] { // one edge to a target, so that the plain rule need not choose
		edges = edges[:1]
	}
	return fmt.Sprintf(`{"id":%q,"title":"t","status":%q,"issue_type":%q,"defer_until":%s,"updated_at":%q,"dependencies":[%s]}`,
		id, m.pick("open", "open", "open", "closed", "pinned"), m.pick("task", "task", "epic"), m.deferral(),
		time.Now().Add(time.Hour).Format(time.RFC3339Nano), strings.Join(edges, ","))
}

func (m *meddler) change() (string, *controllertest.Reply) {
	id := m.id()
	edgeType, metadata := m.edge()
	switch kind := m.pick("create", "create", "link", "link", "link", "unlink", "re-parent", "close", "close", "reopen", "defer", "edit", "claim", "delete", "import"); {
	case kind == "create":
		more := m.pick(``, ``, fmt.Sprintf(`, "dependencies": [{"id": %q, "type": %q}]`, m.id(), edgeType), `, "labels": ["no-validate"]`)
		return kind, m.create(fmt.Sprintf(`%s "type": %q%s`, id, m.pick("task", "task", "epic"), more))
	case kind == "link":
		return kind, m.Put(m.bead(id)+"/dependencies/"+m.id(), map[string]string{"type": edgeType, "metadata": metadata})
	case kind == "unlink":
		return kind, m.Delete(m.bead(id) + "/dependencies/" + m.id())
	case kind == "re-parent":
		return kind, m.Patch(m.bead(id), map[string]string{"parent": m.pick("", m.id(), m.id())})
	case kind == "close":
		return kind, m.Post(m.bead(id)+"/close", map[string]bool{"force": m.IntN(2) == 0})
	case kind == "reopen":
		return kind, m.Post(m.bead(id)+"/reopen", nil)
	case kind == "defer":
		return kind, m.Patch(m.bead(id), `{"deferUntil": `+m.deferral()+`}`)
	case kind == "edit":
		return kind, m.Patch(m.bead(id), m.pick(`{"type": "gate"}`, `{"type": "task"}`, `{"status": "pinned"}`,
			`{"status": "blocked"}`, `{"status": "deferred"}`, `{"labels": ["no-dispatch"]}`, `{"labels": []}`))
	case kind == "claim":
		return kind, m.Post(m.bead(id)+"/claim", `{"assignee": "agent-1"}`)
	case kind == "delete" && m.deletes < 2: // an id cannot be used again
		m.deletes++
		return kind, m.Delete(m.bead(id) + "?force=true")
	default:
		return "import", m.load(m.line(), m.line())
	}
}

func TestTheStoredFrontierEqualsThePlainRuleAfterEveryChange(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{Replicas: 2})
	made := map[string]int{}
	for seed := range uint64(5) {
		m := &meddler{tracker: open(t, c, fmt.Sprint("seed-", seed)), Rand: rand.New(rand.NewPCG(seed, 4))}
		for step := range 110 {
			kind, reply := m.change()
			if reply.Status >= http.StatusInternalServerError || reply.Status == 0 {
				reply.OK()
			}
			if reply.Status < http.StatusBadRequest {
				made[kind]++
				m.compare(fmt.Sprintf("seed %d, step %d (%s)", seed, step, kind))
			}
		}
	}
	if len(made) != 11 {
		t.Errorf("not every kind of change was ever made: %v", made)
	}
}

// A pass closes, releases and starts beads by statements of its own.
func TestTheStoredFrontierEqualsThePlainRuleAfterEveryPass(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	agent, ran := c.Agent("host", 2), 0
	for seed := range uint64(6) {
		m := &meddler{tracker: open(t, c, fmt.Sprint("seed-", seed)), Rand: rand.New(rand.NewPCG(seed, 5))}
		m.load(m.web(24)...).OK()
		m.Put(m.root, `{"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true}}`).OK()
		for ; ; ran++ {
			m.Pass()
			g := m.compareLists(fmt.Sprintf("seed %d, after %d beads", seed, ran))
			peers := agent.Sync()
			if len(peers) < 2 {
				wantSet(t, "dispatchable beside a free slot", nil, g.where(g.dispatchable))
			}
			if len(peers) == 0 {
				break
			}
			p := peers[m.IntN(len(peers))]
			if g.blocked(p.BeadID) || g.hasLiveChild(p.BeadID) {
				t.Fatalf("seed %d: %s was started too soon", seed, p.BeadID)
			}
			agent.Sync(p.Exit(0))
		}
	}
	if ran < 60 {
		t.Errorf("only %d beads ran", ran)
	}
}

// web gives the lines of n tasks. Parents come after their children, and all else before, so most can run.
func (m *meddler) web(n int) (lines []string) {
	const family = 4
	for i := range n {
		var edges []string
		edge := func(target int, edgeType, metadata string) {
			edges = append(edges, fmt.Sprintf(`{"issue_id":"b%d","depends_on_id":"b%d","type":%q,"metadata":%q}`, i, target, edgeType, metadata))
		}
		first := i / family * family
		if parent := first + family - 1; i != parent && m.IntN(2) == 0 {
			edge(parent, "parent-child", "{}")
		}
		for _, target := range m.Perm(first)[:min(first, m.IntN(4))] {
			edge(target, m.pick("blocks", "blocks", "conditional-blocks", "waits-for", "related"), m.pick("{}", `{"gate":"any-children"}`))
		}
		lines = append(lines, fmt.Sprintf(`{"id":"b%d","title":"t","status":"open","issue_type":"task","priority":%d,"dependencies":[%s]}`,
			i, m.IntN(3), strings.Join(edges, ",")))
	}
	return lines
}

func (m *meddler) compareLists(when string) plainGraph {
	m.t.Helper()
	g, lines := plainGraph{}, m.export()
	for _, line := range lines {
		var b plainBead
		if err := json.Unmarshal([]byte(line), &b); err != nil {
			m.t.Fatal(err)
		}
		g[b.ID] = &b
	}
	when += " in\n" + strings.Join(lines, "")
	wantSet(m.t, "ready at "+when, g.where(g.ready), m.list("/ready?limit=100"))
	wantSet(m.t, "dispatchable at "+when, g.where(g.dispatchable), m.list("/ready?dispatchable=true"))
	wantSet(m.t, "blocked at "+when, g.where(g.blocked), m.list("/beads?blocked=true"))
	return g
}

func (m *meddler) compare(when string) {
	m.t.Helper()
	g := m.compareLists(when)
	if id := m.id(); g.present(id) {
		codes := m.Get(m.bead(id) + "/why").OK().Strings("obstacles.#.code")
		// The tracker has no worker and does not dispatch, which is all that holds a dispatchable bead.
		free := slices.Equal(codes, []string{"dispatch_disabled", "unknown_worker"})
		if free != g.dispatchable(id) || g.blocked(id) && !slices.Contains(codes, "blocked") {
			m.t.Fatalf("why %s says %v at %s", id, codes, when)
		}
	}
}

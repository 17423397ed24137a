package api_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// Who may call an operation, besides an admin. "p-" tokens are for the project
// that is asked about, "q-" tokens for another; likewise "other-" for runs and agents.
const (
	adminOnly      = ""
	everyone       = "member reader p-member p-reader q-member "
	projectWriters = "member p-member "
	projectReaders = projectWriters + "reader p-reader p-worker "
	beadWriters    = projectWriters + "p-worker "
	narrowed       = everyone + "p-worker q-worker " // the reply holds only what is theirs
	fleetReaders   = "member reader "
	agents         = "agent host-agent "
	anyAgent       = agents + "other-agent "
)

const scenarioOfOnePeer = `{"phases": [{"action": "join", "peer": {"command": ["serve"], "env": {"KEY": "run-env-value"}}}, {"action": "wait", "duration": "1h"}]}`

// policy is the design's word on every operation, with a body that it accepts. It is kept
// by hand, apart from x-roles, so that opening a route takes two decisions and not one slip.
var policy = map[string]struct{ who, body string }{
	"getOverview":     {who: everyone},
	"listInbox":       {who: everyone},
	"dismissInbox":    {who: "member p-member q-member "},
	"listProjects":    {who: narrowed},
	"getProject":      {who: projectReaders},
	"putProject":      {adminOnly, workerSettings},
	"deleteProject":   {who: adminOnly},
	"bindFolder":      {projectWriters, `{"folder": {"path": "/p"}}`},
	"applyPlan":       {projectWriters, `{}`},
	"importBeads":     {projectWriters, `{"id": "x", "title": "x"}`},
	"exportBeads":     {who: projectReaders},
	"updateDispatch":  {adminOnly, `{}`},
	"leaseDispatch":   {adminOnly, `{"ttl": "1s"}`},
	"releaseDispatch": {who: adminOnly},
	"pauseProject":    {who: projectWriters},
	"resumeProject":   {who: projectWriters},
	"retryFailed":     {who: projectWriters},
	"getProgress":     {who: projectReaders},
	"rerunBeads":      {projectWriters, `{"ids": ["p-2"], "dryRun": true}`},
	"listResults":     {who: projectReaders},
	"getStale":        {who: projectReaders},
	"getUsage":        {who: projectReaders},
	"getAudit":        {who: projectReaders},
	"getDigest":       {who: projectWriters + "reader p-reader "},
	"getStats":        {who: projectReaders},
	"listCycles":      {who: projectReaders},
	"listMemories":    {who: projectReaders},
	"putMemory":       {projectWriters, `{"value": "v"}`},

	"listReady":        {who: projectReaders},
	"getBoard":         {who: projectReaders},
	"getGraph":         {who: projectReaders},
	"claimNext":        {projectWriters, `{}`},
	"listBeads":        {who: projectReaders},
	"createBead":       {beadWriters, `{"title": "t"}`},
	"createBeads":      {beadWriters, `{"beads": [{"bead": {"title": "t"}}]}`},
	"resolveBead":      {who: projectReaders},
	"getBead":          {who: projectReaders},
	"updateBead":       {beadWriters, `{"notes": "n"}`},
	"deleteBead":       {who: projectWriters},
	"putDependency":    {who: beadWriters},
	"deleteDependency": {who: beadWriters},
	"claimBead":        {beadWriters, `{}`},
	"closeBead":        {who: beadWriters},
	"reopenBead":       {who: projectWriters},
	"retryBead":        {who: projectWriters},
	"cancelBead":       {who: projectWriters},
	"approveBead":      {who: projectWriters},
	"rejectBead":       {projectWriters, `{"reason": "r"}`},
	"askQuestion":      {"p-worker", `{"text": "t"}`},
	"answerQuestion":   {projectWriters, `{"text": "t"}`},
	"nudgeBead":        {projectWriters, `{"text": "t"}`},
	"previewTask":      {who: projectReaders},
	"getTask":          {"p-worker q-worker", `{}`},
	"explainBead":      {who: projectReaders},
	"listComments":     {who: projectReaders},
	"addComment":       {beadWriters, `{"text": "t"}`},
	"getBeadFile":      {who: "p-worker q-worker"},

	"listChanges":    {who: projectReaders},
	"getChange":      {who: projectReaders},
	"getChangeDiff":  {who: projectReaders},
	"approveChange":  {who: projectWriters},
	"rejectChange":   {projectWriters, `{"reason": "r"}`},
	"retryBeadClean": {who: projectWriters},
	"getBranch":      {who: projectReaders},
	"fetchBranch":    {who: projectWriters},
	"catchUpBranch":  {who: projectWriters},
	"getCheckout":    {who: "p-worker q-worker"},
	"saveWork":       {agents, `{"peerId": "0", "url": "/r", "work": {}}`},
	"startGitTask":   {who: agents},
	"finishGitTask":  {agents, `{}`},

	"postVerdict":   {projectWriters, `{"met": true}`},
	"listEpics":     {who: projectReaders},
	"getEpic":       {who: projectReaders},
	"validateEpic":  {who: projectWriters},
	"backfillEpics": {who: projectWriters},

	"createPlan":   {projectWriters, `{"documents": [{"text": "A design"}]}`},
	"createReplan": {who: projectWriters},
	"getPlan":      {who: projectReaders},

	"listAgents":       {who: everyone},
	"getAgent":         {who: everyone},
	"registerAgent":    {agents, `{"id": "host", "instance": "i", "defaultCapacity": 1, "runtimes": []}`},
	"syncAgent":        {agents, `{"instance": "i", "seq": 1}`},
	"forgetAgent":      {who: adminOnly},
	"setAgentCapacity": {adminOnly, `{"capacity": null}`},
	"setAgentEnabled":  {adminOnly, `{"enabled": true}`},
	"drainAgent":       {adminOnly, `{"deadline": "1h"}`},

	"listPeers":   {who: narrowed + "run-peer other-run-peer"},
	"getPeer":     {who: projectReaders},
	"getPeerLogs": {who: projectReaders},
	"stopPeer":    {who: adminOnly},

	"listPeerFiles":  {who: projectReaders},
	"getPeerFile":    {who: projectReaders},
	"getPeerArchive": {who: projectReaders},
	"listBeadFiles":  {who: projectReaders},
	"getBeadArchive": {who: projectReaders},
	"listRunFiles":   {who: fleetReaders + "run-peer"},
	"getRunArchive":  {who: fleetReaders + "run-peer"},

	"findMissingParts": {anyAgent, `{"parts": []}`},
	"putPart":          {anyAgent, "hello\n"},
	"getPart":          {who: anyAgent},
	"createFileSet":    {anyAgent, `{"files": []}`},
	"getFileSet":       {who: anyAgent},

	"listRuns":         {who: fleetReaders},
	"getRunTimeline":   {who: fleetReaders},
	"validateScenario": {fleetReaders, scenarioOfOnePeer},
	"startRun":         {adminOnly, scenarioOfOnePeer},
	"getRun":           {who: fleetReaders + "run-peer"},
	"getRunScenario":   {who: fleetReaders},
	"exportRun":        {who: fleetReaders},
	"rerunRun":         {who: adminOnly},
	"stopRun":          {who: adminOnly},

	"listEvents": {who: narrowed},

	"listWebhooks":  {who: adminOnly},
	"createWebhook": {adminOnly, `{"url": "http://127.0.0.1/", "project": "absent"}`}, // It is admitted, and calls nobody.
	"deleteWebhook": {who: adminOnly},
	"testWebhook":   {who: adminOnly},

	"listTokens":       {who: adminOnly},
	"createToken":      {adminOnly, `{"role": "reader"}`},
	"revokeToken":      {who: adminOnly},
	"createSignInLink": {who: everyone},
	"createSession":    {who: everyone + "sign-in-link"},
	"getCaller":        {who: everyone},
	"endSession":       {who: everyone},
}

const workerSettings = `{"dispatch": {"enabled": true, "retryDelay": "0s"},
	"workers": {"default": {"command": ["work"], "env": {"KEY": "worker-env-value"}},
	            "boxed": {"image": "example/box", "files": {"/etc/key": "worker-file-text"}}}}`

// town has two projects and two runs, each with a running peer, and a token of every kind.
type town struct {
	*controllertest.Cluster
	host    *controllertest.Agent
	callers map[string]*controllertest.Caller
	peers   map[string]controllertest.Peer // by their callers' names
	run     string
}

func newTown(t *testing.T, options controllertest.Options) *town {
	t.Helper()
	t.Parallel()
	c := controllertest.Start(t, options)
	w := &town{Cluster: c, host: c.Agent("host", 4), peers: map[string]controllertest.Peer{}}
	w.callers = map[string]*controllertest.Caller{
		"admin": c.Caller, "stored-admin": c.Grant(`{"role": "admin"}`),
		"member": c.Grant(`{"role": "member"}`), "reader": c.Grant(`{"role": "reader"}`),
		"p-member": c.Grant(`{"role": "member", "project": "p"}`), "p-reader": c.Grant(`{"role": "reader", "project": "p"}`),
		"q-member": c.Grant(`{"role": "member", "project": "q"}`), "agent": c.Grant(`{"role": "agent"}`),
		"host-agent": c.Grant(`{"role": "agent", "agentId": "host"}`), "other-agent": c.Grant(`{"role": "agent", "agentId": "other"}`),
	}
	for _, project := range []string{"p", "q"} {
		c.Post("/projects/"+project+"/apply", `{"settings": `+workerSettings+`, "beads": [
			{"id": "`+project+`-1", "title": "Work"}, {"id": "`+project+`-2", "title": "More", "type": "feature"}]}`).OK()
		w.peers[project+"-worker"] = w.host.Begin(project + "-1")
	}
	for _, name := range []string{"other-run-peer", "run-peer"} {
		w.run = c.Post("/runs", scenarioOfOnePeer).OK().Get("id").String()
		w.peers[name] = w.host.AwaitCount(len(w.peers) + 1)[len(w.peers)]
	}
	for name, p := range w.peers {
		w.callers[name] = c.As(p.Spec.Token)
	}
	return w
}

type route struct {
	id, method, pattern string
	roles               []any
}

// routes lists the operations in openapi.yaml, by id.
func routes() (all []route) {
	for pattern, item := range controllertest.Spec().Paths.Map() {
		for method, o := range item.Operations() {
			roles, _ := o.Extensions["x-roles"].([]any)
			all = append(all, route{o.OperationID, method, pattern, roles})
		}
	}
	slices.SortFunc(all, func(a, b route) int { return strings.Compare(a.id, b.id) })
	return all
}

func TestEveryOperationAdmitsExactlyThoseThatItShould(t *testing.T) {
	w := newTown(t, controllertest.Options{})
	fill := strings.NewReplacer("{project}", "p", "{id}", "p-1", "{other}", "p-2", "{key}", "k", "{agent}", "host",
		"{peer}", w.peers["p-worker"].ID, "{run}", w.run, "{token}", "none", "{webhook}", "none", "{change}", "1", "{task}", "1",
		"{digest}", "5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03", "{set}", "none", "/resolve", "/resolve?id=p-1", "/files/content", "/files/content?path=a")
	peerToken := w.callers["p-worker"].Token
	strangers := map[string]string{
		"no token": "", "an unknown token": "ht_" + strings.Repeat("a", 43), "part of the admin's": controllertest.AdminToken[:16],
		"a peer's with another id": strings.Replace(peerToken, "_"+w.peers["p-worker"].ID+"_", "_"+w.peers["q-worker"].ID+"_", 1),
	}
	all := routes()
	if len(all) != len(policy) {
		t.Errorf("openapi.yaml has %d operations, and the policy %d", len(all), len(policy))
	}
	for _, r := range all {
		rule, decided := policy[r.id]
		if !decided {
			t.Errorf("%s is new: say in this test's policy who may call it", r.id)
			continue
		}
		path := fill.Replace(r.pattern)
		for name, token := range strangers {
			if reply := w.As(token).Call(r.method, path, rule.body); reply.Status != http.StatusUnauthorized || reply.Header.Get("WWW-Authenticate") == "" {
				t.Errorf("%s with %s: want 401 and a challenge, got %d %s", r.id, name, reply.Status, reply.Body)
			}
		}
		w.callers["sign-in-link"] = w.As(w.Post("/sign-in-links", nil).OK().Get("code").String())
		names := slices.Sorted(maps.Keys(w.callers))
		for _, role := range r.roles {
			if !slices.Contains(names, role.(string)) && !slices.Contains(names, "p-"+role.(string)) {
				t.Errorf("%s is open to the role %s, which no caller of this test has", r.id, role)
			}
		}
		for _, name := range names {
			reply := w.callers[name].Call(r.method, path, rule.body)
			// Earlier calls change what later ones find, so getting as far as a 404 or a 409 counts.
			admitted := reply.Status/100 == 2 || reply.Status == http.StatusNotFound || reply.Status == http.StatusConflict
			if may := slices.Contains(strings.Fields(rule.who+" admin stored-admin"), name); may && !admitted || !may && reply.Status != http.StatusForbidden {
				t.Errorf("%s as %s: allowed is %t, got %d %s", r.id, name, may, reply.Status, reply.Body)
			}
		}
	}
}

func TestOnlyHealthAndTheContractAreOpenOutsideTheAPI(t *testing.T) {
	w := newTown(t, controllertest.Options{})
	status := func(path, token string) int {
		req := testkit.Must(http.NewRequest(http.MethodGet, w.URL()+path, nil))
		req.Header.Set("Authorization", "Bearer "+token)
		resp := testkit.Must(http.DefaultTransport.RoundTrip(req)) //nolint:bodyclose // on the next line
		defer resp.Body.Close()
		return resp.StatusCode
	}
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 200, "/openapi.yaml": 200, "/metrics": 401, "/": 303, "/projects/p": 303} {
		if got := status(path, ""); got != want {
			t.Errorf("%s with no token: want %d, got %d", path, want, got)
		}
	}
	for name, caller := range w.callers {
		may := slices.Contains(strings.Fields(fleetReaders+"admin stored-admin"), name)
		if got := status("/metrics", caller.Token); may && got != http.StatusOK || !may && got != http.StatusForbidden {
			t.Errorf("/metrics as %s: allowed is %t, got %d", name, may, got)
		}
	}
}

func TestAConfinedTokenListsOnlyWhatIsItsOwn(t *testing.T) {
	w := newTown(t, controllertest.Options{})
	for _, name := range []string{"p-member", "p-reader", "p-worker"} {
		caller := w.callers[name]
		caller.Get("/projects").Has("items.#.name", []string{"p"})
		caller.Get("/peers").Has("items.#.id", []string{w.peers["p-worker"].ID})
		caller.Get("/peers?run="+w.run).Has("items.#", 0)
		caller.Get("/peers?bead=q-1").Has("items.#", 0)
		if projects := slices.Compact(caller.Get("/events").OK().Strings("items.#.project")); !slices.Equal(projects, []string{"p"}) {
			t.Errorf("%s sees the events of %q", name, projects)
		}
		caller.Get("/events").Has(`items.#(kind=="run.started")`, nil)
		for _, path := range []string{"/peers?project=q", "/events?project=q", "/peers/" + w.peers["run-peer"].ID + "/logs", "/projects/%71/beads"} {
			caller.Get(path).Refused(http.StatusForbidden, "forbidden", "project p only")
		}
	}
	runPeer := w.callers["run-peer"]
	runPeer.Get("/peers").Has("items.#.id", []string{w.peers["run-peer"].ID})
	runPeer.Get("/peers?project=p").Has("items.#", 0)
	runPeer.Get("/peers/" + w.peers["run-peer"].ID + "/logs").OK()
	runPeer.Get("/peers/"+w.peers["other-run-peer"].ID).Refused(http.StatusForbidden, "forbidden", "run "+w.run)
}

func TestOnlyAnAdminDefinesWhatRuns(t *testing.T) {
	w := newTown(t, controllertest.Options{})
	for _, plan := range []string{`{"settings": {"workers": {"default": {"command": ["other"]}}}}`, `{"fresh": true}`, `{"settings": {}, "dryRun": true}`} {
		w.callers["member"].Post("/projects/p/apply", plan).Refused(http.StatusForbidden, "forbidden", "only an admin")
	}
	w.Get("/projects/p").Has("workers.default.command", []string{"work"})
}

func TestAWorkerChangesOnlyItsOwnBeadAndThoseThatItFiled(t *testing.T) {
	w := newTown(t, controllertest.Options{})
	worker := w.callers["p-worker"]
	for _, reply := range []*controllertest.Reply{
		worker.Patch("/projects/p/beads/p-2", `{"title": "Mine"}`),
		worker.Post("/projects/p/beads/p-2/close", nil),
		worker.Post("/projects/p/beads/p-2/claim", `{}`),
		worker.Post("/projects/p/beads/p-2/comments", `{"text": "Mine"}`),
		worker.Put("/projects/p/beads/p-2/dependencies/p-1", nil),
		worker.Post("/projects/p/beads", `{"title": "First", "blocks": ["p-2"]}`),
	} {
		reply.Refused(http.StatusForbidden, "forbidden", "p-1")
	}
	w.Get("/projects/p/beads/p-2").Has("version", 1)

	filed := worker.Call(http.MethodPost, "/projects/p/beads", `{"title": "Found"}`, "Heddle-Actor", "admin").Has("createdBy", "peer "+w.peers["p-worker"].ID)
	worker.Patch("/projects/p/beads/"+filed.Get("id").String(), `{"priority": 0}`).OK()

	w.host.Sync(w.peers["p-worker"].Exit(0))
	worker.Get("/projects/p").Refused(http.StatusUnauthorized, "unauthenticated", "has ended")
}

package agentd_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

// lander stands before the real controller, and plays its part in landing. That lets a test give any checkout or git
// task, and see exactly what the agent says of it, and in what order.
type lander struct {
	*stage
	remote  *gittest.Remote
	git     *gittest.Server // nil unless overHTTP was called
	allowed []string
	front   *httptest.Server
	// changed is signalled by set.
	changed chan struct{}

	mu       sync.Mutex
	checkout client.Checkout // of every peer, except for the end of its saveRef
	peerOf   map[string]string
	work     map[string]client.SavedWork
	ends     map[string]client.PeerReport
	tasks    map[string]client.GitTask
	results  map[string]client.GitTaskResult
	// unlisted is the id of a peer to leave out of assignments.
	unlisted string
	// intercept sees each request first, and returns true if it has answered.
	intercept func(http.ResponseWriter, *http.Request) bool
}

const workRefs = "refs/heddle/work/"

// newLander gives each peer a checkout, of a remote that git reaches by its path.
func (s *stage) newLander() *lander {
	l := s.newRecorder()
	l.remote = gittest.New(s.T)
	l.useRemoteAt(l.remote.Dir)
	return l
}

// overHTTP puts the remote behind a server that wants a login. That makes each use of it several times as costly.
func (l *lander) overHTTP() *lander {
	l.git = l.remote.Serve()
	l.useRemoteAt(l.git.URL)
	return l
}

func (l *lander) useRemoteAt(url string) {
	l.allowed, l.checkout = []string{url}, client.Checkout{Remote: client.GitRemote{URL: url, Branch: "heddle"}, SaveRef: workRefs}
}

// newRecorder returns a lander with no remote, for a test that only gives tasks or reads reports.
func (s *stage) newRecorder() *lander {
	l := &lander{
		stage: s, peerOf: map[string]string{}, work: map[string]client.SavedWork{}, ends: map[string]client.PeerReport{},
		tasks: map[string]client.GitTask{}, results: map[string]client.GitTaskResult{}, changed: make(chan struct{}, 1),
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { l.forward(w, r, bytes.Clone) })
	routes.HandleFunc("POST /api/v1/agents/{agent}/sync", l.sync)
	routes.HandleFunc("GET /api/v1/checkout", l.describe)
	routes.HandleFunc("POST /api/v1/agents/{agent}/work", l.saveWork)
	routes.HandleFunc("POST /api/v1/agents/{agent}/git-tasks/{task}/{step}", l.task)
	l.front = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := locked(l, func() func(http.ResponseWriter, *http.Request) bool { return l.intercept }); intercept == nil || !intercept(w, r) {
			routes.ServeHTTP(w, r)
		}
	}))
	s.Cleanup(l.front.Close)
	return l
}

func locked[T any](l *lander, read func() T) T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return read()
}

func (l *lander) set(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// config is for a new agent that may use the remote.
func (l *lander) config(id string) agentd.Config {
	cfg := l.stage.config(id)
	cfg.URL, cfg.Repositories = l.front.URL, l.allowed
	return cfg
}

func (l *lander) forward(w http.ResponseWriter, r *http.Request, edit func([]byte) []byte) {
	request := testkit.Must(http.NewRequestWithContext(r.Context(), r.Method, l.url+r.RequestURI, r.Body))
	request.Header = http.Header{"Authorization": r.Header["Authorization"], "Content-Type": r.Header["Content-Type"]}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if reply.StatusCode == http.StatusOK {
		body = edit(body)
	}
	w.Header().Set("Content-Type", reply.Header.Get("Content-Type"))
	w.WriteHeader(reply.StatusCode)
	_, _ = w.Write(body)
}

func decode[T any](from io.Reader) (value T) {
	if json.NewDecoder(from).Decode(&value) != nil {
		panic(http.ErrAbortHandler) // the agent was killed in the middle of a request
	}
	return value
}

func answer(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value)
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(client.Problem{Title: http.StatusText(status), Status: status, Code: code, Detail: "refused: " + code})
}

func (l *lander) sync(w http.ResponseWriter, r *http.Request) {
	report := decode[client.Report](r.Body)
	l.mu.Lock()
	for i, p := range report.Peers {
		if p.State == client.PeerStateExited && p.ExitCode != nil || p.State == client.PeerStateRemoved {
			l.ends[p.ID] = p
		}
		report.Peers[i].Checkout = nil
	}
	l.mu.Unlock()
	if report.WaitMs > 0 {
		// The controller does not know of what a test changes here, so that breaks off the long poll.
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		r = r.WithContext(ctx)
		go func() {
			select {
			case <-l.changed:
				cancel()
			case <-ctx.Done():
			}
		}()
	}
	r.Body = io.NopCloser(bytes.NewReader(testkit.Must(json.Marshal(report))))
	l.forward(w, r, func(body []byte) []byte {
		assignment := decode[client.Assignment](bytes.NewReader(body))
		l.mu.Lock()
		defer l.mu.Unlock()
		assignment.Peers = slices.DeleteFunc(assignment.Peers, func(p client.AssignedPeer) bool { return p.ID == l.unlisted })
		for _, p := range assignment.Peers {
			if p.Spec != nil {
				p.Spec.Checkout, l.peerOf["Bearer "+p.Spec.Token] = l.remote != nil, p.ID
				if workdir := p.Spec.Worker.Env["WORKDIR"]; workdir != "" { // a project with no repository may not have it
					p.Spec.Worker.Workdir = workdir
				}
			}
		}
		assignment.GitTasks = slices.Sorted(maps.Keys(l.tasks))
		return testkit.Must(json.Marshal(assignment))
	})
}

func (l *lander) describe(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	checkout := l.checkout
	if checkout.SaveRef != "" {
		checkout.SaveRef += l.peerOf[r.Header.Get("Authorization")]
	}
	answer(w, checkout)
}

func (l *lander) saveWork(w http.ResponseWriter, r *http.Request) {
	work := decode[client.SavedWork](r.Body)
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, ended := l.ends[work.PeerID]; ended {
		l.Errorf("the work of peer %s came after its end", work.PeerID)
	}
	l.work[work.PeerID] = work
	w.WriteHeader(http.StatusNoContent)
}

func (l *lander) task(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := r.PathValue("task")
	switch task, listed := l.tasks[id]; {
	case !listed:
		refuse(w, http.StatusNotFound, "task_not_found")
	case r.PathValue("step") == "start":
		answer(w, task)
	default:
		l.results[id] = decode[client.GitTaskResult](r.Body)
		delete(l.tasks, id)
		w.WriteHeader(http.StatusNoContent)
	}
}

// awaitResult returns what the agent reported of a task.
func (l *lander) awaitResult(id string) (result client.GitTaskResult) {
	l.Helper()
	testkit.Eventually(l, func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		var finished bool
		if result, finished = l.results[id]; !finished {
			return fmt.Errorf("task %s is not finished", id)
		}
		return nil
	})
	return result
}

// checkoutOf returns what was reported of an ended peer's checkout.
func (l *lander) checkoutOf(p client.Peer) client.CheckoutReport {
	l.Helper()
	report := locked(l, func() *client.CheckoutReport { return l.ends[p.ID].Checkout })
	if report == nil {
		l.Fatalf("nothing was reported of the checkout of %+v", p)
	}
	return *report
}

// wantSaved checks that a peer's change to these files was pushed, recorded and reported.
func (l *lander) wantSaved(p client.Peer, files ...string) client.SavedWork {
	l.Helper()
	report, work := l.checkoutOf(p), locked(l, func() client.SavedWork { return l.work[p.ID] })
	pushed := l.remote.Refs(workRefs)[workRefs+p.ID]
	if pushed == "" || report != (client.CheckoutReport{Commit: work.Work.Base, Saved: pushed}) || work.Work.Commit != pushed || !slices.Equal(work.Files, files) {
		l.Fatalf("pushed %q, reported %+v, and recorded %+v with %q, want %q\n%s", pushed, report, work.Work, work.Files, files, l.logs(p))
	}
	return work
}

// wantRefused checks that nothing of a peer's left its host, and why.
func (l *lander) wantRefused(p client.Peer, cause string) {
	l.Helper()
	report, pushed := l.checkoutOf(p), l.remote.Refs(workRefs)[workRefs+p.ID]
	if pushed != "" || report.Saved != "" || contains(report.Refusal, cause) != nil {
		l.Errorf("pushed %q and reported %+v, want a refusal with %q\n%s", pushed, report, cause, l.logs(p))
	}
}

package faults

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
)

// mishap is a network fault that affects one request.
type mishap string

const (
	none         mishap = ""
	dropRequest  mishap = "request dropped"
	dropReply    mishap = "reply dropped"
	cutReply     mishap = "reply cut short"
	delayRequest mishap = "request delayed"
	delayReply   mishap = "reply delayed"
	repeat       mishap = "request repeated at once"
	repeatLate   mishap = "request repeated later"
)

var mishaps = []mishap{dropRequest, dropReply, cutReply, delayRequest, delayReply, repeat, repeatLate}

// proxy sends each request to a random replica, dead ones included, and notes the agents' calls.
type proxy struct {
	history  history
	upstream *http.Transport
	life     context.Context
	pending  sync.WaitGroup
	calls    atomic.Int64
	// superseded yields attempts whose bead has since been given to a later one.
	superseded chan attempt

	mu       sync.Mutex
	random   *rand.Rand
	replicas []string
	trouble  float64            // the share of requests that meet a mishap
	latest   map[string]attempt // by bead
}

type attempt struct {
	peer                 int64
	project, bead, token string
}

// door is one client's own address on the proxy.
type door struct {
	*httptest.Server
	// partition, if set, is the fault applied to every request.
	partition atomic.Pointer[mishap]
}

func (p *proxy) open() *door {
	d := &door{}
	d.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m, length := p.draw()
		if cut := d.partition.Load(); cut != nil {
			m = *cut
		} else if m != none {
			p.history.note(entry{What: injected, Text: string(m)})
		}
		p.serve(w, r, m, length)
	}))
	return d
}

func (p *proxy) set(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *proxy) draw() (m mishap, length time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.random.Float64() < p.trouble {
		m = mishaps[p.random.IntN(len(mishaps))]
	}
	return m, between(p.random, 0, 3*time.Second)
}

func (p *proxy) serve(w http.ResponseWriter, r *http.Request, m mishap, length time.Duration) {
	body, err := io.ReadAll(r.Body)
	if err != nil || m == dropRequest {
		panic(http.ErrAbortHandler)
	}
	ctx := r.Context()
	switch m {
	case delayRequest:
		sleep(p.life, length)
		ctx = p.life // it arrives though its sender has given up
	case repeat:
		p.resend(r, body, 0)
	case repeatLate:
		p.resend(r, body, 3*length)
	default:
	}
	resp, err := p.forward(ctx, r, body)
	switch {
	case err != nil:
		http.Error(w, "no reply from the replica", http.StatusBadGateway)
		return
	case m == dropReply:
		panic(http.ErrAbortHandler)
	case m == delayReply:
		sleep(ctx, length)
	}
	maps.Copy(w.Header(), resp.header)
	w.Header().Set("Content-Length", strconv.Itoa(len(resp.body)))
	w.WriteHeader(resp.status)
	if m == cutReply {
		resp.body = resp.body[:len(resp.body)/2]
	}
	_, _ = w.Write(resp.body) // the client may have gone
}

func (p *proxy) resend(r *http.Request, body []byte, after time.Duration) {
	r = r.Clone(p.life)
	p.pending.Go(func() {
		if sleep(p.life, after) {
			_, _ = p.forward(p.life, r, body) // nobody waits for this reply
		}
	})
}

type response struct {
	status int
	header http.Header
	body   []byte
}

func (p *proxy) forward(ctx context.Context, r *http.Request, body []byte) (response, error) {
	var replica string
	p.set(func() { replica = p.replicas[p.random.IntN(len(p.replicas))] })
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	req := testkit.Must(http.NewRequestWithContext(ctx, r.Method, replica+r.URL.RequestURI(), bytes.NewReader(body)))
	req.Header = r.Header.Clone()
	call := p.noteCall(r.URL.Path, body)
	resp, err := p.upstream.RoundTrip(req)
	if err != nil {
		return response{}, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	switch {
	case resp.StatusCode == http.StatusInternalServerError:
		p.history.note(entry{What: broke, Text: r.Method + " " + r.URL.Path})
	case resp.StatusCode == http.StatusOK && err == nil && call != 0:
		p.noteAnswer(call, reply)
	}
	return response{resp.StatusCode, resp.Header, reply}, err
}

// noteCall returns 0 for a request that is neither a sync nor a registration.
func (p *proxy) noteCall(route string, body []byte) int64 {
	if name := path.Base(route); name != "sync" && name != "register" {
		return 0
	}
	var call struct {
		client.Report
		ID string `json:"id"`
	}
	if err := json.Unmarshal(body, &call); err != nil {
		panic(err)
	}
	e := entry{What: asked, Call: p.calls.Add(1), Agent: cmp.Or(call.ID, path.Base(path.Dir(route))), Instance: call.Instance, Seq: call.Seq}
	for _, report := range call.Peers {
		if report.State == client.PeerStateRemoved {
			e.Removed = append(e.Removed, number(report.ID))
		}
		if report.Fault != "" {
			e.Faulted = append(e.Faulted, number(report.ID))
		}
	}
	p.history.note(e)
	return e.Call
}

func (p *proxy) noteAnswer(call int64, reply []byte) {
	var assignment client.Assignment
	if err := json.Unmarshal(reply, &assignment); err != nil {
		panic(err)
	}
	e := entry{What: answered, Call: call, Capacity: assignment.Capacity, Revision: assignment.CapacityRevision}
	for _, assigned := range assignment.Peers {
		s := slot{Peer: number(assigned.ID), Stop: assigned.Desired == client.DesiredStop}
		if spec := assigned.Spec; spec != nil && spec.BeadFile {
			s.Bead, s.Kind = spec.Env["HEDDLE_BEAD_ID"], kind(spec.Worker.Env["KIND"])
			p.sight(attempt{s.Peer, spec.Env["HEDDLE_PROJECT"], s.Bead, spec.Token})
		}
		e.Slots = append(e.Slots, s)
	}
	p.history.note(e)
}

func (p *proxy) sight(a attempt) {
	p.mu.Lock()
	defer p.mu.Unlock()
	earlier := p.latest[a.bead]
	if a.peer <= earlier.peer {
		return
	}
	p.latest[a.bead] = a
	if earlier.peer != 0 {
		select {
		case p.superseded <- earlier:
		default:
		}
	}
}

func number(id string) int64 { return testkit.Must(strconv.ParseInt(id, 10, 64)) }

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err() == nil
}

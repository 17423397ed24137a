package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

// agent is a simulated agentd, with a token and the real protocol.
type agent struct {
	*replica
	id, token     string
	seq, revision int64
}

func (r *replica) register(id, token string, capacity int) *agent {
	body := fmt.Appendf(nil, `{"id":%q,"instance":"one","defaultCapacity":%d,"runtimes":["process"]}`, id, capacity)
	var welcome struct{ CapacityRevision int64 }
	check(json.Unmarshal(must(r.send(token, http.MethodPost, "/agents/register", body)), &welcome))
	return &agent{replica: r, id: id, token: token, revision: welcome.CapacityRevision}
}

func (r *replica) agentToken() string {
	return r.call(http.MethodPost, "/tokens", `{"role":"agent"}`)["secret"].(string)
}

// sync reports that the peers exited 0 and were removed, and returns those that the agent now has.
func (a *agent) sync(finished []string, more string) (peers []string, err error) {
	return a.report(finished, `"state":"removed","exitCode":0`, more)
}

// report is sync with the fields of each peer's entry given.
func (a *agent) report(finished []string, ending, more string) (peers []string, err error) {
	a.seq++
	body := fmt.Appendf(nil, `{"instance":"one","seq":%d,"capacityRevision":%d,%s,"peers":[`, a.seq, a.revision, more)
	for i, id := range finished {
		if i > 0 {
			body = append(body, ',')
		}
		body = fmt.Appendf(body, `{"id":"%s",%s}`, id, ending)
	}
	reply, err := a.send(a.token, http.MethodPost, "/agents/"+a.id+"/sync", append(body, "]}"...))
	gjson.GetBytes(reply, "peers").ForEach(func(_, peer gjson.Result) bool {
		peers = append(peers, peer.Get("id").Str)
		return true
	})
	return peers, err
}

const longPoll = `"waitMs":3000`

// fleet is agents that finish every peer at once.
type fleet struct {
	finished atomic.Int64 // peers whose end the controller has acknowledged
}

// fleet starts the agents, and returns when all are polling.
func (r *replica) fleet(agents, capacity int) *fleet {
	f := &fleet{}
	polling := r.untilTheEnd()
	token := r.agentToken()
	for i := range agents {
		a := polling.register(fmt.Sprintf("agent-%05d", i), token, capacity)
		polling.background(func() (err error) {
			for mine := []string(nil); err == nil; {
				reported := len(mine)
				mine, err = a.sync(mine, longPoll)
				if err == nil {
					f.finished.Add(int64(reported))
				}
			}
			return err
		})
	}
	time.Sleep(200 * time.Millisecond)
	return f
}

// scoped is a replica whose calls are cut off when the experiment ends.
type scoped struct {
	*replica
	running sync.WaitGroup
}

func (r *replica) untilTheEnd() *scoped {
	inner, d, copied := *r.lab, *r.database, *r
	var cancel context.CancelFunc
	inner.ctx, cancel = context.WithCancel(r.ctx)
	d.lab, copied.database = &inner, &d
	s := &scoped{replica: &copied}
	r.later(func() {
		cancel()
		s.running.Wait()
		web.CloseIdleConnections()
	})
	return s
}

// background runs fn. An error before the experiment's end fails the run.
func (s *scoped) background(fn func() error) {
	s.running.Go(func() {
		if err := fn(); err != nil && s.ctx.Err() == nil {
			s.fail(err)
		}
	})
}

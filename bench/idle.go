package main

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// idleAgents keeps a fleet polling one replica, at rest and through an import.
// It gives the longest that any agent was seen unheard; past 10 s it would be offline.
func idleAgents(l *lab, name string, agents int) figures {
	r := l.newDatabase().serve()
	file := layers(l.sized(100_000))
	r.fleet(agents, 8)
	worst := make(chan float64, 1)
	worst <- 0
	sampling := r.untilTheEnd()
	sampling.background(func() (err error) {
		for ; err == nil; time.Sleep(250 * time.Millisecond) {
			var silence float64
			err = r.pool.QueryRow(sampling.ctx, "SELECT extract(epoch FROM clock_timestamp() - min(last_seen)) FROM agents").Scan(&silence)
			worst <- max(<-worst, silence)
		}
		return err
	})
	stop := r.watch()
	time.Sleep(6 * time.Second)
	r.load("p", oneWorker, file)
	time.Sleep(6 * time.Second)
	stop()
	r.expectCount(agents, "agents WHERE seq >= 2")
	silence := <-worst
	worst <- silence
	return figures{name + " silence": silence, name + " memory": r.memory("VmHWM")}
}

// startUp times the programs as whole processes, and weighs an agentd at rest.
func startUp(l *lab) figures {
	d := l.newDatabase()
	r := d.serve()
	r.load("p", oneWorker, layers(l.sized(10_000)))
	got := figures{}
	got["serve start"] = medianTime(5, func(int) { d.serve() }) // on a database that is migrated, to its first authenticated reply
	got["ready command"] = medianTime(21, func(int) {
		ready := exec.CommandContext(l.ctx, l.program("heddle"), "ready", "--json")
		ready.Env = append(r.env(), "HEDDLE_PROJECT=p")
		expect(strings.Contains(string(must(ready.Output())), "Bead number"), "heddle ready listed nothing")
	})
	agentd := r.agentd("process,docker", 8)
	time.Sleep(7 * time.Second)
	got["agentd memory"] = agentd.memory("VmRSS")
	return got
}

// agentd starts a real one, and returns once it has registered.
func (r *replica) agentd(runtimes string, capacity int, env ...string) process {
	state := filepath.Join(r.dir, "state", time.Now().Format("150405.000"))
	p := r.start(r.program("agentd"), append(append(r.env(), env...), "HEDDLE_AGENT_ID=real", "HEDDLE_AGENT_STATE_DIR="+state,
		"HEDDLE_AGENT_RUNTIMES="+runtimes, "HEDDLE_AGENT_CAPACITY="+strconv.Itoa(capacity), "HEDDLE_AGENT_PARALLELISM="+strconv.Itoa(capacity)))
	began := time.Now()
	r.await(10*time.Millisecond, func() bool {
		_, err := r.send(adminToken, http.MethodGet, "/agents/real", nil)
		expect(time.Since(began) < time.Minute, "agentd did not register: %v", err)
		return err == nil
	})
	return p
}

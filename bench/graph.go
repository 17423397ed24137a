package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
)

const oneWorker = `{"workers":{"default":{"command":["work"]}}}`

// shape writes a bd file of n beads. waitsOn gives the numbers of each one's blockers.
func shape(n int, more string, waitsOn func(i int) []int) string {
	var file strings.Builder
	for i := range n {
		fmt.Fprintf(&file, `{"id":"b-%d","title":"Bead number %d","status":"open","priority":2,"issue_type":"task",`+
			`"created_at":"2030-01-01T00:00:00Z","updated_at":"2020-01-01T00:00:00Z"%s,"dependencies":[`, i, i, more)
		for k, target := range waitsOn(i) {
			if k > 0 {
				file.WriteByte(',')
			}
			fmt.Fprintf(&file, `{"issue_id":"b-%d","depends_on_id":"b-%d","type":"blocks"}`, i, target)
		}
		file.WriteString("]}\n")
	}
	return file.String()
}

// layers is a graph of 20 layers, in which each bead waits on two of the layer before.
func layers(n int) string {
	width, random := max(2, n/20), rand.New(rand.NewPCG(1, 2))
	return shape(n, "", func(i int) []int {
		if i < width {
			return nil
		}
		before, first := (i/width-1)*width, random.IntN(width)
		return []int{before + first, before + (first+1+random.IntN(width-1))%width}
	})
}

// load makes a project of the file, and returns the time from sending it to the reply.
func (r *replica) load(project, settings, file string) time.Duration {
	r.call(http.MethodPut, "/projects/"+project, settings)
	began := time.Now()
	created := r.call(http.MethodPost, "/projects/"+project+"/import", file)["created"]
	took := time.Since(began)
	expect(created == float64(strings.Count(file, "\n")), "the import created %v beads", created)
	return took
}

// drained is what running a graph took.
type drained struct {
	rate float64 // beads a second
	cpu  cpuTimes
}

// drain times the projects from turning dispatch on until all n beads are closed.
func (r *replica) drain(f *fleet, n int, projects ...string) drained {
	stop := r.watch()
	began, before := time.Now(), r.cpu()
	for _, project := range projects {
		r.call(http.MethodPatch, "/projects/"+project+"/dispatch", `{"enabled":true}`)
	}
	r.await(2*time.Millisecond, func() bool {
		return f.finished.Load() >= int64(n) && r.number("SELECT count(*) FROM peer_updates") == 0
	})
	d := drained{float64(n) / time.Since(began).Seconds(), r.cpu().perBead(before, n)}
	stop()
	r.expectGraphRan(n)
	return d
}

func (r *replica) expectGraphRan(n int) {
	r.exec("ANALYZE")
	r.expectCount(n, "beads WHERE status = 'closed'")
	r.expectCount(n, "peers")
	r.expectCount(n, "(SELECT DISTINCT project_id, bead_id FROM peers WHERE outcome = 'succeeded' AND state = 'removed') once")
	r.expectCount(0, `edges e JOIN peers p ON (p.project_id, p.bead_id) = (e.project_id, e.bead_id)
		JOIN peers blocker ON (blocker.project_id, blocker.bead_id) = (e.project_id, e.target_id) WHERE p.reserved_at < blocker.exited_at`)
	r.expectCount(0, "agents WHERE occupied > 0")
}

func layeredGraph(l *lab, name string, agents, capacity int) figures {
	n, r := l.sized(100_000), l.newDatabase().serve()
	stop := r.watch()
	imported := float64(n) / r.load("p", oneWorker, layers(n)).Seconds()
	stop()
	r.expectCount(2*(n-max(2, n/20)), "edges")
	d := r.drain(r.fleet(agents, capacity), n, "p")
	return figures{
		name: d.rate, name + " import": imported, name + " memory": r.memory("VmHWM"),
		name + " database": d.cpu.database, name + " controller": d.cpu.controller, name + " agents": d.cpu.agents, name + " idle": d.cpu.idle,
	}
}

// parallelJoin times a run from its request until every peer's reservation is committed.
func parallelJoin(l *lab) figures {
	n, r := l.sized(100_000), l.newDatabase().serve()
	f := r.fleet(1000, (n+999)/1000)
	stop := r.watch()
	began := time.Now()
	r.call(http.MethodPost, "/runs", fmt.Sprintf(`{"phases":[{"action":"join","count":%d,"parallel":true,"peer":{"command":["work"]}}]}`, n))
	r.await(10*time.Millisecond, func() bool { return int(r.number("SELECT coalesce(max(id), 0) FROM peers")) >= n })
	rate := float64(n) / time.Since(began).Seconds()
	stop()
	r.expectCount(n, "peers")
	r.await(10*time.Millisecond, func() bool { return f.finished.Load() == int64(n) })
	r.expectCount(n, "(SELECT DISTINCT group_index FROM peers WHERE outcome = 'succeeded') once")
	return figures{"join": rate, "join memory": r.memory("VmHWM")}
}

// pace separates the samples of a latency, so that each finds the system at rest.
const pace = 15 * time.Millisecond

// handOver passes a chain back and forth between two agents, each on a replica of its own.
// The clock runs from just before one sends a bead's end until the other has read the next one's peer.
func handOver(l *lab) figures {
	const n = 200
	d := l.newDatabase()
	first, second := d.serve(), d.serve()
	var file strings.Builder
	for i, line := range strings.SplitAfter(shape(n, `,"labels":["worker:W"]`, func(i int) []int { return []int{i - 1}[:min(i, 1)] }), "\n") {
		file.WriteString(strings.Replace(line, "worker:W", fmt.Sprint("worker:w", i%2), 1))
	}
	first.load("p", `{"workers":{"w0":{"command":["work"],"agentId":"a0"},"w1":{"command":["work"],"agentId":"a1"}}}`, file.String())
	sent, latencies := make(chan time.Time, 1), make(chan float64, n)
	for i, r := range []*replica{first, second} {
		polling := r.untilTheEnd()
		a := polling.register(fmt.Sprint("a", i), r.agentToken(), 1)
		polling.background(func() (err error) {
			for mine := []string(nil); err == nil; {
				mine, err = a.sync(mine, longPoll)
				if len(mine) > 0 {
					latencies <- milliseconds(time.Since(<-sent))
					time.Sleep(pace)
					sent <- time.Now()
				}
			}
			return err
		})
	}
	sent <- time.Now()
	stop := first.watch()
	first.call(http.MethodPatch, "/projects/p/dispatch", `{"enabled":true}`)
	d.await(100*time.Millisecond, func() bool { return len(latencies) == n && d.number("SELECT count(*) FROM beads WHERE live") == 0 })
	stop()
	first.expectGraphRan(n)
	var samples []float64
	for range n {
		samples = append(samples, <-latencies)
	}
	return figures{"latency": median(samples[1:])}
}

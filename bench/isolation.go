package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// awaitPeers polls until the agent has n peers.
func (a *agent) awaitPeers(n int, finished []string) []string {
	peers := must(a.sync(finished, longPoll))
	a.await(0, func() bool {
		if len(peers) < n {
			peers = must(a.sync(nil, longPoll))
		}
		return len(peers) >= n
	})
	return peers
}

// contendedStarts times a start among beads that all want one resource, in a short queue and in a long one.
func contendedStarts(l *lab) figures {
	const starts = 200
	got := figures{}
	for name, n := range map[string]int{"short": 500, "long": max(500, l.sized(50_000))} {
		mark, r := len(l.cleanups), l.newDatabase().serve()
		r.load("p", oneWorker, shape(n, `,"labels":["res:gpu"]`, flat))
		a := r.register("agent", r.agentToken(), 32)
		stop, began := r.watch(), time.Now()
		r.call(http.MethodPatch, "/projects/p/dispatch", `{"enabled":true}`)
		var mine []string
		for range starts {
			mine = a.awaitPeers(1, mine)
			expect(len(mine) == 1, "%d beads hold the resource", len(mine))
		}
		got["contended "+name] = milliseconds(time.Since(began)) / starts
		stop()
		l.unwind(mark)
	}
	return got
}

// flood has many peers of one project end at once, each with 100 follow-ups, and times another project's hand-overs until all are settled.
func flood(l *lab) figures {
	const perAgent, followUps, chain = 30, 100, 5000
	r, agents := l.newDatabase().serve(), l.sized(15)
	token, n := r.agentToken(), agents*perAgent
	r.load("flood", `{"workers":{"default":{"command":["work"]}}}`, shape(n, "", flat))
	r.call(http.MethodPatch, "/projects/flood/dispatch", `{"enabled":true}`)
	result := `{"followUps":[` + strings.Repeat(`{"title":"More"},`, followUps-1) + `{"title":"More"}]}`
	ending := `"state":"removed","exitCode":0,"result":"` + base64.StdEncoding.EncodeToString([]byte(result)) + `"`
	polling, flooders := r.untilTheEnd(), map[*agent][]string{}
	for i := range agents {
		a := polling.register(fmt.Sprint("flooder-", i), token, perAgent)
		flooders[a] = a.awaitPeers(perAgent, nil)
	}

	other := r.register("other", token, 1)
	r.call(http.MethodPatch, "/projects/flood/dispatch", `{"enabled":false}`) // Its follow-ups would take the other project's slot.
	r.load("other", `{"workers":{"default":{"command":["work"],"agentId":"other"}}}`, shape(chain, "", func(i int) []int { return []int{i - 1}[:min(i, 1)] }))
	r.call(http.MethodPatch, "/projects/other/dispatch", `{"enabled":true}`)
	mine := other.awaitPeers(1, nil)

	defer r.watch()()
	began := time.Now()
	for a, peers := range flooders {
		polling.background(func() error {
			_, err := a.report(peers, ending, `"waitMs":0`)
			return err
		})
	}
	var handOvers []float64
	for r.number("SELECT count(*) FROM peers WHERE project_id = 1 AND state <> 'removed'")+r.number("SELECT count(*) FROM peer_updates WHERE project_id = 1") > 0 {
		expect(len(handOvers) < chain-1, "the flood outlasted the chain")
		sent := time.Now()
		mine = other.awaitPeers(1, mine)
		handOvers = append(handOvers, time.Since(sent).Seconds())
		time.Sleep(5 * pace)
	}
	took := time.Since(began).Seconds()
	r.expectCount(n*(1+followUps), "bead_states WHERE project_id = 1")
	return figures{"flood slowest": slices.Max(handOvers), "flood median": median(handOvers), "flood seconds": took}
}

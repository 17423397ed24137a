package agentd

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/heddle-run/heddle/client"
)

var (
	capacityMetric = prometheus.NewDesc("heddle_agentd_capacity", "The limit that this agent enforces.", nil, nil)
	occupiedMetric = prometheus.NewDesc("heddle_agentd_occupied", "Peers that it has begun to create and not yet removed.", nil, nil)
	peersMetric    = prometheus.NewDesc("heddle_agentd_peers", "Peers that it knows of, by state.", []string{"state"}, nil)
	cleanupMetric  = prometheus.NewDesc("heddle_agentd_cleanup_queue", "Peers that have ended and await removal.", nil, nil)
	fitMetric      = prometheus.NewDesc("heddle_agentd_runtime_fit", "1 while a runtime can be used, else 0.", []string{"runtime"}, nil)
)

// metrics holds the counters, and the current session, from which a scrape reads the gauges.
type metrics struct {
	session      atomic.Pointer[session]
	syncFailures prometheus.Counter
}

func newMetrics() *metrics {
	return &metrics{syncFailures: prometheus.NewCounter(prometheus.CounterOpts{
		Name: "heddle_agentd_sync_failures_total", Help: "Tries at syncing that failed.",
	})}
}

func (a *agent) serveMetrics() (stop func(), err error) {
	if a.cfg.MetricsListen == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", a.cfg.MetricsListen)
	if err != nil {
		return nil, fmt.Errorf("HEDDLE_AGENT_METRICS_LISTEN (--metrics-listen): %w", err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(a.collect), a.metrics.syncFailures,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", a.serveHealth)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it returns only when closed
	a.log.Info("serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	return func() { server.Close() }, nil
}

func (a *agent) collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	counts := peerCounts{limit: a.cfg.Capacity}
	if s := a.metrics.session.Load(); s != nil {
		counts = s.peerCounts()
	}
	gauge(capacityMetric, counts.limit)
	gauge(occupiedMetric, counts.occupied)
	gauge(cleanupMetric, counts.cleanups)
	for _, state := range stateOrder {
		gauge(peersMetric, counts.states[state], string(state))
	}
	unfit := a.fitness.snapshot()
	for _, name := range a.cfg.Runtimes {
		fit := 1
		if unfit[name] != "" {
			fit = 0
		}
		gauge(fitMetric, fit, name)
	}
}

type peerCounts struct {
	limit, occupied, cleanups int
	states                    map[client.PeerState]int
}

func (s *session) peerCounts() peerCounts {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := peerCounts{limit: s.limit, states: map[client.PeerState]int{}}
	for _, p := range s.peers {
		counts.states[cmp.Or(p.seen.state(), client.PeerStateReserved)]++
		if p.admission.holdsSlot {
			counts.occupied++
		}
		if p.admission.holdsSlot && !p.endedAt.IsZero() {
			counts.cleanups++
		}
	}
	return counts
}

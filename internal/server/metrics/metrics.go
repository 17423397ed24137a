// Package metrics owns what a controller tells Prometheus. The fleet's gauges
// are read from the database at each scrape, so every replica gives the same;
// counters and histograms are the replica's own. It decides nothing.
package metrics

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/server/fleet"
)

// Metrics holds one replica's counters and histograms, and serves its scrapes.
type Metrics struct {
	db     *db.DB
	timing fleet.Timing
	own    *prometheus.Registry

	failures *db.FailureLog
	stored   storedGauge

	passes, placement prometheus.Histogram
	failedPasses      prometheus.Counter
	reserved          prometheus.Counter
}

// New starts with nothing counted.
func New(database *db.DB, timing fleet.Timing, logger *slog.Logger) *Metrics {
	histogram := func(name, help string) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 2, 15)})
	}
	m := &Metrics{
		db: database, timing: timing, own: prometheus.NewRegistry(),
		failures:     &db.FailureLog{Logger: logger, Message: "a scrape could not read the fleet's gauges"},
		passes:       histogram("heddle_pass_seconds", "How long scheduling passes took, the wait for the fleet's lock included."),
		placement:    histogram("heddle_placement_latency_seconds", "The same for the passes that reserved peers: from asking for the lock to the commit."),
		failedPasses: prometheus.NewCounter(prometheus.CounterOpts{Name: "heddle_pass_failures_total", Help: "Scheduling passes that did not commit."}),
		reserved:     prometheus.NewCounter(prometheus.CounterOpts{Name: "heddle_peers_reserved_total", Help: "Peers that this replica has placed."}),
	}
	m.own.MustRegister(m.passes, m.placement, m.failedPasses, m.reserved,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// ObservePass accounts for a scheduling pass.
func (m *Metrics) ObservePass(took time.Duration, reserved int, err error) {
	if err != nil {
		m.failedPasses.Inc()
		return
	}
	m.passes.Observe(took.Seconds())
	if reserved > 0 {
		m.placement.Observe(took.Seconds())
		m.reserved.Add(float64(reserved))
	}
}

// ServeHTTP answers a scrape. While the database cannot be read, it says so and still gives the replica's own metrics.
func (m *Metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	read, err := m.readGauges(r.Context())
	m.failures.Record(r.Context(), err)
	if err != nil {
		read = nil
	}
	read.add(databaseUp, boolValue(err == nil))
	read.add(databaseWritable, boolValue(err == nil && m.db.Check(r.Context()) == nil))
	stored := prometheus.NewRegistry()
	stored.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, gauge := range read {
			out <- gauge
		}
	}))
	promhttp.HandlerFor(prometheus.Gatherers{m.own, stored}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

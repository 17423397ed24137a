package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/scenario"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	databaseUp       = describe("heddle_database_up", "1 if this scrape could read the database, else 0.")
	databaseWritable = describe("heddle_database_writable", "1 if the database would also take a write, else 0.")
	agentCapacity    = describe("heddle_agent_capacity", "An agent's limit now.", "agent")
	agentPending     = describe("heddle_agent_capacity_pending", "1 until an agent has acknowledged the last change of its capacity.", "agent")
	agentOccupied    = describe("heddle_agent_occupied", "Slots held on an agent.", "agent")
	agentOnline      = describe("heddle_agent_online", "1 while an agent reports, else 0.", "agent")
	agentEnabled     = describe("heddle_agent_enabled", "1 unless an agent is disabled or drained.", "agent")
	peersByState     = describe("heddle_peers", "Peers that hold a slot, by state.", "state")
	cleanupQueue     = describe("heddle_cleanup_queue", "Peers that have ended or were told to stop, and whose removal is not yet confirmed.")
	runsByState      = describe("heddle_runs", "Runs that have not ended, by state.", "state")
	beadsToDispatch  = describe("heddle_beads_dispatchable", "Beads that the dispatcher would take.", "project")
	webhooksFailing  = describe("heddle_webhooks_failing", "Webhooks whose deliveries have failed for long enough to be in the inbox.")
)

// scrapeTimeout is well inside Prometheus's default time-out, so that a hung database shows as one.
const scrapeTimeout = 5 * time.Second

type gauges []prometheus.Metric

func (g *gauges) add(desc *prometheus.Desc, value int, labels ...string) {
	*g = append(*g, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...))
}

func boolValue(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (m *Metrics) readGauges(ctx context.Context) (read gauges, err error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	err = m.db.Read(ctx, func(tx *db.Tx) error {
		read = nil
		for _, reader := range []func(context.Context, *db.Tx, *gauges) error{m.readAgents, readPeers, readRuns, readQueues, readWebhooks, m.stored.read} {
			if err := reader(ctx, tx, &read); err != nil {
				return err
			}
		}
		return nil
	})
	return read, err
}

func (m *Metrics) readAgents(ctx context.Context, tx *db.Tx, g *gauges) error {
	now, err := tx.Now(ctx)
	if err != nil {
		return err
	}
	agents, err := tx.AgentListAll(ctx)
	for _, a := range agents {
		g.add(agentCapacity, a.Capacity, a.ID)
		g.add(agentPending, boolValue(a.AckedRevision != a.CapacityRevision), a.ID)
		g.add(agentOccupied, a.Occupied, a.ID)
		g.add(agentOnline, boolValue(m.timing.Online(a, now)), a.ID)
		g.add(agentEnabled, boolValue(a.Enabled), a.ID)
		g.addHost(a, m.timing.HostStatus(a, now))
	}
	return err
}

// readPeers gives a state that has no peers as 0, since a series that vanishes breaks alerts.
func readPeers(ctx context.Context, tx *db.Tx, g *gauges) error {
	rows, err := tx.MetricPeers(ctx)
	counts, toRemove := map[peer.State]int{}, 0
	for _, row := range rows {
		counts[row.State] = row.Peers
		toRemove += row.ToRemove
	}
	for _, state := range []peer.State{peer.Reserved, peer.Starting, peer.Running, peer.Stopping, peer.Exited} {
		g.add(peersByState, counts[state], string(state))
	}
	g.add(cleanupQueue, toRemove)
	return err
}

func readRuns(ctx context.Context, tx *db.Tx, g *gauges) error {
	rows, err := tx.MetricRuns(ctx)
	counts := map[scenario.State]int{}
	for _, row := range rows {
		counts[row.State] = row.Runs
	}
	for _, state := range []scenario.State{scenario.Running, scenario.Stopping} {
		g.add(runsByState, counts[state], string(state))
	}
	return err
}

func readQueues(ctx context.Context, tx *db.Tx, g *gauges) error {
	rows, err := tx.MetricQueues(ctx)
	for _, row := range rows {
		g.add(beadsToDispatch, row.Beads, row.Name)
	}
	return err
}

func readWebhooks(ctx context.Context, tx *db.Tx, g *gauges) error {
	rows, err := tx.WebhookListQueues(ctx, "")
	failing := 0
	for _, row := range rows {
		failing += boolValue(row.Webhook.Health.Stuck())
	}
	g.add(webhooksFailing, failing)
	return err
}

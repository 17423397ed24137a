package runs_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// The agents only register, so this is the controller's cost alone.
func BenchmarkAJoinOf100000PeersOn1000Agents(b *testing.B) {
	const agents, slots = 1000, 100
	for b.Loop() {
		c := controllertest.Start(b, controllertest.Options{})
		for i := range agents {
			c.Agent(fmt.Sprint("agent-", i), slots)
		}
		conn := c.Connect()
		measure := func(unit string, work func()) {
			began := time.Now()
			work()
			b.ReportMetric(float64(time.Since(began).Microseconds())/1000, unit)
		}
		var run string
		measure("ms-to-reserve", func() {
			run = c.Run(join(agents * slots))
			testkit.Eventually(b, func() error {
				return conn.QueryRow(b.Context(), "SELECT FROM agents HAVING sum(occupied) = sum(capacity)").Scan()
			})
		})
		measure("ms-to-read", func() { c.Get(run).Has("groups.0.holding", agents*slots) })
		measure("ms-to-page", func() { c.Get(peersOf(run)).Has("items.#", 1000) })
		measure("ms-to-stop", func() { c.Post(run+"/stop", nil).Has("state", "stopping") })
	}
}

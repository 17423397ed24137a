package scenario_test

import (
	"fmt"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/placement"
)

func TestARunWaitsBehindRunsThatItCouldDeadlockWithOverGPUs(t *testing.T) {
	of := func(count, gpus int) string {
		return fmt.Sprintf("{action: join, count: %d, parallel: true, peer: {image: x, gpus: %d}}", count, gpus) + thenStop
	}
	for name, c := range map[string]struct {
		hosts  [][2]int // slots and GPUs
		runs   []string
		behind []int64 // of the last
	}{
		"too few for both":                 {[][2]int{{99, 4}}, []string{of(3, 1), of(3, 1)}, []int64{1}},
		"one of the two is sure to fit":    {[][2]int{{99, 5}}, []string{of(3, 1), of(3, 1)}, nil},
		"peers of two GPUs each":           {[][2]int{{99, 4}}, []string{of(2, 2), of(2, 2)}, []int64{1}},
		"devices that no peer can combine": {[][2]int{{99, 3}, {99, 3}}, []string{of(2, 2), of(2, 2)}, []int64{1}},
		"the other needs none":             {[][2]int{{99, 2}}, []string{of(50, 0), of(2, 1)}, nil},
		"the other is larger than its own": {[][2]int{{99, 2}}, []string{of(2, 1), of(50, 0)}, nil},
		"slots on one, GPUs on the other":  {[][2]int{{1, 8}, {99, 1}}, []string{of(2, 1), of(2, 1)}, []int64{1}},
	} {
		a := newArena(t)
		var agents []*placement.Agent
		for i, host := range c.hosts {
			devices := []string{"0", "1", "2", "3", "4", "5", "6", "7"}[:host[1]]
			agents = append(agents, &placement.Agent{ID: fmt.Sprint(i), Online: true, Enabled: true, Limit: host[0], Runtimes: []string{"docker"}, GPUs: devices})
		}
		for _, phases := range c.runs {
			a.admit()
			a.advance(a.add(phases))
		}
		contention := a.contention()
		contention.Pool = placement.NewPool(agents, a.now)
		same(t, name, contention.Queue()[int64(len(c.runs))], c.behind)
	}
}

package scenario

import (
	"time"

	"github.com/heddle-run/heddle/internal/rules/placement"
)

// ClaimGPUs keeps devices for the first join that waits for any, and that some agent will have enough for.
func (r *Run) ClaimGPUs(pool *placement.Pool, now time.Time) {
	for _, i := range r.joinsWantingSlots(now) {
		if r.Scenario.Phases[i].Peer.GPUs > 0 && pool.ClaimGPUs(r.needs(i)) {
			return
		}
	}
}

// usableGPUs counts, by agent, the devices that are or will become free for a demand. It is nil if that needs none.
func (c *Contention) usableGPUs(needs placement.Needs) slots {
	if needs.GPUs == 0 {
		return nil
	}
	usable := slots(c.Pool.GPULimits(needs))
	for _, h := range c.Holdings {
		if _, found := usable[h.AgentID]; found && c.Runs[h.RunID].neverStops(h.Phase) {
			usable[h.AgentID] = max(0, usable[h.AgentID]-h.GPUs)
		}
	}
	return usable
}

// couldLackGPUs reports whether the runs in all, while they wait, could leave none of the usable agents with both a slot
// and enough devices for the demand at index wanted. Like the need itself, it overestimates.
func (cl claim) couldLackGPUs(wanted int, usable slots, all []claim) bool {
	perPeer := cl.need.demands[wanted].needs.GPUs
	devices, enoughToBlock := slots{}, 0
	for agent, count := range usable {
		gpus := cl.gpus[wanted][agent]
		if gpus >= perPeer && cl.keptWhileWaiting(wanted, slots{agent: count}, all) < count {
			devices[agent] = gpus
			enoughToBlock += gpus - perPeer + 1
		}
	}
	return cl.gpusKeptWhileWaiting(wanted, devices, all) >= enoughToBlock
}

// gpusKeptWhileWaiting is keptWhileWaiting for devices.
func (cl claim) gpusKeptWhileWaiting(wanted int, devices slots, all []claim) (total int) {
	for _, one := range all {
		kept, largest := 0, 0
		for i, d := range one.need.demands {
			peers := d.keptPeers(one.runID == cl.runID && i == wanted)
			room, _ := one.gpus[i].shared(devices)
			kept += min(peers*d.needs.GPUs, room)
			largest = max(largest, d.needs.GPUs)
		}
		total += min(kept, one.need.whileWaiting*largest)
	}
	return total
}

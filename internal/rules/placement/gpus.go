package placement

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/heddle-run/heddle/internal/rules/gpu"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// A pool only counts GPUs. Which devices a peer gets is decided when it is reserved.

// devices counts an agent's GPUs while a plan is made.
type devices struct {
	free   int // no peer holds them
	inTime int // they are free, or their holders will end
	// slots is how many more peers its GPUs could serve at once. Other work leaves them that many slots, if it can go elsewhere.
	slots int
	// claims is replaced and never changed in place, since a clone of the pool shares it.
	claims []claim
}

// claim keeps some of an agent's free GPUs for one worker.
type claim struct {
	project, spec string
	gpus          int
}

func (a *Agent) countDevices() {
	held := a.GPUHolders
	a.devices = devices{free: len(held.Free(a.GPUs)), inTime: len(held.FreeInTime(a.GPUs)), slots: len(a.GPUs) - len(held.Peers())}
}

func (c claim) isOf(n *Needs) bool { return c.project == n.Project && c.spec == n.Spec }

// available counts the free GPUs that are not kept for another worker.
func (d *devices) available(n *Needs) int {
	gpus := d.free
	for _, c := range d.claims {
		if !c.isOf(n) {
			gpus -= c.gpus
		}
	}
	return gpus
}

// unclaimed counts the free GPUs that are kept for nobody.
func (d *devices) unclaimed() int {
	gpus := d.free
	for _, c := range d.claims {
		gpus -= c.gpus
	}
	return gpus
}

// hasRoom reports whether the agent has a slot for the worker, and its GPUs.
func (a *Agent) hasRoom(n *Needs) bool {
	return a.free() > 0 && (n.GPUs == 0 || a.devices.available(n) >= n.GPUs)
}

// lastResort reports whether the worker needs no GPU, and would take a slot that the agent's GPUs may need.
func (a *Agent) lastResort(n *Needs) bool { return n.GPUs == 0 && a.free() <= a.devices.slots }

// takeGPUs counts a new peer's devices, and ends the claim that was made for it on any agent.
func (p *Pool) takeGPUs(a *Agent, n *Needs) {
	a.devices.free -= n.GPUs
	a.devices.slots--
	for _, other := range p.agents {
		if claims := other.devices.claims; len(claims) > 0 {
			other.devices.claims = slices.DeleteFunc(slices.Clone(claims), func(c claim) bool { return c.isOf(n) })
		}
	}
}

// HasGPUs reports whether any agent gives out GPUs.
func (p *Pool) HasGPUs() bool { return p.hasGPUs }

// ClaimGPUs keeps free GPUs of one agent for the next peer of a worker, up to as many as that needs. A stream of
// smaller work would otherwise take each device as it became free. The claim lasts as long as the pool.
//
// It claims only where the devices that are missing will become free, since a lasting holder may itself be waiting for
// those that would be kept. It returns false if there is no such agent.
func (p *Pool) ClaimGPUs(n Needs) bool {
	agents := slices.DeleteFunc(p.withoutRefusals(&n), func(a *Agent) bool { return a.devices.inTime < n.GPUs })
	if n.GPUs == 0 || len(agents) == 0 {
		return false
	}
	// An agent where it can start now is best, and of those the one that has the least to spare. Otherwise the one that is nearest to that.
	distance := func(a *Agent) int {
		spare := a.devices.unclaimed() - n.GPUs
		if spare >= 0 && a.free() > 0 {
			return math.MinInt + spare
		}
		return max(0, -spare)
	}
	d := &slices.MinFunc(agents, func(a, b *Agent) int { return cmp.Compare(distance(a), distance(b)) }).devices
	d.claims = append(slices.Clip(d.claims), claim{project: n.Project, spec: n.Spec, gpus: min(n.GPUs, d.unclaimed())})
	return true
}

// GPULimits returns, by id, how many GPUs each agent gives out that could run the worker now, full or not.
func (p *Pool) GPULimits(n Needs) map[string]int {
	limits := map[string]int{}
	for _, a := range p.eligible(&n) {
		limits[a.ID] = len(a.GPUs)
	}
	return limits
}

// Idle returns the enabled agents as if they were online and had no peers, with only their GPUs to limit them.
func (p *Pool) Idle() *Pool {
	var agents []*Agent
	for _, a := range p.agents {
		if idle := *a; a.Enabled {
			idle.Online, idle.Occupied, idle.Limit, idle.GPUHolders, idle.Health = true, 0, len(a.GPUs), nil, Health{}
			agents = append(agents, &idle)
		}
	}
	return NewPool(agents, p.now)
}

// AnyOnline reports whether some agent is online.
func (p *Pool) AnyOnline() bool {
	return slices.ContainsFunc(p.agents, func(a *Agent) bool { return a.Online })
}

// describeGPUs says why the worker gets too few of the agent's devices.
func (a *Agent) describeGPUs(n *Needs) string {
	text := fmt.Sprintf("%s (%d of %d free", a.ID, a.devices.free, len(a.GPUs))
	if kept := a.devices.free - a.devices.available(n); kept > 0 {
		text += fmt.Sprintf("; %s kept for work that is ahead of it", gpu.Count(kept))
	}
	var holders []string
	for _, id := range a.GPUHolders.Peers() {
		holders = append(holders, "peer "+strconv.FormatInt(id, 10))
	}
	if len(holders) > 0 {
		text += "; in use by " + problem.Few(holders)
	}
	return text + ")"
}

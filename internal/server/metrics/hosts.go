package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/placement"
)

var (
	agentGPUs           = describe("heddle_agent_gpus", "GPUs that an agent gives out.", "agent")
	agentGPUsOccupied   = describe("heddle_agent_gpus_occupied", "GPUs that an agent's peers hold.", "agent")
	hostCPUs            = describe("heddle_agent_host_cpus", "CPUs of an agent's host.", "agent")
	hostLoad            = describe("heddle_agent_host_load1", "The load average of an agent's host, over one minute.", "agent")
	hostMemory          = describe("heddle_agent_host_memory_bytes", "Memory of an agent's host.", "agent")
	hostMemoryAvailable = describe("heddle_agent_host_memory_available_bytes", "Memory that programs on an agent's host could still take.", "agent")
	hostDisk            = describe("heddle_agent_host_disk_bytes", "The size of the file system that has an agent's state folder.", "agent")
	hostDiskFree        = describe("heddle_agent_host_disk_free_bytes", "What an agent could still write to its state folder.", "agent")
)

// addHost gives no series for a figure that is unknown or stale, since a 0 would read as an idle host or a full disk.
func (g *gauges) addHost(a *db.Agent, status *placement.HostStatus) {
	if len(a.GPUs)+len(a.GPUHolders) > 0 {
		g.add(agentGPUs, len(a.GPUs), a.ID)
		g.add(agentGPUsOccupied, len(a.GPUHolders), a.ID)
	}
	if status == nil {
		return
	}
	add := func(desc *prometheus.Desc, value float64) {
		*g = append(*g, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, a.ID))
	}
	if status.Load != nil {
		add(hostLoad, *status.Load)
	}
	if status.CPUs > 0 {
		add(hostCPUs, float64(status.CPUs))
	}
	if status.MemoryAvailableBytes != nil {
		add(hostMemory, float64(status.MemoryBytes))
		add(hostMemoryAvailable, float64(*status.MemoryAvailableBytes))
	}
	if status.DiskFreeBytes != nil {
		add(hostDisk, float64(status.DiskBytes))
		add(hostDiskFree, float64(*status.DiskFreeBytes))
	}
}

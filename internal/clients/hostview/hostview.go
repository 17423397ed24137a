// Package hostview puts what is known of an agent's host into words, for the CLI and the dashboard alike.
// It knows no terminal or HTML. Each function returns "" for what is not known.
package hostview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/placement"
)

// Fact is a line of an agent's details.
type Fact struct {
	Name, Value string
	// Short means that the host is running short of this.
	Short bool
}

// Facts lists what the host has and allows.
func Facts(a client.Agent) []Fact {
	h := Status(a)
	facts := []Fact{
		{"Load", load(h), Overloaded(h)},
		{"Memory", freeOf(h.MemoryAvailableBytes, h.MemoryBytes), ShortOfMemory(h)},
		{"Disk", freeOf(h.DiskFreeBytes, h.DiskBytes), ShortOfDisk(h)},
	}
	if h.EngineCpus > 0 {
		facts = append(facts, Fact{Name: "Engine", Value: cpus(h.EngineCpus) + ", " + Size(&h.EngineMemoryBytes)})
	}
	if !slices.Contains(a.Runtimes, "docker") { // The rest is what containers may have.
		return facts
	}
	network, capabilities := "not allowed", cmp.Or(strings.Join(a.Capabilities, ", "), "none allowed")
	if a.HostNetwork {
		network = "allowed"
	}
	if slices.Contains(a.Capabilities, placement.AnyCapability) {
		capabilities = "any"
	}
	return append(facts, Fact{Name: "Host network", Value: network}, Fact{Name: "Capabilities", Value: capabilities})
}

// Overloaded reports whether the host's load is above its number of CPUs.
func Overloaded(h client.HostStatus) bool { return h.Load != nil && *h.Load > float64(h.Cpus) }

// ShortOfMemory reports whether less than a tenth of the host's memory is available.
func ShortOfMemory(h client.HostStatus) bool {
	return h.MemoryAvailableBytes != nil && *h.MemoryAvailableBytes < h.MemoryBytes/10
}

// ShortOfDisk reports whether less than a twentieth of the host's disk is free.
func ShortOfDisk(h client.HostStatus) bool {
	return h.DiskFreeBytes != nil && *h.DiskFreeBytes < h.DiskBytes/20
}

// Status has no figures for an agent that is offline, or too old to report them.
func Status(a client.Agent) client.HostStatus {
	if a.Host == nil {
		return client.HostStatus{}
	}
	return *a.Host
}

func cpus(n int) string {
	if n == 1 {
		return "1 CPU"
	}
	return fmt.Sprintf("%d CPUs", n)
}

func load(h client.HostStatus) string {
	if h.Load == nil {
		return ""
	}
	return fmt.Sprintf("%.1f on %s", *h.Load, cpus(h.Cpus))
}

// ShortLoad gives the load over the number of CPUs, as in 3.2/16.
func ShortLoad(h client.HostStatus) string {
	if h.Load == nil {
		return ""
	}
	return fmt.Sprintf("%.1f/%d", *h.Load, h.Cpus)
}

func freeOf(free *int64, total int64) string {
	if free == nil {
		return ""
	}
	return Size(free) + " free of " + Size(&total)
}

// Size is files.Size for a figure that may be unknown.
func Size(bytes *int64) string {
	if bytes == nil {
		return ""
	}
	return files.Size(*bytes)
}

// GPUsInUse gives the devices that are held over those that are given out, as in 1/4.
func GPUsInUse(a client.Agent) string {
	if len(a.Gpus)+len(a.GpuHolders) == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", len(a.GpuHolders), len(a.Gpus))
}

// Devices lists the GPUs that the agent gives out, and then any that a peer still holds from an earlier list.
func Devices(a client.Agent) []string {
	earlier := slices.DeleteFunc(slices.Sorted(maps.Keys(a.GpuHolders)), func(device string) bool { return slices.Contains(a.Gpus, device) })
	return slices.Concat(a.Gpus, earlier)
}

package placement

import "slices"

// AnyCapability is the entry of HEDDLE_AGENT_CAPABILITIES that allows every one.
const AnyCapability = "*"

// HostStatus is what an agent has measured of its host. It is sent and stored in this form.
// A figure that could not be measured is nil, or 0 if no host has 0 of it.
type HostStatus struct {
	CPUs                 int      `json:"cpus,omitempty"`
	Load                 *float64 `json:"load,omitempty"`
	MemoryBytes          int64    `json:"memoryBytes,omitempty"`
	MemoryAvailableBytes *int64   `json:"memoryAvailableBytes,omitempty"`
	DiskBytes            int64    `json:"diskBytes,omitempty"`
	DiskFreeBytes        *int64   `json:"diskFreeBytes,omitempty"`
	// The container engine may be in a virtual machine that has less than the host.
	EngineCPUs        int   `json:"engineCpus,omitempty"`
	EngineMemoryBytes int64 `json:"engineMemoryBytes,omitempty"`
}

// AllowsHostNetwork reports whether an agent with these features runs workers that share the network of its host.
func AllowsHostNetwork(features []string) bool {
	return !slices.Contains(features, string(NoHostNetwork))
}

// AllowsCapability reports whether a host's owner lets containers keep the capability. All the names must be in canonical form.
func AllowsCapability(allowed []string, name string) bool {
	return slices.Contains(allowed, name) || slices.Contains(allowed, AnyCapability)
}

// hostLacks names the first need that the host's owner does not allow, or "".
func (a *Agent) hostLacks(n *Needs) string {
	if n.HostNetwork && !AllowsHostNetwork(a.Features) {
		return "HEDDLE_AGENT_HOST_NETWORK turned on"
	}
	for _, name := range n.Capabilities {
		if !AllowsCapability(a.Capabilities, name) {
			return name + " in HEDDLE_AGENT_CAPABILITIES"
		}
	}
	return ""
}

package agentd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/gpu"
	rules "github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file has what a host's owner offers to workers, such as GPUs, capabilities and the host's network.

// withHostOffers returns the settings with each GPU and capability in its one spelling.
func (c Config) withHostOffers() (_ Config, err error) {
	named := slices.DeleteFunc(slices.Clone(c.GPUs), func(name string) bool { return strings.TrimSpace(name) == "" })
	if c.GPUs, err = gpu.ParseList(named); err != nil {
		return c, problem.Invalidf("HEDDLE_AGENT_GPUS (--gpus): %v", err)
	}
	c.Capabilities = cleanList(c.Capabilities)
	for _, name := range c.Capabilities {
		if err := rules.CheckCapability(name); err != nil && name != placement.AnyCapability {
			return c, problem.Invalidf("HEDDLE_AGENT_CAPABILITIES (--capabilities) takes names, or * for any: %v", err)
		}
	}
	c.Capabilities = rules.CapabilityNames(c.Capabilities)
	return c, nil
}

// refusals returns the features that keep workers away from this agent.
func (c Config) refusals() []string {
	if c.HostNetwork {
		return nil
	}
	return []string{string(placement.NoHostNetwork)}
}

// checkWorker refuses a worker that asks for more of the host than its owner allows. The controller applies the same
// rules when it places a peer, but the owner has the final say on what runs here.
func (c Config) checkWorker(worker client.Worker, runtime string) error {
	if !slices.Contains(c.Runtimes, runtime) {
		return host.WorkerErrorf("this agent's HEDDLE_AGENT_RUNTIMES does not include %s", runtime)
	}
	if len(worker.Mounts) > 0 && !c.BindMounts {
		return host.WorkerErrorf("this agent allows no bind mounts: see HEDDLE_AGENT_BIND_MOUNTS")
	}
	for _, name := range worker.Secrets {
		if !slices.Contains(c.Secrets, name) {
			return host.WorkerErrorf("this agent's HEDDLE_AGENT_SECRETS does not include %q", name)
		}
	}
	if rules.SharesNetwork(worker.Network) && !c.HostNetwork {
		return host.WorkerErrorf("this agent does not allow the network %q: see HEDDLE_AGENT_HOST_NETWORK", worker.Network)
	}
	for _, name := range rules.CapabilityNames(worker.Capabilities) {
		if !placement.AllowsCapability(c.Capabilities, name) {
			return host.WorkerErrorf("this agent's HEDDLE_AGENT_CAPABILITIES does not include %q", name)
		}
	}
	return nil
}

// claimGPUs tells admission control of the peer's devices. Its turn to launch then comes only when no other peer of this
// agent may hold one of them.
func (l *launcher) claimGPUs() error {
	for _, device := range l.spec.GPUs {
		if !slices.Contains(l.agent.cfg.GPUs, device) { // This agentd was restarted with another list, which is not the worker's fault.
			return fmt.Errorf("it was given GPU %s, which this agent's HEDDLE_AGENT_GPUS does not include", device)
		}
	}
	l.session.mu.Lock()
	defer l.session.mu.Unlock()
	l.peer.admission.gpus, l.peer.admission.unknownGPUs = l.spec.GPUs, false
	return nil
}

// gpuEnv returns the variables with which a peer sees just these devices.
func gpuEnv(devices []string, runtime string) map[string]string {
	switch list := strings.Join(devices, ","); {
	case len(devices) == 0:
		return map[string]string{gpu.EnvCUDA: "", gpu.EnvNVIDIA: "void"}
	case runtime == Docker: // A container has no other devices, and CUDA numbers those that it has from 0.
		return map[string]string{gpu.EnvNVIDIA: list}
	default: // CUDA would otherwise number the fastest first, and its 0 might not be that of nvidia-smi and Docker.
		return map[string]string{gpu.EnvCUDA: list, gpu.EnvNVIDIA: list, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
	}
}

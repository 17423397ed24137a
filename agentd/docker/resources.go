package docker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/go-units"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

// engineSize is what an engine has in all. It is zero if the engine would not say.
type engineSize struct {
	cpus   int
	memory int64
}

// Size returns the engine's CPUs and its memory in bytes, or zeros until a Check has passed.
func (r *Runtime) Size() (cpus int, memory int64) {
	if size := r.size.Load(); size != nil {
		return size.cpus, size.memory
	}
	return 0, 0
}

// learnSize asks only at first and after an outage, since the engine runs several programs to answer.
func (r *Runtime) learnSize(ctx context.Context) error {
	if r.sizeIsCurrent.Load() {
		return nil
	}
	info, err := r.api.Info(ctx)
	if err != nil && !refused(err) { // A proxy in front of the engine may forbid the question, and still run containers.
		return err
	}
	r.size.Store(&engineSize{cpus: max(0, info.NCPU), memory: max(0, info.MemTotal)})
	r.sizeIsCurrent.Store(true)
	return nil
}

// addHostResources gives a container its GPUs, its capabilities and the size of its /dev/shm.
func addHostResources(config *container.HostConfig, spec host.Spec) (err error) {
	if len(spec.GPUs) > 0 {
		// With no driver named, the engine uses whichever has the capability. It refuses a count beside the ids.
		config.DeviceRequests = []container.DeviceRequest{{DeviceIDs: spec.GPUs, Capabilities: [][]string{{"gpu"}}}}
	}
	config.CapAdd = peer.CapabilityNames(spec.Worker.Capabilities)
	// The stop signal is sent from inside the container, as its first user. KILL gives nothing more to a process that can become any user.
	if slices.Contains(config.CapAdd, "SETUID") && !slices.Contains(config.CapAdd, "KILL") {
		config.CapAdd = append(config.CapAdd, "KILL")
	}
	if spec.Worker.ShmSize != "" {
		if config.ShmSize, err = units.RAMInBytes(spec.Worker.ShmSize); err != nil {
			return fmt.Errorf("shmSize: %w", err)
		}
	}
	return nil
}

// explainGPUs adds to a refused start what an engine with no driver for GPUs leaves unsaid.
func explainGPUs(refusal error, spec host.Spec) error {
	if len(spec.GPUs) == 0 {
		return refusal
	}
	return fmt.Errorf("%w (it was given GPU %s, for which Docker needs the NVIDIA Container Toolkit)", refusal, strings.Join(spec.GPUs, ", "))
}

package agentd

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/shirou/gopsutil/v4/load"
	"github.com/shirou/gopsutil/v4/mem"
	"golang.org/x/sys/unix"

	"github.com/heddle-run/heddle/agentd/docker"
	"github.com/heddle-run/heddle/client"
)

// hostMeter holds the last measurement of the host. A probe makes it, so that a disk that hangs cannot hold up a sync.
type hostMeter struct {
	engine *docker.Runtime
	last   atomic.Pointer[client.HostStatus]
}

// measure leaves out each figure that the system does not give.
func (m *hostMeter) measure(ctx context.Context, stateDir string) {
	status := client.HostStatus{Cpus: runtime.NumCPU()}
	if average, err := load.AvgWithContext(ctx); err == nil {
		status.Load = &average.Load1
	}
	if memory, err := mem.VirtualMemoryWithContext(ctx); err == nil {
		status.MemoryBytes, status.MemoryAvailableBytes = toBytes(memory.Total), new(toBytes(memory.Available))
	}
	var disk unix.Statfs_t
	if unix.Statfs(stateDir, &disk) == nil {
		status.DiskBytes, status.DiskFreeBytes = toBytes(disk.Blocks*uint64(disk.Bsize)), new(toBytes(disk.Bavail*uint64(disk.Bsize)))
	}
	m.last.Store(&status)
}

// toBytes caps a size. Some network file systems report one that would overflow, and the controller refuses a sync with a
// negative size.
func toBytes(bytes uint64) int64 { return int64(min(bytes, 1<<62)) }

// status returns the last measurement, with the engine's size as it is known now. Two results are equal only if nothing was measured between them.
func (m *hostMeter) status() (status client.HostStatus) {
	if last := m.last.Load(); last != nil {
		status = *last
	}
	if m.engine != nil {
		status.EngineCpus, status.EngineMemoryBytes = m.engine.Size()
	}
	return status
}

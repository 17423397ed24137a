package peer

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"github.com/heddle-run/heddle/internal/rules/gpu"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file has what a worker may ask of its host, beyond a slot.

// capabilities are those of Linux, as capabilities(7) lists them.
var capabilities = []string{
	"AUDIT_CONTROL", "AUDIT_READ", "AUDIT_WRITE", "BLOCK_SUSPEND", "BPF", "CHECKPOINT_RESTORE", "CHOWN", "DAC_OVERRIDE", "DAC_READ_SEARCH",
	"FOWNER", "FSETID", "IPC_LOCK", "IPC_OWNER", "KILL", "LEASE", "LINUX_IMMUTABLE", "MAC_ADMIN", "MAC_OVERRIDE", "MKNOD", "NET_ADMIN",
	"NET_BIND_SERVICE", "NET_BROADCAST", "NET_RAW", "PERFMON", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYSLOG", "SYS_ADMIN", "SYS_BOOT",
	"SYS_CHROOT", "SYS_MODULE", "SYS_NICE", "SYS_PACCT", "SYS_PTRACE", "SYS_RAWIO", "SYS_RESOURCE", "SYS_TIME", "SYS_TTY_CONFIG", "WAKE_ALARM",
}

// CapabilityName returns a capability in canonical form: cap_net_admin and net-admin are NET_ADMIN.
func CapabilityName(written string) string {
	return strings.TrimPrefix(strings.ToUpper(strings.ReplaceAll(written, "-", "_")), "CAP_")
}

// CapabilityNames returns each capability once, in canonical form.
func CapabilityNames(written []string) (names []string) {
	for _, name := range written {
		names = append(names, CapabilityName(name))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// CheckCapability refuses a name that Linux does not have.
func CheckCapability(written string) error {
	switch name := CapabilityName(written); {
	case name == "ALL":
		return problem.Invalidf("name each capability that is needed, such as NET_ADMIN, and not %s", written)
	case !slices.Contains(capabilities, name):
		return problem.Invalidf("%.60q is not a Linux capability, such as NET_ADMIN or CHOWN: see capabilities(7)", written)
	}
	return nil
}

func checkCapabilities(written []string) error {
	var mistakes []error
	for i, name := range written {
		mistakes = append(mistakes, problem.Under(CheckCapability(name), i))
	}
	return errors.Join(mistakes...)
}

// SharesNetwork reports whether a container with this network gets none of its own, but that of the host or of another container.
// ns: is Podman's way to name either.
func SharesNetwork(network string) bool {
	return network == "host" || strings.HasPrefix(network, "container:") || strings.HasPrefix(network, "ns:")
}

// minShmSize is one page. Any less is a size whose unit was forgotten.
const minShmSize = 4 << 10

func checkShmSize(text string) error {
	if text == "" {
		return nil
	}
	switch size, err := units.RAMInBytes(text); {
	case err != nil:
		return problem.Invalidf("%.60q is not a size, such as 512m or 2g", text)
	case size >= minShmSize:
		return nil
	}
	if number, err := strconv.Atoi(text); err == nil && number > 0 {
		return problem.Invalidf("%[1]s with no unit is in bytes: did you mean %[1]sm or %[1]sg?", text)
	}
	return problem.Invalidf("%.60q is outside what /dev/shm can be: the least is 4k", text)
}

// memoryBytes is 0 for a worker with no limit.
func (w *Worker) memoryBytes() int64 {
	if w.Memory == "" {
		return 0
	}
	size, _ := units.RAMInBytes(w.Memory) // Check has refused what cannot be read.
	return size
}

func (w *Worker) checkGPUs() error {
	if w.GPUs < 0 || w.GPUs > gpu.MaxPerPeer {
		return problem.Invalidf("it counts the GPUs of one host that each peer gets, from 0 to %d, and cannot be %d", gpu.MaxPerPeer, w.GPUs).At("gpus")
	}
	for _, name := range []string{gpu.EnvCUDA, gpu.EnvNVIDIA} {
		if _, set := w.Env[name]; set && w.GPUs > 0 {
			return problem.Invalidf("Heddle chooses the devices of a worker that has gpus, and sets %s itself", name).At("env", name)
		}
	}
	return nil
}

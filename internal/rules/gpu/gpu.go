// Package gpu owns the names of a host's GPUs, and which of them are free. The
// controller and agentd apply the same rules. It knows no SQL, HTTP or driver.
package gpu

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// MaxPerPeer is the most that a worker may ask for.
const MaxPerPeer = 64

// The variables that decide which devices a program sees.
const (
	// EnvCUDA is read by CUDA, in the program.
	EnvCUDA = "CUDA_VISIBLE_DEVICES"
	// EnvNVIDIA is read by NVIDIA's container toolkit, when a container starts.
	EnvNVIDIA = "NVIDIA_VISIBLE_DEVICES"
)

var namePattern = lazyregexp.New(`^(0|[1-9][0-9]{0,2}|(GPU|MIG)-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)

// ParseList returns the devices that a host gives out, each in canonical form. It refuses a list that could name a device twice.
func ParseList(names []string) (devices []string, err error) {
	for _, name := range names {
		device := strings.TrimSpace(name)
		if kind, uuid, found := strings.Cut(device, "-"); found {
			device = strings.ToUpper(kind) + "-" + strings.ToLower(uuid)
		}
		switch {
		case !namePattern().MatchString(device):
			return nil, problem.Invalidf("%.60q is not a GPU's index or whole UUID, as nvidia-smi -L lists them", name)
		case slices.Contains(devices, device):
			return nil, problem.Invalidf("%s is listed twice", device)
		case Overlap(devices, []string{device}):
			return nil, problem.Invalidf("%s and %s could be the same GPU: use only indexes, or only UUIDs", devices[0], device)
		}
		devices = append(devices, device)
	}
	return devices, nil
}

// mayBeSame reports whether two names could be of one device. An index could be that of any UUID.
func mayBeSame(a, b string) bool {
	return a == b || strings.Contains(a, "-") != strings.Contains(b, "-")
}

// Overlap reports whether the lists could have a device in common.
func Overlap(some, others []string) bool {
	return slices.ContainsFunc(some, func(a string) bool {
		return slices.ContainsFunc(others, func(b string) bool { return mayBeSame(a, b) })
	})
}

// Holders has, by device, the peers that are not yet removed. It is stored in this form, with their agent.
// A pass therefore reads nothing more for GPUs, and a device cannot have two holders.
type Holders map[string]Holder

// Holder is the peer that has a device.
type Holder struct {
	Peer int64 `json:"peer"`
	// Lasting means that the peer may never give the device up by itself: it is a run's and has no lifetime, or it cannot be removed.
	Lasting bool `json:"lasting,omitempty"`
}

// Free returns those of the offered devices that no peer can be holding. A peer may hold one under
// another name, if agentd was restarted with UUIDs in place of indexes.
func (h Holders) Free(offered []string) []string {
	return h.without(offered, func(Holder) bool { return true })
}

// FreeInTime returns those that are free, or whose holders will end.
func (h Holders) FreeInTime(offered []string) []string {
	return h.without(offered, func(holder Holder) bool { return holder.Lasting })
}

func (h Holders) without(offered []string, counts func(Holder) bool) []string {
	return slices.DeleteFunc(slices.Clone(offered), func(device string) bool {
		for held, holder := range h {
			if counts(holder) && mayBeSame(held, device) {
				return true
			}
		}
		return false
	})
}

// Peers lists the holders' ids, in order.
func (h Holders) Peers() (ids []int64) {
	for _, holder := range h {
		ids = append(ids, holder.Peer)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Take gives n of the offered devices to a peer, and returns them. It returns nil, and gives none, if fewer are free.
func (h *Holders) Take(offered []string, n int, holder Holder) []string {
	free := h.Free(offered)
	if len(free) < n {
		return nil
	}
	if *h == nil {
		*h = Holders{}
	}
	for _, device := range free[:n] {
		(*h)[device] = holder
	}
	return free[:n]
}

// Release frees the devices of a peer whose removal is confirmed.
func (h Holders) Release(peer int64) {
	maps.DeleteFunc(h, func(_ string, holder Holder) bool { return holder.Peer == peer })
}

// MarkLasting notes that a peer cannot be removed.
func (h Holders) MarkLasting(peer int64) {
	for device, holder := range h {
		if holder.Peer == peer {
			h[device] = Holder{Peer: peer, Lasting: true}
		}
	}
}

// Count gives a number of GPUs in words, such as "2 GPUs".
func Count(n int) string {
	if n == 1 {
		return "1 GPU"
	}
	return strconv.Itoa(n) + " GPUs"
}

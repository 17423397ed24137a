package dispatch

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/gpu"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

func (l FollowUpLimits) withDefaults() FollowUpLimits {
	return FollowUpLimits{Depth: cmp.Or(l.Depth, new(3)), Total: cmp.Or(l.Total, new(100))}
}

// Exceeded says which limit a follow-up is past, or "". filed counts those that its origin had before it.
func (l FollowUpLimits) Exceeded(lineage bead.Lineage, filed int) string {
	l = l.withDefaults()
	switch {
	case lineage.Generation > *l.Depth:
		return fmt.Sprintf("it is generation %d of the follow-ups of %s, and dispatch.followUps.depth is %d", lineage.Generation, lineage.Origin, *l.Depth)
	case filed >= *l.Total:
		return fmt.Sprintf("it is follow-up %d of %s, and dispatch.followUps.total is %d", filed+1, lineage.Origin, *l.Total)
	}
	return ""
}

// Escalation says what a follow-up's worker has that its filer's lacks, or "".
// A filer with several workers may give work to any of them.
func (s *Settings) Escalation(worker string, filers []string) string {
	wanted, known := s.Workers[worker]
	if !known || slices.Contains(filers, worker) {
		return ""
	}
	if gain := gain(wanted, s.Workers[filers[0]]); gain != "" {
		return fmt.Sprintf("its worker, %s, has %s, which %s, the worker that filed it, lacks", worker, gain, filers[0])
	}
	if retry := wanted.RetryWorker; retry != "" && retry != s.Workers[filers[0]].RetryWorker && !slices.Contains(filers, retry) {
		if gain := gain(s.Workers[retry], s.Workers[filers[0]]); gain != "" {
			return fmt.Sprintf("its last attempt would go to %s, which has %s, which %s, the worker that filed it, lacks", retry, gain, filers[0])
		}
	}
	return ""
}

// gain names something that a worker can reach and another cannot, or "".
func gain(wanted, filer peer.Worker) string {
	for _, secret := range wanted.Secrets {
		if !slices.Contains(filer.Secrets, secret) {
			return "the secret " + secret
		}
	}
	for _, mount := range wanted.Mounts {
		covers := func(has peer.Mount) bool {
			return path.Clean(has.Source) == path.Clean(mount.Source) && (mount.ReadOnly || !has.ReadOnly)
		}
		if !slices.ContainsFunc(filer.Mounts, covers) {
			return "the mount " + mount.Source
		}
	}
	for _, name := range peer.CapabilityNames(wanted.Capabilities) {
		if !slices.Contains(peer.CapabilityNames(filer.Capabilities), name) {
			return "the capability " + name
		}
	}
	if peer.SharesNetwork(wanted.Network) && wanted.Network != networkOf(filer) {
		return "the network " + wanted.Network
	}
	if wanted.GPUs > filer.GPUs {
		return gpu.Count(wanted.GPUs)
	}
	if wanted.Image == "" && (filer.Image != "" || wanted.Unconfined && filer.Coder != "" && !filer.Unconfined) {
		return "the host's own files"
	}
	return ""
}

// networkOf gives the network that a worker is on. A host process is on the host's.
func networkOf(w peer.Worker) string {
	if w.Image == "" {
		return "host"
	}
	return w.Network
}

package peer_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
)

func TestWhatNoHostCouldGiveIsRefusedWithItsField(t *testing.T) {
	command := []string{"train"}
	for want, worker := range map[string]peer.Worker{
		"gpus: it counts":                   {Command: command, GPUs: -1},
		"cannot be 65":                      {Image: "x", GPUs: 65},
		"sets CUDA_VISIBLE_DEVICES itself":  {Command: command, GPUs: 1, Env: map[string]string{"CUDA_VISIBLE_DEVICES": "0"}},
		`shmSize: "lots" is not a size`:     {Image: "x", ShmSize: "lots"},
		"did you mean 512m":                 {Image: "x", ShmSize: "512"},
		"the least is 4k":                   {Image: "x", ShmSize: "0"},
		"shmSize: only a container":         {Command: command, ShmSize: "1g"},
		"capabilities: only a container":    {Command: command, Capabilities: []string{"CHOWN"}},
		`"NETADMIN" is not a Linux capabil`: {Image: "x", Capabilities: []string{"CHOWN", "NETADMIN"}},
		"name each capability":              {Image: "x", Capabilities: []string{"all"}},
	} {
		if err := worker.Check(false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", worker, err, want)
		}
	}
	released := peer.Worker{Command: command, Env: map[string]string{"CUDA_VISIBLE_DEVICES": "0"}}
	if err := released.Check(false); err != nil {
		t.Errorf("a worker that has no gpus may choose its own: %v", err)
	}
}

func TestAWorkerNeedsAllThatItAsksOfItsHost(t *testing.T) {
	worker := peer.Worker{
		Image: "x", CPUs: 1.5, Memory: "2g", GPUs: 2, ShmSize: "1g", Network: "container:db",
		Capabilities: []string{"cap_net_admin", "NET_ADMIN", "sys-ptrace", "CAP_CHOWN"},
	}
	n := worker.Needs()
	if err := worker.Check(false); err != nil || n.CPUs != 1.5 || n.Memory != 2<<30 || n.GPUs != 2 || !n.HostNetwork ||
		!slices.Contains(n.Features, placement.ShmSize) || !slices.Equal(n.Capabilities, []string{"CHOWN", "NET_ADMIN", "SYS_PTRACE"}) {
		t.Errorf("it needs %+v, with the error %v", n, err)
	}
}

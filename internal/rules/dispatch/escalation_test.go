package dispatch_test

import (
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

func TestAFollowUpEscalatesWithMoreOfTheHostThanItsFilerHas(t *testing.T) {
	settings := dispatch.Settings{Workers: map[string]peer.Worker{
		"plain": {Image: "x", Network: "lab"}, "process": {Command: []string{"x"}},
		"one": {Image: "x", GPUs: 1}, "two": {Image: "x", GPUs: 2},
		"tc": {Image: "x", Capabilities: []string{"net_admin"}}, "router": {Image: "x", Capabilities: []string{"CAP_NET_ADMIN", "NET_RAW"}},
		"hosted": {Image: "x", Network: "host"}, "sidecar": {Image: "x", Network: "container:db"},
	}}
	for _, c := range []struct{ filer, worker, gains string }{
		{"plain", "one", "1 GPU"},
		{"one", "two", "2 GPUs"},
		{"two", "one", ""},
		{"tc", "router", "the capability NET_RAW"},
		{"router", "tc", ""},
		{"plain", "hosted", "the network host"},
		{"hosted", "sidecar", "the network container:db"},
		{"process", "hosted", ""},
		{"hosted", "plain", ""},
	} {
		if got := settings.Escalation(c.worker, []string{c.filer}); (got == "") != (c.gains == "") || !strings.Contains(got, c.gains) {
			t.Errorf("%s filing for %s: %q, want %q", c.filer, c.worker, got, c.gains)
		}
	}
}

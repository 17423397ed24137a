package peer_test

import (
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/peer"
)

func TestAWorkerWithAnUploadMustStartAmongItsCopies(t *testing.T) {
	mount := func(target string) []peer.Mount { return []peer.Mount{{Source: "/src", Target: target}} }
	for name, c := range map[string]struct {
		worker  peer.Worker
		refusal string
	}{
		"a process in a subfolder":         {peer.Worker{Workdir: "scripts"}, ""},
		"a process in a folder of a host":  {peer.Worker{Workdir: "/srv"}, "workdir: "},
		"a process above its folder":       {peer.Worker{Workdir: "../x"}, "workdir: "},
		"a container elsewhere":            {peer.Worker{Image: "x", Workdir: "/app"}, ""},
		"a container at the root":          {peer.Worker{Image: "x", Workdir: "/"}, "workdir: "},
		"a container in its output folder": {peer.Worker{Image: "x", Workdir: "/heddle/output"}, "workdir: "},
		"a mount below the copies":         {peer.Worker{Image: "x", Mounts: mount("/workspace/data")}, ""},
		"a mount around the copies":        {peer.Worker{Image: "x", Workdir: "/app/src", Mounts: mount("/app")}, "mounts.0.target: "},
		"an id that is none":               {peer.Worker{UploadID: "scripts"}, "uploadId: "},
	} {
		c.worker.Command, c.worker.Upload = []string{"work"}, []string{"scripts"}
		if c.worker.UploadID == "" {
			c.worker.UploadID = strings.Repeat("a", 64)
		}
		if err := c.worker.Check(false); (err == nil) != (c.refusal == "") || err != nil && !strings.HasPrefix(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}

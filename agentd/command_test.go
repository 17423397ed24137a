package agentd

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
)

func TestABadSettingIsRefusedByName(t *testing.T) {
	busy := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer busy.Close()
	file := filepath.Join(t.TempDir(), "file")
	testkit.Must(os.Create(file)).Close()
	for _, c := range []struct{ variable, value, says string }{
		{"HEDDLE_URL", "", "set HEDDLE_URL"},
		{"HEDDLE_URL", "http://127.0.0.1:1,controller:7420", `"controller:7420" is not a controller's URL`},
		{"HEDDLE_TOKEN", " ", "set HEDDLE_TOKEN"},
		{"HEDDLE_TOKEN_FILE", file, "both set"},
		{"HEDDLE_AGENT_CAPACITY", "0", "at least 1"},
		{"HEDDLE_AGENT_CAPACITY", "2.5", `a whole number, not "2.5"`},
		{"HEDDLE_AGENT_PARALLELISM", "-1", "at least 1"},
		{"HEDDLE_AGENT_RUNTIMES", "docker, podman", `not "podman"`},
		{"HEDDLE_AGENT_BIND_MOUNTS", "maybe", "true or false"},
		{"HEDDLE_AGENT_GPUS", "0,1,0", "0 is listed twice"},
		{"HEDDLE_AGENT_GPUS", "all", "index or whole UUID"},
		{"HEDDLE_AGENT_CAPABILITIES", "CHOWN,NETADMIN", `"NETADMIN" is not a Linux capability`},
		{"HEDDLE_AGENT_SECRETS", "HEDDLE_TOKEN", "a token of its own"},
		{"HEDDLE_AGENT_SECRETS", "KEY=hunter2", `check "KEY"`},
		{"HEDDLE_AGENT_REPOSITORIES", "/srv/git/,https://me:hunter2@git.example.com/", "entry 2: it has a password"},
		{"HEDDLE_AGENT_REPOSITORIES", "shop.git", "a relative path"},
		{"HEDDLE_AGENT_WORKER_URL", "ftp://x", "not a controller's URL"},
		{"HEDDLE_AGENT_STATE_DIR", file, "not a directory"},
		{"HEDDLE_AGENT_METRICS_LISTEN", busy.Addr().String(), "already in use"},
	} {
		t.Run(c.variable, func(t *testing.T) {
			t.Setenv("HEDDLE_URL", "http://127.0.0.1:1")
			t.Setenv("HEDDLE_TOKEN", "token")
			t.Setenv("HEDDLE_AGENT_STATE_DIR", t.TempDir())
			t.Setenv(c.variable, c.value)
			var stderr strings.Builder
			code, logged := Main([]string{}, io.Discard, &stderr), stderr.String()
			if code != 1 || strings.Count(logged, "\n") != 1 || !strings.Contains(logged, c.variable) || !strings.Contains(logged, c.says) || strings.Contains(logged, "hunter2") {
				t.Errorf("exit %d: %s", code, logged)
			}
		})
	}
}

package agentd_test

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/containerd/errdefs"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

func TestACoderInAContainerIsNeverRootAndHasAHome(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	const accounts = `printf 'root:x:0:0::/root:/bin/sh\ntoor:x:0:0::/root:/bin/sh\ndev:x:501:20::/home/dev:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n' >/etc/passwd
		mkdir -p /root /home/dev; echo kept >/home/dev/settings`
	asRoot := s.imageWith(accounts, "ENV HOME=/root", `ENTRYPOINT ["false"]`, `CMD ["stray"]`)
	asDev := s.imageWith(accounts, "USER dev", "WORKDIR /tmp")
	s.start(s.config("a"))
	for i, c := range []struct {
		image, user string
		entrypoint  []string
		want        string
	}{
		{image: s.image, want: "1000 coder /home/coder in /home/coder"},
		{image: asRoot, want: "1000 coder /home/coder in /home/coder"},
		{image: asRoot, user: "0:0", entrypoint: []string{"env", "HOME=/tmp"}, want: "1000 coder /tmp in /home/coder"},
		{image: asDev, want: "501 dev /home/dev in /tmp kept"},
		{image: asDev, user: "root", want: "1000 coder /home/coder in /tmp"},
		{image: asDev, user: "nobody", want: "65534 nobody /home/coder in /tmp"},
		{image: asDev, user: "4321", want: "4321 coder /home/coder in /tmp"},
	} {
		id := fmt.Sprint("w-", i)
		const script = `touch ~/made made; echo {} >$HEDDLE_RESULT_FILE; echo $(id -u) $(id -un) $HOME in $PWD $(cat ~/settings 2>/dev/null) $0`
		s.dispatch(client.Worker{Coder: "plain", Image: c.image, User: c.user, Entrypoint: c.entrypoint, Network: "host", Command: []string{"sh", "-ec", script}}, 1, id)
		if logs := s.logs(s.awaitOutcome(id, 0, client.OutcomeSucceeded)); logs != c.want+" sh\n" {
			s.Errorf("case %d printed %q, want %q", i, logs, c.want)
		}
	}
	s.dispatch(client.Worker{Coder: "plain", Image: asDev, User: "toor", Command: []string{"true"}}, 1, "w-toor")
	if err := contains(s.awaitOutcome("w-toor", 0, client.OutcomeStartFailed).Error, `"toor" is root`); err != nil {
		s.Error(err)
	}
}

func TestACoderInAContainerCanUseGitInItsCheckout(t *testing.T) {
	t.Parallel()
	git, _ := exec.LookPath("git")
	if runtime.GOOS != "linux" || !strings.HasPrefix(git, "/usr/") {
		t.Skip("it lends a container this host's git, from /usr")
	}
	s := newStage(t, agentd.Docker, steady)
	l := s.newLander()
	s.start(l.config("a"))
	worker := s.coder("plain", `set -e; echo new >new; `+git+` add new; `+git+` commit -qm "Add it"; `+git+` log -1 --format=%s`)
	for _, dir := range []string{"/usr", "/lib", "/lib64"} {
		if _, err := os.Stat(dir); err == nil {
			worker.Mounts = append(worker.Mounts, client.Mount{Source: dir, Target: dir, ReadOnly: true})
		}
	}
	s.dispatch(worker, 1, "w-1")
	p := s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
	s.wantInLog(p, "Add it\n")
	l.wantSaved(p, "new")
}

func TestACoderWhoseOutputCannotBeReadHasNotSucceeded(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	cfg := s.config("a")
	cfg.Engine = dockertest.NewProxy(t, func(call dockertest.Call) {
		if call.Kind == "logs" {
			call.Refuse(http.StatusInternalServerError, "the log is damaged")
			return
		}
		call.Forward()
	}).Endpoint
	s.start(cfg)
	s.dispatch(s.coder("claude", `finish 0.5 done`), 1, "w-1")
	if err := contains(s.awaitOutcome("w-1", 0, client.OutcomeFailed).Error, "the log is damaged"); err != nil {
		s.Error(err)
	}
}

// newBuild returns a static heddle that no engine has seen, and the name of its volume.
func (s *stage) newBuild() (path, volume string) {
	content := append(testkit.Must(os.ReadFile(dockertest.StaticHeddle(s))), rand.Text()...)
	path, volume = filepath.Join(s.TempDir(), "heddle"), fmt.Sprintf("heddle-bd-%.12x", sha256.Sum256(content))
	if err := os.WriteFile(path, content, 0o755); err != nil {
		s.Fatal(err)
	}
	api := dockertest.Engine(s)
	s.Cleanup(func() { _ = api.VolumeRemove(context.Background(), volume, true) })
	return path, volume
}

func TestAgentsShareTheEnginesCopyOfBdAndAnUpgradeReplacesIt(t *testing.T) {
	testkit.Lengthy(t, "it copies heddle into the engine three times")
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	startWith := func(id, build string) *agent {
		cfg := s.config(id)
		cfg.HeddleBinary, cfg.Capacity = build, 2
		return s.start(cfg)
	}
	// A worker that is still held keeps the volume from other tests' agents, which would remove it as another version's.
	worker := s.coder("plain", `set -e; /usr/local/bin/bd --version >/dev/null; bd show $HEDDLE_BEAD_ID >&2
		if touch /heddle/cache/x 2>/dev/null; then exit 1; fi; echo "is $(readlink $(command -v bd))"; hold`)
	worker.Network = ""
	fileOf := func(bead string) string {
		p := s.await(bead, 0, client.PeerStateRunning)
		s.awaitLogs(p, "is /heddle/cache/heddle-")
		s.wantInLog(p, "title of "+bead)
		_, file, _ := strings.Cut(s.logs(p), "is /heddle/cache/")
		file, _, _ = strings.Cut(file, "\n")
		return file
	}

	old, oldVolume := s.newBuild()
	a, b := startWith("a", old), startWith("b", old)
	for _, id := range []string{"a", "b"} {
		s.awaitAgent(id, func(*client.Agent) bool { return true })
	}
	s.dispatch(worker, 1, "w-1", "w-2", "w-3")
	copies := map[string]bool{fileOf("w-1"): true, fileOf("w-2"): true, fileOf("w-3"): true}
	s.dispatch(worker, 1, "w-4")
	if later := fileOf("w-4"); len(copies) > 2 || !copies[later] {
		s.Errorf("two agents made the copies %v, and then used %s", copies, later)
	}
	s.release("w-1", "w-2", "w-3", "w-4", "w-5")
	s.wantNoLeak()
	a.stop()
	b.stop()

	upgraded, _ := s.newBuild()
	startWith("c", upgraded)
	worker.AgentID = "c"
	s.dispatch(worker, 1, "w-5")
	s.wantInLog(s.awaitOutcome("w-5", 0, client.OutcomeSucceeded), "title of w-5")
	if _, err := dockertest.Engine(s).VolumeInspect(s.Context(), oldVolume); !errdefs.IsNotFound(err) {
		s.Errorf("the volume of the old bd is left: %v", err)
	}
}

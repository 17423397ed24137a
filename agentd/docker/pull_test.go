package docker_test

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heddle-run/heddle/agentd/docker"
	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/host/hosttest"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

func write(t *testing.T, path, format string, args ...any) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestAMissingImageIsPulledWithTheHostsLogin(t *testing.T) {
	t.Parallel()
	registry, settings := dockertest.NewRegistry(t), t.TempDir()
	endpoint := docker.Endpoint{Host: dockertest.Engine(t).DaemonHost(), ConfigDir: settings}
	p := hosttest.NewPeer(t, open(t, docker.Options{Endpoint: endpoint}), registry.Image, "echo pulled")
	pull, postponed := errors.AsType[*host.NotYetError](p.Launch())
	if !postponed {
		t.Fatal("it did not wait for its image")
	}
	hosttest.WantWorkerError(t, pull.Await(t.Context()), registry.Image)

	login := base64.StdEncoding.EncodeToString([]byte(dockertest.RegistryUser + ":" + dockertest.RegistryPassword))
	write(t, filepath.Join(settings, "config.json"), `{"auths": {%q: {"auth": %q}}}`, registry.Host, login)
	registry.Corrupt.Store(true) // so that it fails inside a reply of 200
	hosttest.WantWorkerError(t, pull.Await(t.Context()), "verification failed")

	registry.Corrupt.Store(false)
	if err := pull.Await(t.Context()); err != nil {
		t.Fatal(err)
	}
	p.Start().Finish()
	if p.Output() != "pulled\n" {
		t.Errorf("it printed %q", p.Output())
	}
}

func TestTheCurrentDockerContextChoosesTheEngine(t *testing.T) {
	var calls atomic.Int64
	proxy := dockertest.NewProxy(t, func(call dockertest.Call) { calls.Add(1); call.Forward() })
	t.Setenv("DOCKER_HOST", "")
	t.Setenv("DOCKER_CONTEXT", "")
	endpoint := docker.Endpoint{ConfigDir: t.TempDir()}
	write(t, filepath.Join(endpoint.ConfigDir, "config.json"), `{"currentContext": "lab"}`)
	if err := endpoint.Reachable(t.Context()); err == nil || !strings.Contains(err.Error(), `context "lab"`) {
		t.Errorf("before the context exists: %v", err)
	}
	write(t, filepath.Join(endpoint.ConfigDir, "contexts", "meta", fmt.Sprintf("%x", sha256.Sum256([]byte("lab"))), "meta.json"),
		`{"Name": "lab", "Endpoints": {"docker": {"Host": %q, "SkipTLSVerify": false}}}`, proxy.Endpoint.Host)
	if err := endpoint.Reachable(t.Context()); err != nil || calls.Load() == 0 {
		t.Errorf("%d calls went to the context's engine: %v", calls.Load(), err)
	}
}

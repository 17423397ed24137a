package agentd_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/internal/testkit"
)

// config is for a new agent on a host of its own.
func (s *stage) config(id string) agentd.Config {
	cfg := agentd.Config{
		URL: s.url, Token: s.token, ID: id, Capacity: 4, StateDir: s.TempDir(), Runtimes: []string{s.runtime},
		BindMounts: true, HostNetwork: true, Secrets: []string{secretName}, MetricsListen: "127.0.0.1:0", HeddleBinary: testkit.Must(os.Executable()),
	}
	s.agents = append(s.agents, cfg)
	return cfg
}

// agent is a running agentd.
type agent struct {
	stage *stage
	// stop is a clean shutdown for one that start made, and SIGKILL for one that spawn made.
	stop  func()
	ended chan struct{}
	err   error

	mu  sync.Mutex
	log strings.Builder
}

func (s *stage) newAgent() *agent {
	a := &agent{stage: s, ended: make(chan struct{})}
	s.Cleanup(func() {
		a.stop()
		if s.Failed() {
			s.Logf("an agent ended with %v, and logged:\n%s", a.err, a.logged())
		}
	})
	return a
}

// start runs an agent in this process.
func (s *stage) start(cfg agentd.Config) *agent {
	a := s.newAgent()
	ctx, cancel := context.WithCancel(context.Background())
	a.stop = func() { cancel(); <-a.ended }
	go func() {
		defer close(a.ended)
		a.err = agentd.Run(ctx, cfg, slog.New(slog.NewTextHandler(a, &slog.HandlerOptions{Level: slog.LevelDebug})))
	}()
	return a
}

// spawn runs an agent as the program does, set up by its environment.
func (s *stage) spawn(cfg agentd.Config) *agent {
	a := s.newAgent()
	program := &exec.Cmd{Path: testkit.Must(os.Executable()), Args: []string{"agentd", "--verbose"}, Stderr: a, Env: append(os.Environ(),
		"HEDDLE_URL="+cfg.URL, "HEDDLE_TOKEN="+cfg.Token, "HEDDLE_AGENT_ID="+cfg.ID, fmt.Sprint("HEDDLE_AGENT_CAPACITY=", cfg.Capacity),
		"HEDDLE_AGENT_STATE_DIR="+cfg.StateDir, "HEDDLE_AGENT_RUNTIMES="+s.runtime, "HEDDLE_AGENT_BIND_MOUNTS=true",
		"HEDDLE_AGENT_HOST_NETWORK=true", "HEDDLE_AGENT_GPUS="+strings.Join(cfg.GPUs, ","), "HEDDLE_AGENT_REPOSITORIES="+strings.Join(cfg.Repositories, ","))}
	if s.ignoreInterrupts {
		program.Path, program.Args = "/bin/sh", []string{"sh", "-c", `trap '' INT; exec "$0"`, s.linkAs("agentd")}
	}
	if cfg.Engine.Host != "" {
		program.Env = append(program.Env, "DOCKER_HOST="+cfg.Engine.Host)
	}
	if s.beforeSpawn != nil {
		s.beforeSpawn(program)
	}
	if err := program.Start(); err != nil {
		panic(err)
	}
	a.stop = func() { _ = program.Process.Kill(); <-a.ended }
	go func() {
		defer close(a.ended)
		a.err = program.Wait()
	}()
	return a
}

// linkAs returns a path to this program under another name.
func (s *stage) linkAs(name string) string {
	link := filepath.Join(s.TempDir(), name)
	if err := os.Symlink(testkit.Must(os.Executable()), link); err != nil {
		panic(err)
	}
	return link
}

func (a *agent) Write(p []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.log.Write(p)
}

func (a *agent) logged() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.log.String()
}

func (a *agent) awaitLog(text string) {
	a.stage.Helper()
	testkit.Eventually(a.stage, func() error { return contains(a.logged(), text) })
}

var metricsURL = regexp.MustCompile(`http://\S+/metrics`)

// awaitMetrics waits for one scrape to have all of the lines, each given without the prefix heddle_agentd_.
func (a *agent) awaitMetrics(lines ...string) {
	a.stage.Helper()
	a.awaitLog("/metrics")
	testkit.Eventually(a.stage, func() error {
		reply, err := http.Get(metricsURL.FindString(a.logged()))
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		_, ours, _ := strings.Cut(string(testkit.Must(io.ReadAll(reply.Body))), "# HELP heddle_agentd_")
		for _, line := range lines {
			if err := contains(ours, "\nheddle_agentd_"+line+"\n"); err != nil {
				return err
			}
		}
		return nil
	})
}

package agentd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"

	"github.com/heddle-run/heddle/agentd/docker"
	"github.com/heddle-run/heddle/agentd/gitmirror"
	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/support/envvars"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/secretfile"
)

// The names of the runtimes.
const (
	Docker  = "docker"
	Process = "process"
)

// Config is an agent's settings. Only URL and Token are required: any other zero field takes its default.
type Config struct {
	URL      string   `envconfig:"HEDDLE_URL" flag:"url" unset:"required" desc:"The controller's address. List several replicas with commas between, and a failure moves on to the next."`
	Token    string   `envconfig:"HEDDLE_TOKEN" unset:"required" desc:"A token with the agent or admin role. HEDDLE_TOKEN_FILE may name a file that holds it."`
	ID       string   `envconfig:"HEDDLE_AGENT_ID" flag:"id" unset:"the host name" desc:"The agent's name."`
	Capacity int      `envconfig:"HEDDLE_AGENT_CAPACITY" flag:"capacity" unset:"the number of CPUs" desc:"How many peers it runs at once, unless the controller has an override."`
	StateDir string   `envconfig:"HEDDLE_AGENT_STATE_DIR" flag:"state-dir" unset:"~/.local/state/heddle/agentd/ID" desc:"The folder of its journal, which must outlive the process. The default follows XDG_STATE_HOME."`
	Runtimes []string `envconfig:"HEDDLE_AGENT_RUNTIMES" flag:"runtimes" desc:"What it may run: 'docker' for containers, 'process' for host processes, or both."`
	Labels   []string `envconfig:"HEDDLE_AGENT_LABELS" flag:"labels" desc:"Labels that a worker can require with 'agentLabels'."`

	Secrets      []string `envconfig:"HEDDLE_AGENT_SECRETS" flag:"secrets" desc:"Names of agentd's own variables that workers may ask for. Each must be set, or NAME_FILE must name a file that holds it."`
	Repositories []string `envconfig:"HEDDLE_AGENT_REPOSITORIES" flag:"repositories" desc:"The URLs, or prefixes that end in '/', that this host's git and its logins may be used for. '*' allows any."`
	GPUs         []string `envconfig:"HEDDLE_AGENT_GPUS" flag:"gpus" desc:"The GPUs to give out, all by index, as in '0,1', or all by UUID. Peers that ask for none then see none."`
	Capabilities []string `envconfig:"HEDDLE_AGENT_CAPABILITIES" flag:"capabilities" desc:"The Linux capabilities that containers may keep, or '*' for any. Some, such as SYS_ADMIN, can give a worker the whole host."`
	HostNetwork  bool     `envconfig:"HEDDLE_AGENT_HOST_NETWORK" flag:"host-network" desc:"Lets containers share the network of this host or of another container, and so reach what listens on its loopback."`
	BindMounts   bool     `envconfig:"HEDDLE_AGENT_BIND_MOUNTS" flag:"bind-mounts" desc:"Lets containers mount this host's folders."`

	Parallelism   int    `envconfig:"HEDDLE_AGENT_PARALLELISM" flag:"parallelism" desc:"How many peers it creates at once. It removes as many, and collects the work of as many, at the same time."`
	CacheSize     string `envconfig:"HEDDLE_AGENT_CACHE_SIZE" flag:"cache-size" desc:"The size of its cache of inputs and uploads. 0 turns the cache off."`
	WorkerURL     string `envconfig:"HEDDLE_AGENT_WORKER_URL" flag:"worker-url" unset:"worked out" desc:"The controller's address as a container sees it. Set it if the controller is on loopback and the engine is rootless, remote or firewalled."`
	MetricsListen string `envconfig:"HEDDLE_AGENT_METRICS_LISTEN" flag:"metrics-listen" desc:"Serves '/metrics' and '/healthz' on this host:port, without authentication."`

	// HideGPUs keeps every device from the peers of an agent that has none to give, because another agent on its host gives them out.
	HideGPUs bool `ignored:"true"`
	// HeddleBinary is what a host process finds on its PATH as heddle and bd, and the first choice for a container's.
	// Empty means the heddle beside this program, else the one on PATH.
	HeddleBinary string          `ignored:"true"`
	Engine       docker.Endpoint `ignored:"true"`
	Limits       Limits          `ignored:"true"`
}

// Limits are the agent's time-outs, intervals and limits for calls to a runtime. Tests shorten them.
type Limits struct {
	Create time.Duration // for making a peer; also for each call that inspects, signals or removes one
	Start  time.Duration // for copying its files in and starting it
	Pull   time.Duration // for pulling its image
	Bulk   time.Duration // for making, copying or saving its checkout; also for a git task
	Push   time.Duration // for pushing its saved work, before that is left to a git task
	Stall  time.Duration // for moving any more of a peer's files, while the controller answers syncs
	Retry  time.Duration // for trying again to inspect, signal or collect a peer that is to end
	Sweep  time.Duration // between searches for containers that no peer accounts for
	// Growth is how much more than a container was given may be taken out of it. It is above the limits of a change, so
	// that those are what a worker is usually told of.
	Growth host.Size
}

// forCopying returns the time-out for copying files into or out of a container.
func (b Limits) forCopying(bytes int64) time.Duration {
	return b.Bulk * time.Duration(1+bytes/(10<<30))
}

// ConfigFromEnv reads the settings from the environment.
func ConfigFromEnv() (Config, error) {
	cfg := Config{}.withDefaults()
	err := envvars.Read(&cfg)
	return cfg, err
}

// Variables describes the settings that come from the environment, with their defaults.
func Variables() []envvars.Variable { return envvars.List(Config{}.withDefaults()) }

// loadSecretFiles reads the token, and each secret that workers may ask for, from its file if it has one.
func (c *Config) loadSecretFiles() error {
	variables := []string{"HEDDLE_TOKEN_FILE"}
	for _, name := range cleanList(c.Secrets) {
		variables = append(variables, name+"_FILE")
	}
	err := secretfile.Load(variables...)
	c.Token = os.Getenv("HEDDLE_TOKEN")
	return err
}

// withDefaults fills in the defaults that cannot fail, and tidies the lists.
func (c Config) withDefaults() Config {
	c.CacheSize = cmp.Or(c.CacheSize, "10GiB")
	c.Capacity = cmp.Or(c.Capacity, runtime.NumCPU())
	c.Parallelism = cmp.Or(c.Parallelism, 8)
	c.Limits = Limits{
		Create: cmp.Or(c.Limits.Create, 45*time.Second),
		Start:  cmp.Or(c.Limits.Start, 45*time.Second),
		Pull:   cmp.Or(c.Limits.Pull, 15*time.Minute),
		Bulk:   cmp.Or(c.Limits.Bulk, 30*time.Minute),
		Push:   cmp.Or(c.Limits.Push, 15*time.Second),
		Stall:  cmp.Or(c.Limits.Stall, 2*time.Minute),
		Retry:  cmp.Or(c.Limits.Retry, 45*time.Second),
		Sweep:  cmp.Or(c.Limits.Sweep, 30*time.Second),
		Growth: cmp.Or(c.Limits.Growth, host.Size{Entries: 100_000, Bytes: 256 << 20}),
	}
	c.Runtimes, c.Labels, c.Secrets = cleanList(c.Runtimes), cleanList(c.Labels), cleanList(c.Secrets)
	c.Repositories = cleanList(c.Repositories)
	if len(c.Runtimes) == 0 {
		c.Runtimes = []string{Docker}
	}
	return c
}

// complete fills in all the defaults, and refuses settings that cannot work.
func (c Config) complete() (Config, error) {
	c = c.withDefaults()
	var err error
	if c.ID == "" {
		c.ID, err = os.Hostname()
		if err != nil {
			return c, fmt.Errorf("set HEDDLE_AGENT_ID: %w", err)
		}
	}
	if c.StateDir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return c, fmt.Errorf("set HEDDLE_AGENT_STATE_DIR: %w", err)
		}
		c.StateDir = filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "heddle", "agentd", c.ID)
	}
	c.StateDir, err = filepath.Abs(c.StateDir)
	if err != nil {
		return c, err
	}
	if c, err = c.withHostOffers(); err != nil {
		return c, err
	}
	return c, errors.Join(c.checkController(), c.checkCounts(), c.checkOffers(), c.checkRepositories())
}

func (c Config) checkController() error {
	if c.URL == "" {
		return problem.Invalidf("set HEDDLE_URL (or --url) to the controller's address, such as http://127.0.0.1:7420")
	}
	if _, err := client.New(client.Config{URL: c.URL}); err != nil {
		return problem.Invalidf("HEDDLE_URL: %v", err)
	}
	if _, err := client.New(client.Config{URL: cmp.Or(c.WorkerURL, c.URL)}); err != nil {
		return problem.Invalidf("HEDDLE_AGENT_WORKER_URL: %v", err)
	}
	if strings.TrimSpace(c.Token) == "" {
		return problem.Invalidf("set HEDDLE_TOKEN to a token with the agent role")
	}
	return nil
}

func (c Config) checkCounts() error {
	if c.Capacity < 1 {
		return problem.Invalidf("HEDDLE_AGENT_CAPACITY (--capacity) must be at least 1, not %d", c.Capacity)
	}
	if c.Parallelism < 1 {
		return problem.Invalidf("HEDDLE_AGENT_PARALLELISM (--parallelism) must be at least 1, not %d", c.Parallelism)
	}
	return nil
}

func (c Config) cacheBytes() (int64, error) {
	size, err := units.RAMInBytes(c.CacheSize)
	if err != nil || size < 0 {
		return 0, problem.Invalidf("HEDDLE_AGENT_CACHE_SIZE (--cache-size) must be a size such as 10GiB, or 0 for no cache, not %q", c.CacheSize)
	}
	return size, nil
}

func (c Config) checkOffers() error {
	for _, name := range c.Runtimes {
		if name != Docker && name != Process {
			return problem.Invalidf("HEDDLE_AGENT_RUNTIMES (--runtimes) takes docker, process or both, not %q", name)
		}
	}
	for _, name := range c.Secrets {
		if name == "HEDDLE_TOKEN" {
			return problem.Invalidf("HEDDLE_AGENT_SECRETS (--secrets) cannot offer HEDDLE_TOKEN: a worker gets a token of its own")
		}
		if _, set := os.LookupEnv(name); !set {
			// A value given by mistake, as in NAME=value, must not reach a log.
			name, _, _ = strings.Cut(name, "=")
			return problem.Invalidf("HEDDLE_AGENT_SECRETS (--secrets) takes names of variables that are set for agentd; check %q", name)
		}
	}
	return nil
}

func (c Config) checkRepositories() error {
	for i, entry := range c.Repositories {
		if err := landing.CheckURL(entry); err != nil && entry != placement.AnyRepository {
			return problem.Invalidf("HEDDLE_AGENT_REPOSITORIES (--repositories), entry %d: %v", i+1, err)
		}
	}
	return nil
}

// checkRepository refuses a URL that the host's owner has not allowed. The controller applies the same rule, but the
// owner has the final say on what the host's login is used for.
func (c Config) checkRepository(url string) error {
	if placement.AllowsRepository(c.Repositories, url) {
		return nil
	}
	return &gitmirror.RemoteError{Message: fmt.Sprintf("this agent's HEDDLE_AGENT_REPOSITORIES does not include %q", url)}
}

// cleanList trims each item and drops empty and repeated ones, so that "a, b," is the same list as "a,b".
func cleanList(list []string) []string {
	var clean []string
	for _, item := range list {
		item = strings.TrimSpace(item)
		if item != "" && !slices.Contains(clean, item) {
			clean = append(clean, item)
		}
	}
	return clean
}

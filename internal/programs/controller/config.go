package controller

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/server/retention"
	"github.com/heddle-run/heddle/internal/server/webhooks"
	"github.com/heddle-run/heddle/internal/support/envvars"
)

// DefaultListen is where a controller listens unless it is told otherwise.
const DefaultListen = "127.0.0.1:7420"

const minAdminToken = 16

// Config is one replica's settings. A zero duration or size means its default.
type Config struct {
	DatabaseURL   string        `envconfig:"HEDDLE_DATABASE_URL" unset:"required" desc:"The connection string of PostgreSQL 15 or newer. HEDDLE_DATABASE_URL_FILE may name a file that holds it, and DATABASE_URL is used if neither is set."`
	AdminToken    string        `envconfig:"HEDDLE_ADMIN_TOKEN" unset:"required" desc:"The first admin token, of at least 16 characters. HEDDLE_ADMIN_TOKEN_FILE may name a file that holds it."`
	Listen        string        `envconfig:"HEDDLE_LISTEN" desc:"The host:port to listen on. If only PORT is set, it listens on that port of every address."`
	AutoMigrate   bool          `envconfig:"HEDDLE_AUTO_MIGRATE" default:"true" desc:"Whether it migrates the database when it starts. If false, run 'heddle migrate up' first."`
	NoListen      bool          `envconfig:"HEDDLE_DATABASE_NO_LISTEN" desc:"Does without PostgreSQL's LISTEN. Set it behind a pooler in transaction mode."`
	OnlineWindow  time.Duration `envconfig:"HEDDLE_ONLINE_WINDOW" desc:"An agent that is silent for this long is offline, and gets no new peers."`
	LostAfter     time.Duration `envconfig:"HEDDLE_LOST_AFTER" desc:"The peers of an agent that is silent for this long are lost. It is never shorter than HEDDLE_ONLINE_WINDOW."`
	TLSCertFile   string        `envconfig:"HEDDLE_TLS_CERT_FILE" desc:"A PEM file with a certificate and its chain. With it the controller serves HTTPS, and picks up a renewal without a restart."`
	TLSKeyFile    string        `envconfig:"HEDDLE_TLS_KEY_FILE" desc:"A PEM file with the certificate's private key."`
	ClientTimeout time.Duration `envconfig:"HEDDLE_CLIENT_TIMEOUT" desc:"A client is disconnected once it has fallen this far behind a rate of 32 KiB/s."`
	UploadMiB     uint32        `envconfig:"HEDDLE_UPLOAD_MIB" desc:"How many MiB of large request bodies a replica holds in memory at once. A larger body is refused."`
	retention.Policy
	filestore.BucketConfig

	// OwnAgents are the ids of agents that start and stop with this replica, so nobody needs to act when they are
	// offline.
	OwnAgents []string `ignored:"true"`
	// MovingURL is the address of a replica that may have another at its next start. Chats' links to it lead to DashboardURL instead.
	MovingURL, DashboardURL string `ignored:"true"`
	// LeasesOnly starts only planners, and the work of projects that a run has leased. Any other would be cut off when the replica ends.
	LeasesOnly bool `ignored:"true"`
	// FetchWait, if set, is how long a request waits for a host to look at a remote.
	FetchWait time.Duration `ignored:"true"`
	// Webhooks says how long the replica may wait for their receivers.
	Webhooks webhooks.Timing `ignored:"true"`
	// FinishDeliveries, if set, is called once a replica that stops has written its last event. Deliveries go on until it calls finish.
	FinishDeliveries func(hooks *webhooks.Webhooks, finish func()) `ignored:"true"`
}

// Variables describes the settings that come from the environment, with their defaults.
func Variables() []envvars.Variable {
	defaults := Config{Listen: DefaultListen, Policy: retention.DefaultPolicy()}
	defaults.Endpoint = filestore.DefaultEndpoint
	defaults.fillDefaults()
	return envvars.List(defaults)
}

// ConfigFromEnv reads the settings. New checks them.
func ConfigFromEnv() (Config, error) {
	var env struct {
		Config
		// What hosting platforms set.
		PlatformURL  string `envconfig:"DATABASE_URL"`
		PlatformPort string `envconfig:"PORT"`
	}
	if err := envvars.Read(&env); err != nil {
		return Config{}, err
	}
	cfg := env.Config
	if cfg.Listen == "" && env.PlatformPort != "" {
		cfg.Listen = ":" + env.PlatformPort
	}
	cfg.DatabaseURL, cfg.Listen = cmp.Or(cfg.DatabaseURL, env.PlatformURL), cmp.Or(cfg.Listen, DefaultListen)
	return cfg, nil
}

// CheckDatabaseURL refuses a setting that names no database.
func (c *Config) CheckDatabaseURL() error {
	if c.DatabaseURL == "" {
		return errors.New("HEDDLE_DATABASE_URL is not set: give it a PostgreSQL connection string, or use heddle up, which brings its own database")
	}
	if _, err := db.ParseURL(c.DatabaseURL); err != nil {
		return fmt.Errorf("HEDDLE_DATABASE_URL: %w", err)
	}
	return nil
}

func (c *Config) fillDefaults() {
	c.OnlineWindow = cmp.Or(c.OnlineWindow, 10*time.Second)
	c.LostAfter = cmp.Or(c.LostAfter, max(time.Minute, c.OnlineWindow))
	c.ClientTimeout, c.UploadMiB = cmp.Or(c.ClientTimeout, 30*time.Second), cmp.Or(c.UploadMiB, 512)
	c.Webhooks.Linger = cmp.Or(c.Webhooks.Linger, 4*time.Second)
}

// complete fills in the defaults, and refuses settings that cannot work.
func (c *Config) complete() error {
	c.fillDefaults()
	c.AdminToken = strings.TrimSpace(c.AdminToken)
	if err := c.CheckDatabaseURL(); err != nil {
		return err
	}
	switch {
	case len(c.AdminToken) < minAdminToken:
		return fmt.Errorf("HEDDLE_ADMIN_TOKEN must be set, to at least %d characters: there is no mode without authentication", minAdminToken)
	case c.ClientTimeout < 0:
		return errors.New("HEDDLE_CLIENT_TIMEOUT cannot be negative")
	case c.OnlineWindow < 0:
		return errors.New("HEDDLE_ONLINE_WINDOW cannot be negative")
	case c.LostAfter < c.OnlineWindow:
		return fmt.Errorf("HEDDLE_LOST_AFTER (%s) cannot be shorter than HEDDLE_ONLINE_WINDOW (%s)", c.LostAfter, c.OnlineWindow)
	}
	return nil
}

// Listen opens the address, or says which setting to change.
func Listen(addr string) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is already in use: stop what listens there, or choose another address with HEDDLE_LISTEN", addr)
	case err != nil:
		return nil, fmt.Errorf("HEDDLE_LISTEN: %w", err)
	}
	return listener, nil
}

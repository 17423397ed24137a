package controller

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/kelseyhightower/envconfig"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/server/retention"
	"github.com/heddle-run/heddle/internal/server/webhooks"
)

// DefaultListen is where a controller listens unless it is told otherwise.
const DefaultListen = "127.0.0.1:7420"

const minAdminToken = 16

// Config is one replica's settings. A zero duration or size means its default.
type Config struct {
	DatabaseURL  string        `envconfig:"HEDDLE_DATABASE_URL"`
	Listen       string        `envconfig:"HEDDLE_LISTEN"`
	AdminToken   string        `envconfig:"HEDDLE_ADMIN_TOKEN"`
	AutoMigrate  bool          `envconfig:"HEDDLE_AUTO_MIGRATE" default:"true"`
	OnlineWindow time.Duration `envconfig:"HEDDLE_ONLINE_WINDOW"`
	LostAfter    time.Duration `envconfig:"HEDDLE_LOST_AFTER"`
	// NoListen turns off Postgres's LISTEN, which a pooler in transaction mode cannot pass on.
	NoListen bool `envconfig:"HEDDLE_DATABASE_NO_LISTEN"`

	TLSCertFile string `envconfig:"HEDDLE_TLS_CERT_FILE"`
	TLSKeyFile  string `envconfig:"HEDDLE_TLS_KEY_FILE"`
	// ClientTimeout is how long a client may keep the replica waiting.
	ClientTimeout time.Duration `envconfig:"HEDDLE_CLIENT_TIMEOUT"`
	// UploadMiB bounds the large bodies that the replica holds at once.
	UploadMiB uint32 `envconfig:"HEDDLE_UPLOAD_MIB"`
	retention.Policy
	filestore.BucketConfig

	// OwnAgents are the ids of agents that start and stop with this replica, so nobody needs to act when they are
	// offline.
	OwnAgents []string `ignored:"true"`
	// MovingURL is the address of a replica that may have another at its next start. Chats' links to it lead to DashboardURL instead.
	MovingURL, DashboardURL string `ignored:"true"`
	// LeasesOnly starts only planners, and the work of projects that a run has leased. Any other would be cut off when the replica ends.
	LeasesOnly bool `ignored:"true"`
	// Webhooks says how long the replica may wait for their receivers.
	Webhooks webhooks.Timing `ignored:"true"`
	// FinishDeliveries, if set, is called once a replica that stops has written its last event. Deliveries go on until it calls finish.
	FinishDeliveries func(hooks *webhooks.Webhooks, finish func()) `ignored:"true"`
}

// ConfigFromEnv reads the settings. New checks them.
func ConfigFromEnv() (Config, error) {
	var env struct {
		Config
		// What hosting platforms set.
		PlatformURL  string `envconfig:"DATABASE_URL"`
		PlatformPort string `envconfig:"PORT"`
	}
	if err := envconfig.Process("", &env); err != nil {
		if bad, ok := errors.AsType[*envconfig.ParseError](err); ok {
			want := map[string]string{
				"bool": "true or false", "uint32": "a whole number", "time.Duration": "a duration with its unit, such as 10s",
				"retention.Age": "an age above 0, such as 30d or 12h, or forever",
			}[bad.TypeName]
			return Config{}, fmt.Errorf("%s is %q, and must be %s", bad.KeyName, bad.Value, want)
		}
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

func (c *Config) complete() error {
	c.AdminToken = strings.TrimSpace(c.AdminToken)
	c.OnlineWindow = cmp.Or(c.OnlineWindow, 10*time.Second)
	c.LostAfter = cmp.Or(c.LostAfter, max(time.Minute, c.OnlineWindow))
	c.ClientTimeout, c.UploadMiB = cmp.Or(c.ClientTimeout, 30*time.Second), cmp.Or(c.UploadMiB, 512)
	c.Webhooks.Linger = cmp.Or(c.Webhooks.Linger, 4*time.Second)
	switch {
	case c.CheckDatabaseURL() != nil:
		return c.CheckDatabaseURL()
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

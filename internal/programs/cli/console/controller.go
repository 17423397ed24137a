package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
)

const (
	// retryFor is long enough for a restart or a fail-over, and short enough to report soon that no controller is there.
	retryFor    = 3 * time.Second
	dialTimeout = 2 * time.Second
	// A frozen controller accepts a connection and never answers. A write may be a large import.
	readTimeout  = 30 * time.Second
	writeTimeout = 15 * time.Minute
)

// Controller says where a controller is.
type Controller struct {
	URL, Token string
	// Local is true of one that Console.Local found. The console sets it.
	Local bool
	// LookAtRemote is set for a local stack that was started for this command, and so has no host to do that.
	LookAtRemote func(context.Context, client.GitRemote) (client.GitSeen, error)
	// Close, if set, is called when the command has ended.
	Close func() error
}

// LocalFunc finds the local stack, or starts it.
type LocalFunc func(context.Context) (Controller, error)

func (c *Console) namedURL() string { return cmp.Or(c.url, os.Getenv("HEDDLE_URL")) }

// HasController reports whether a controller is named, or the local stack has been started before. If not, there is no project yet.
func (c *Console) HasController() bool {
	return c.namedURL() != "" || c.LocalExists != nil && c.LocalExists()
}

// Controller returns the controller that --url or HEDDLE_URL names, else the local stack's.
func (c *Console) Controller(ctx context.Context) (Controller, error) {
	if c.controller != nil {
		return *c.controller, nil
	}
	found := Controller{URL: c.namedURL(), Token: os.Getenv("HEDDLE_TOKEN")}
	switch {
	case found.URL == "" && c.Local == nil:
		return Controller{}, errors.New("there is no controller to call: set HEDDLE_URL and HEDDLE_TOKEN")
	case found.URL == "":
		var err error
		found, err = c.Local(ctx)
		if err != nil {
			return Controller{}, err
		}
		found.Local = true
	case strings.TrimSpace(found.Token) == "":
		return Controller{}, errors.New("HEDDLE_TOKEN is not set, and the controller that HEDDLE_URL or --url names needs a token")
	}
	c.controller = &found
	return found, nil
}

// Reader returns a client for a command that changes nothing.
func (c *Console) Reader(ctx context.Context) (*client.Client, error) {
	return c.connect(ctx, client.Config{RetryFor: retryFor}, readTimeout)
}

// Writer returns a client whose changes are recorded under the actor's name.
func (c *Console) Writer(ctx context.Context) (*client.Client, error) {
	return c.WriterWithRetry(ctx, retryFor)
}

// WriterWithRetry is Writer for a command that should outlast an outage of the given length.
func (c *Console) WriterWithRetry(ctx context.Context, outage time.Duration) (*client.Client, error) {
	if c.readOnly {
		return nil, errors.New("this command makes changes, and --readonly forbids them")
	}
	return c.connect(ctx, client.Config{Actor: c.Actor(ctx), RetryFor: outage}, writeTimeout)
}

func (c *Console) connect(ctx context.Context, cfg client.Config, timeout time.Duration) (*client.Client, error) {
	controller, err := c.Controller(ctx)
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	transport.ResponseHeaderTimeout = timeout
	transport.MaxIdleConnsPerHost = 8 // Files are downloaded several at a time.
	c.transports = append(c.transports, transport)
	cfg.URL, cfg.Token, cfg.HTTP = controller.URL, controller.Token, &http.Client{Transport: transport}
	if c.verbose {
		cfg.HTTP.Transport = loggingTransport{c, transport}
	}
	api, err := client.New(cfg)
	if err != nil {
		return nil, fmt.Errorf("HEDDLE_URL or --url: %w", err)
	}
	return api, nil
}

// Actor returns the name that changes are recorded under, found as bd finds
// it. It may have to run git, so commands that only read do not call it.
func (c *Console) Actor(ctx context.Context) string {
	c.actor = cmp.Or(c.actor, os.Getenv("BEADS_ACTOR"), os.Getenv("BD_ACTOR"))
	if c.actor == "" {
		name, _ := exec.CommandContext(ctx, "git", "config", "user.name").Output() // Without git the name is empty.
		c.actor = cmp.Or(strings.TrimSpace(string(name)), os.Getenv("USER"))
	}
	return c.actor
}

type loggingTransport struct {
	console *Console
	next    http.RoundTripper
}

func (t loggingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	start := time.Now()
	resp, err := t.next.RoundTrip(req)
	var outcome any = err
	if err == nil {
		outcome = resp.Status
	}
	t.console.Notef("%s %s: %v in %s\n", req.Method, req.URL.Redacted(), outcome, time.Since(start).Round(time.Millisecond))
	return resp, err
}

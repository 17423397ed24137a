package localstack

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/internal/programs/localstack/postgres"
	"github.com/heddle-run/heddle/internal/server/webhooks"
)

// runOnlineWindow is how long a run waits for the agents of a killed stack to
// count as offline. It can be short, as no network lies between its agents and their controller.
const runOnlineWindow = 3 * time.Second

// parts is what an owner runs.
type parts struct {
	log     *slog.Logger
	api     *client.Client
	address *net.TCPAddr

	// healthy ends, with the cause, when a part fails.
	healthy context.Context
	fail    context.CancelCauseFunc
	// stops has an entry for each part, in the order of their starts.
	stops []func() error
	// stopAgents is nil unless they run.
	stopAgents func() error
}

// start starts PostgreSQL and the controller, and opens the stack to guests.
func (s *Stack) start(ctx context.Context) (err error) {
	p := &parts{}
	p.healthy, p.fail = context.WithCancelCause(context.Background())
	s.parts = p
	s.Owner = Owner{PID: os.Getpid(), Purpose: s.Purpose, Version: heddle.Version()}
	defer func() {
		if err != nil {
			err = s.stop(err)
		}
	}()
	if err := s.prepareHome(); err != nil {
		return s.Home.unusable(err)
	}
	// A busy port is found before the slow steps.
	listener, err := s.listen()
	if err != nil {
		return err
	}
	p.stops = append(p.stops, func() error { listener.Close(); return nil })
	p.address = listener.Addr().(*net.TCPAddr)
	s.URL = urlOf(p.address.String())
	p.api, err = client.New(client.Config{URL: s.URL, Token: s.Token, Actor: "local stack", RetryFor: time.Second})
	if err != nil {
		return err
	}

	cfg, err := s.controllerConfig()
	if err != nil {
		return err
	}
	cfg.DatabaseURL, err = s.startPostgres(ctx)
	if err != nil {
		return err
	}
	replica, err := controller.New(ctx, cfg, p.log)
	if err != nil {
		return err
	}
	p.stops = append(p.stops, p.run(func(ctx context.Context) error { return replica.Serve(ctx, listener) }))
	if err := s.undrain(ctx); err != nil {
		return err
	}
	return s.Home.update(func(r *record) {
		r.Owner, r.Address = s.Owner, p.address.String()
		if s.Purpose == Up {
			r.UpAddress = r.Address
		}
	})
}

// controllerConfig takes only the time-outs and retention from the environment. The other settings there are meant for
// some other controller.
func (s *Stack) controllerConfig() (controller.Config, error) {
	env, err := controller.ConfigFromEnv()
	cfg := controller.Config{
		AdminToken: s.Token, AutoMigrate: true, OnlineWindow: env.OnlineWindow, LostAfter: env.LostAfter, Policy: env.Policy, OwnAgents: agentIDs,
		MovingURL: s.URL, DashboardURL: s.dashboardURL(), Webhooks: webhooks.Timing{Linger: time.Second}, LeasesOnly: s.LeasesOnly,
	}
	if s.Purpose == Run && cfg.OnlineWindow == 0 {
		cfg.OnlineWindow = runOnlineWindow
	}
	if s.Purpose == Command {
		// A short command waits for a receiver that hangs only once: the next ends before that is called again.
		cfg.Webhooks.WarmUp = 5 * time.Second
	} else {
		cfg.FinishDeliveries = s.finishDeliveries
	}
	return cfg, err
}

func (s *Stack) prepareHome() (err error) {
	s.Token, err = s.Home.makeToken()
	if err != nil {
		return err
	}
	file, err := s.Home.openLog()
	if err != nil {
		return err
	}
	s.parts.stops = append(s.parts.stops, file.Close)
	var handler slog.Handler = slog.NewTextHandler(file, nil)
	if s.Log != nil {
		handler = slog.NewMultiHandler(handler, s.Log)
	}
	s.parts.log = slog.New(handler)
	return nil
}

func (s *Stack) listen() (net.Listener, error) {
	if s.Listen != "" {
		return controller.Listen(s.Listen)
	}
	if _, port, err := net.SplitHostPort(s.Home.read().Address); err == nil {
		if listener, err := net.Listen("tcp", net.JoinHostPort(loopback, port)); err == nil {
			return listener, nil
		}
	}
	return net.Listen("tcp", net.JoinHostPort(loopback, "0"))
}

func (s *Stack) startPostgres(ctx context.Context) (url string, err error) {
	server, err := postgres.Start(ctx, postgres.Config{Dir: s.Home.path("postgres"), Mirror: os.Getenv("HEDDLE_POSTGRES_MIRROR"), Notify: s.Notify})
	if err != nil {
		return "", err
	}
	s.parts.stops = append(s.parts.stops, s.parts.run(func(ctx context.Context) error {
		select {
		case <-ctx.Done():
		case <-server.Done():
		}
		return server.Stop()
	}))
	return server.URL("postgres"), nil
}

// run runs parts side by side until stop is called. An error from any of them fails the stack.
func (p *parts) run(each ...func(context.Context) error) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, part := range each {
		running.Go(func() {
			if err := part(ctx); err != nil {
				p.fail(err)
			}
		})
	}
	return func() error {
		cancel()
		running.Wait()
		return nil
	}
}

// stop stops the parts, last first, and adds to err what went wrong with them.
func (s *Stack) stop(err error) error {
	for _, stop := range slices.Backward(s.parts.stops) {
		err = errors.Join(err, stop())
	}
	if failure := context.Cause(s.parts.healthy); failure != nil {
		return fmt.Errorf("the local stack failed: %w", failure) // any other errors are its consequences
	}
	return err
}

// Watch returns a context that also ends if a part of this process's stack fails. Close says why.
func (s *Stack) Watch(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if !s.Owned() {
		return ctx, cancel
	}
	unregister := context.AfterFunc(s.parts.healthy, cancel)
	return ctx, func() { unregister(); cancel() }
}

// Failed reports whether a part of this process's stack has failed.
func (s *Stack) Failed() bool { return s.Owned() && s.parts.healthy.Err() != nil }

// Package agentd is the agent: it makes one host match what the controller assigns to it.
package agentd

import (
	"context"
	"errors"
	"log/slog"

	"github.com/heddle-run/heddle/agentd/docker"
)

// Run is an agent, until ctx is cancelled. The sync loop is not written yet.
func Run(_ context.Context, cfg Config, _ *slog.Logger) error {
	if _, err := cfg.complete(); err != nil {
		return err
	}
	return errors.ErrUnsupported
}

// RunShimIfAsked must be the first call in the main or TestMain of a program that calls Run.
func RunShimIfAsked() {}

// DockerReachable returns nil if the engine that an agent would use answers.
func DockerReachable(ctx context.Context) error { return docker.Endpoint{}.Reachable(ctx) }

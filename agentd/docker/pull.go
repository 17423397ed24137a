package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"

	"github.com/heddle-run/heddle/agentd/host"
)

// awaitPull waits for the one pull that all peers of an image share.
func (r *Runtime) awaitPull(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, r.options.PullTimeout, fmt.Errorf("it took more than %s", r.options.PullTimeout))
	defer cancel()
	var err error
	select {
	case pulled := <-r.pulls.DoChan(name, func() (any, error) { return nil, r.pull(name) }):
		err = pulled.Err
	case <-ctx.Done():
		return host.WorkerErrorf("cannot pull the image %s: %w", name, context.Cause(ctx))
	}
	if err == nil {
		return nil
	}
	if down := r.Check(ctx); down != nil {
		return down
	}
	return host.WorkerErrorf("cannot pull the image %s: %w", name, err)
}

func (r *Runtime) pull(name string) error {
	ctx, cancel := context.WithTimeout(r.ctx, r.options.PullTimeout)
	defer cancel()
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return err
	}
	// A public image needs no login, so a broken credential helper matters only if the pull fails.
	login, loginErr := r.login(reference.Domain(named))
	r.options.Log.Info("pulling an image", "image", name)
	if err := r.fetch(ctx, name, login); err != nil {
		return errors.Join(err, loginErr)
	}
	return nil
}

func (r *Runtime) fetch(ctx context.Context, name, login string) error {
	progress, err := r.api.ImagePull(ctx, name, image.PullOptions{RegistryAuth: login})
	if err != nil {
		return err
	}
	defer progress.Close()
	// The engine reports a failed pull in the body of a 200 reply.
	for messages := json.NewDecoder(progress); ; {
		var message struct{ ErrorDetail struct{ Message string } }
		switch err := messages.Decode(&message); {
		case errors.Is(err, io.EOF):
			_, err := r.api.ImageInspect(ctx, name)
			return err
		case err != nil:
			return err
		case message.ErrorDetail.Message != "":
			return errors.New(message.ErrorDetail.Message)
		}
	}
}

// login returns the host's login for a registry, read afresh so that a new docker login needs no restart.
func (r *Runtime) login(domain string) (string, error) {
	settings, err := config.Load(r.options.Endpoint.configDir())
	if err != nil {
		return "", err
	}
	found, err := settings.GetAuthConfig(domain)
	if err != nil {
		return "", fmt.Errorf("reading the login for %s: %w", domain, err)
	}
	return registry.EncodeAuthConfig(registry.AuthConfig{
		Username: found.Username, Password: found.Password, ServerAddress: found.ServerAddress,
		IdentityToken: found.IdentityToken, RegistryToken: found.RegistryToken,
	})
}

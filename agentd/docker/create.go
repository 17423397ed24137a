package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/go-units"

	"github.com/heddle-run/heddle/agentd/host"
)

// pendingCreateFile, in a peer's folder, exists while the engine has not answered a create. It holds the image's name.
const pendingCreateFile = "creating"

// Create implements host.Runtime.
func (r *Runtime) Create(ctx context.Context, spec host.Spec) error {
	image := spec.Worker.Image
	config, hostConfig, err := configure(spec)
	if err != nil {
		return &host.WorkerError{Cause: err}
	}
	url, extraHosts, err := r.workerURL(ctx, spec)
	if err != nil {
		return err
	}
	config.Env = append(config.Env, host.EnvURL+"="+url)
	hostConfig.ExtraHosts = extraHosts

	if spec.Tool() != nil {
		err = r.createCoder(ctx, spec, config, hostConfig)
	} else {
		err = r.createWithLog(ctx, spec.Peer, config, hostConfig)
	}
	if errdefs.IsNotFound(err) {
		if _, err := r.api.ImageInspect(ctx, image); errdefs.IsNotFound(err) {
			return &host.NotYetError{For: "the image " + image, Await: func(ctx context.Context) error { return r.awaitPull(ctx, image) }}
		}
	}
	if isRequestError(err) {
		return &host.WorkerError{Cause: err}
	}
	return err
}

// logSize is that of each of the two files of a container's log. It is what can be printed while no agentd reads.
const logSize = "128m"

// logConfigs returns the drivers to try, in order. Only local keeps bytes that are not UTF-8, and only
// json-file is in both Docker and Podman.
func logConfigs(size string) []container.LogConfig {
	return []container.LogConfig{
		{Type: "local", Config: map[string]string{"max-size": size, "max-file": "2", "compress": "false"}},
		{Type: "json-file", Config: map[string]string{"max-size": size, "max-file": "2"}},
	}
}

// createWithLog creates the container with the first log driver that the engine accepts. Engines have no distinct
// status for an unsupported driver, so after any refusal that could mean that, it tries the next driver.
func (r *Runtime) createWithLog(ctx context.Context, peer host.Peer, config *container.Config, hostConfig *container.HostConfig) (err error) {
	size := logSize
	if config.Labels[labelCoder] != "" {
		size = coderLogSize
	}
	for _, logConfig := range logConfigs(size) {
		hostConfig.LogConfig = logConfig
		if err := os.WriteFile(filepath.Join(peer.Dir, pendingCreateFile), []byte(config.Image), 0o600); err != nil {
			return err
		}
		err = r.create(ctx, peer, config, hostConfig)
		if !refused(err) || errdefs.IsNotFound(err) {
			break
		}
	}
	return err
}

// create retries until the engine has created the container or refused to, and then deletes pendingCreateFile.
func (r *Runtime) create(ctx context.Context, peer host.Peer, config *container.Config, hostConfig *container.HostConfig) error {
	err := r.retry(ctx, func() error {
		_, err := r.api.ContainerCreate(ctx, config, hostConfig, nil, nil, Name(peer))
		if err == nil || (refused(err) && !errdefs.IsConflict(err)) {
			return err
		}
		// An earlier call may have made it. While that call is under way, the name is taken and yet not found.
		switch found, lookup := r.find(ctx, peer); {
		case lookup == nil && found.Config.Labels[labelNonce] != peer.Nonce:
			if err := r.removeContainer(ctx, found.ID); err != nil {
				return fmt.Errorf("removing the container of an earlier peer with its id: %w", err)
			}
		case lookup == nil || errors.Is(lookup, errNotOurs):
			return lookup
		}
		return fmt.Errorf("creating its container: %w", host.ErrInDoubt)
	})
	if err == nil || refused(err) || errors.Is(err, errNotOurs) {
		_ = os.Remove(filepath.Join(peer.Dir, pendingCreateFile)) // a leftover file only costs one more create
	}
	return err
}

// resolvePendingCreate makes sure that a container that is not found will not appear later. If a create may still be
// under way, it creates a placeholder with the same name. Whichever create wins, there is then a container to remove.
func (r *Runtime) resolvePendingCreate(ctx context.Context, peer host.Peer) error {
	path := filepath.Join(peer.Dir, pendingCreateFile)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && time.Since(info.ModTime()) > r.options.PendingCreateTimeout) {
		return nil // a container that comes later still is never started, and the next sweep finds it
	}
	image, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := r.create(ctx, peer, placeholder(peer, string(image)), nil); err != nil && !refused(err) && !errors.Is(err, errNotOurs) {
		return err
	}
	return nil
}

// placeholder is the configuration of a container that takes a peer's name, and is never started.
func placeholder(peer host.Peer, image string) *container.Config {
	return &container.Config{Image: image, Entrypoint: []string{"never-started"}, Labels: labels(peer)}
}

// configure builds the configuration of the peer's container, except for how it reaches the controller.
func configure(spec host.Spec) (*container.Config, *container.HostConfig, error) {
	worker := spec.Worker
	env := maps.Clone(spec.Env)
	delete(env, host.EnvURL)
	env[envSignalGroup] = "1"
	env[host.EnvOutputDir] = cmp.Or(env[host.EnvOutputDir], outputPath)
	if spec.BeadFile != nil {
		env[host.EnvBeadFile], env[host.EnvResultFile] = beadPath, resultPath
		env[host.EnvInputDir] = cmp.Or(env[host.EnvInputDir], inputPath)
	}
	config := &container.Config{
		Image: worker.Image, Entrypoint: worker.Entrypoint, Cmd: worker.Command,
		WorkingDir: worker.Workdir, User: worker.User, Labels: labels(spec.Peer),
		StopTimeout: new(int((spec.Grace + time.Second - 1) / time.Second)),
	}
	config.Labels[labelMasked], config.Labels[labelNonce] = strings.Join(spec.Masked, ","), spec.Nonce
	if spec.TracksActivity {
		config.Labels[labelActivity] = "1"
	}
	config.Env = formatEnv(env)
	hostConfig := &container.HostConfig{
		NetworkMode: container.NetworkMode(worker.Network),
		CapDrop:     []string{"ALL"},
		SecurityOpt: []string{"no-new-privileges"},
		Init:        new(true),
		Resources:   container.Resources{NanoCPUs: int64(worker.Cpus * 1e9)},
	}
	for _, m := range worker.Mounts {
		hostConfig.Mounts = append(hostConfig.Mounts, mount.Mount{Type: mount.TypeBind, Source: m.Source, Target: m.Target, ReadOnly: m.ReadOnly})
	}
	for _, folder := range spec.Folders {
		if !folder.Merged {
			hostConfig.Mounts = append(hostConfig.Mounts, folderMount(folder))
		}
	}
	if worker.Memory != "" {
		limit, err := units.RAMInBytes(worker.Memory)
		if err != nil {
			return nil, nil, fmt.Errorf("memory: %w", err)
		}
		hostConfig.Memory, hostConfig.MemorySwap = limit, limit
	}
	if err := addHostResources(hostConfig, spec); err != nil {
		return nil, nil, err
	}
	if check := worker.HealthCheck; len(check.Command) > 0 {
		interval, err := host.Duration("healthCheck.interval", check.Interval, time.Second)
		if err != nil {
			return nil, nil, err
		}
		config.Healthcheck = &container.HealthConfig{Test: append([]string{"CMD"}, check.Command...), Interval: interval}
	}
	return config, hostConfig, nil
}

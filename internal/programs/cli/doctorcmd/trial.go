package doctorcmd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/agentd/docker"
	"github.com/heddle-run/heddle/agentd/process"
	"github.com/heddle-run/heddle/client"
)

const (
	exitNotFound   = 127
	maxTrialOutput = 1 << 20
)

var (
	errNoEngine = errors.New("there is no engine")
	errNoImage  = errors.New("the engine does not have the image")
)

// trial is one run of a worker's tool, with nothing on its standard input.
type trial struct {
	worker  client.Worker
	command []string
	env     map[string]string
}

func (t trial) variables() (entries []string) {
	for name, value := range t.env {
		entries = append(entries, name+"="+value)
	}
	return entries
}

// onHost runs it in an empty folder, with the variables that a host process inherits.
func (t trial) onHost(ctx context.Context) (output []byte, exitCode int, err error) {
	dir, err := os.MkdirTemp("", "heddle-doctor-")
	if err != nil {
		return nil, 0, err
	}
	defer os.RemoveAll(dir)
	// The program is looked for by env, so that a PATH in the worker's variables counts.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", t.command...)
	cmd.Dir = dir
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !process.Inherits(name)
	}), t.variables()...)
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, err = cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return nil, 0, err
	}
	return output, cmd.ProcessState.ExitCode(), nil
}

// inContainer runs it in the worker's image, with no network. It pulls nothing.
func (t trial) inContainer(ctx context.Context) (output []byte, exitCode int, err error) {
	if agentd.DockerReachable(ctx) != nil {
		return nil, 0, errNoEngine
	}
	engine, err := docker.Endpoint{}.Connect()
	if err != nil {
		return nil, 0, err
	}
	defer engine.Close()
	image, err := engine.ImageInspect(ctx, t.worker.Image)
	if errdefs.IsNotFound(err) {
		return nil, 0, errNoImage
	} else if err != nil {
		return nil, 0, err
	}
	config := &container.Config{
		Image: t.worker.Image, Entrypoint: slices.Concat(t.worker.Entrypoint, t.command), User: t.worker.User,
		Env: t.variables(), WorkingDir: "/tmp",
	}
	if image.Config != nil {
		config.User = cmp.Or(config.User, image.Config.User)
	}
	if docker.IsRoot(config.User) {
		config.User = "1000:1000"
		config.Env = append(config.Env, "HOME="+cmp.Or(t.env["HOME"], "/tmp"))
	}
	host := &container.HostConfig{
		NetworkMode: "none", CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"}, Init: new(true), LogConfig: container.LogConfig{Type: "json-file"},
	}
	for _, m := range t.worker.Mounts {
		host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: m.Source, Target: m.Target, ReadOnly: m.ReadOnly})
	}
	created, err := engine.ContainerCreate(ctx, config, host, nil, nil, "")
	if err != nil {
		return nil, 0, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), trialTimeout)
		defer cancel()
		err = errors.Join(err, engine.ContainerRemove(ctx, created.ID, container.RemoveOptions{Force: true, RemoveVolumes: true}))
	}()
	if err := engine.ContainerStart(ctx, created.ID, container.StartOptions{}); err != nil {
		return nil, 0, err
	}
	exited, broken := engine.ContainerWait(ctx, created.ID, container.WaitConditionNotRunning)
	select {
	case end := <-exited:
		exitCode = int(end.StatusCode)
	case err := <-broken:
		return nil, 0, err
	}
	log, err := engine.ContainerLogs(ctx, created.ID, container.LogsOptions{ShowStdout: true, ShowStderr: true})
	if err != nil {
		return nil, 0, err
	}
	defer log.Close()
	var text bytes.Buffer
	_, err = stdcopy.StdCopy(&text, &text, io.LimitReader(log, maxTrialOutput))
	return text.Bytes(), exitCode, err
}

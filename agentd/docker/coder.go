package docker

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/heddle-run/heddle/agentd/host"
)

const (
	// coderID is the uid and gid of a coder that would otherwise be root. Most images give it to their first user.
	coderID = 1000
	// coderHome is the home of a coder whose user has none of its own.
	coderHome = "/home/coder"
	// coderLogSize takes the place of logSize. A coder's cost is read from its log, which must outlast an outage of the agent.
	coderLogSize = "1g"
)

// createCoder creates a coder's container from the configuration of an ordinary one.
func (r *Runtime) createCoder(ctx context.Context, spec host.Spec, config *container.Config, hostConfig *container.HostConfig) error {
	// A container that an earlier agentd began to send a task to would get that, and its input would then be closed.
	if r.taskCutShort(spec.Peer) {
		if err := r.Remove(ctx, spec.Peer); err != nil {
			return err
		}
		if err := os.Remove(filepath.Join(spec.Dir, sendingFile)); err != nil {
			return err
		}
	}
	var image container.Config
	err := r.retry(ctx, func() error {
		found, err := r.api.ImageInspect(ctx, spec.Worker.Image)
		if err == nil && found.Config != nil {
			image = container.Config{User: found.Config.User, Env: found.Config.Env, WorkingDir: found.Config.WorkingDir}
		}
		return err
	})
	if err != nil {
		return err
	}
	configureCoder(config, spec, image)
	var build *bdBuild
	if spec.WithBd {
		if build, err = r.findBd(ctx); err != nil {
			return err
		}
	}
	if build == nil {
		return r.createWithLog(ctx, spec.Peer, config, hostConfig)
	}
	hostConfig.Mounts = append(hostConfig.Mounts, build.mount(true))
	if err := r.createWithLog(ctx, spec.Peer, config, hostConfig); err != nil {
		return err
	}
	return r.requireBd(ctx, spec, build)
}

// configureCoder adds what a coder needs to its container's configuration.
func configureCoder(config *container.Config, spec host.Spec, image container.Config) {
	config.Labels[labelCoder] = spec.Worker.Coder
	config.OpenStdin, config.StdinOnce, config.AttachStdin = true, true, true
	config.StopSignal = strconv.Itoa(int(spec.StopSignal()))
	// An image's entrypoint is often the tool itself, which would take its own name for a prompt.
	config.Entrypoint, config.Cmd = slices.Concat(spec.Worker.Entrypoint, spec.Worker.Command), nil

	env, imageEnv := parseEnv(config.Env), parseEnv(image.Env)
	for name, value := range spec.DefaultEnv {
		_, inImage := imageEnv[name]
		if _, set := env[name]; !set && !inImage {
			env[name] = value
		}
	}
	if spec.WithBd {
		env["PATH"] = binDir + ":" + cmp.Or(env["PATH"], imageEnv["PATH"], defaultPath)
	}
	if IsRoot(cmp.Or(config.User, image.User)) {
		config.User = fmt.Sprintf("%d:%d", coderID, coderID)
		if len(spec.Worker.Mounts) > 0 && os.Getuid() > 0 {
			config.User = fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()) // the mounted files are most likely this user's
		}
		env["HOME"] = cmp.Or(env["HOME"], coderHome)
	}
	if config.WorkingDir == "" && cmp.Or(image.WorkingDir, "/") == "/" {
		config.WorkingDir = coderHome
	}
	config.Env = formatEnv(env)
}

func parseEnv(entries []string) map[string]string {
	env := map[string]string{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

func formatEnv(env map[string]string) (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}

// planCoder adds a coder's home, its account and bd to a layout. mounts are the worker's, with links followed.
func (t *tree) planCoder(ctx context.Context, plan *layout, spec host.Spec, mounts []string) error {
	if plan.owner.uid == 0 {
		return host.WorkerErrorf("its user %q is root, and a coder must not be: set the worker's user", t.ctr.Config.User)
	}
	home, err := t.planAccount(ctx, plan, spec)
	if err != nil {
		return err
	}
	for _, folder := range []string{home, coderHome} {
		folder, err := t.resolve(ctx, folder)
		if err != nil {
			return err
		}
		if folder != "/" && !within(folder, mounts...) && !spec.InFolder(folder) {
			plan.folders = append(plan.folders, folder)
		}
	}
	if !spec.WithBd {
		return nil
	}
	bd, err := t.runtime.cachedBd(ctx, t.ctr.ID)
	if err != nil {
		return err
	}
	bd = cmp.Or(bd, readyLink)
	plan.links = map[string]string{binDir + "/bd": bd, binDir + "/heddle": bd}
	// A login shell, in which some tools run their commands, resets PATH.
	usual, err := t.resolve(ctx, "/usr/local/bin")
	if _, given := plan.files[usual+"/bd"]; err == nil && !given && !within(usual+"/bd", mounts...) && !spec.InFolder(usual) {
		plan.links[usual+"/bd"] = bd
	}
	return err
}

// planAccount returns a coder's home. If its user has no account with a home, it adds one, since ssh and the runtimes
// of the tools look their user up, and the engine takes HOME from there.
func (t *tree) planAccount(ctx context.Context, plan *layout, spec host.Spec) (home string, err error) {
	home = containerEnv(t.ctr, "HOME")
	if suppliedByWorker(spec, passwdPath) {
		return cmp.Or(home, coderHome), nil
	}
	passwd, err := t.runtime.readAccounts(ctx, t.ctr.ID, passwdPath)
	if err != nil {
		return "", err
	}
	const homeField = 5
	_, entry, _ := lookUpID(strconv.Itoa(plan.owner.uid), passwd)
	if len(entry) > homeField && home == "" {
		usable, err := t.canBeHome(ctx, entry[homeField])
		if usable || err != nil {
			return entry[homeField], err
		}
	} else if entry != nil {
		return cmp.Or(home, coderHome), nil
	}
	name := "coder"
	if entry != nil {
		name = entry[0]
	}
	home = cmp.Or(home, coderHome)
	// The first entry for a uid is the one that counts.
	plan.passwd = fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\n", name, plan.owner.uid, plan.owner.gid, home) + passwd
	return home, nil
}

// canBeHome reports whether a path is a folder that can be given to a user, or can be made one.
func (t *tree) canBeHome(ctx context.Context, name string) (bool, error) {
	if !path.IsAbs(name) || path.Clean(name) == "/" || within(name, "/dev", "/proc", "/sys") {
		return false, nil
	}
	stat, err := t.runtime.api.ContainerStatPath(ctx, t.ctr.ID, name)
	if errdefs.IsNotFound(err) {
		return true, nil
	}
	return stat.Mode&(fs.ModeDir|fs.ModeSymlink) != 0, err
}

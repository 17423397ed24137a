package docker

import (
	"context"
	"strconv"
	"syscall"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/heddle-run/heddle/agentd/host"
)

// envSignalGroup makes the init process pass a signal on to the worker's process group, and not only to its first process.
const envSignalGroup = "TINI_KILL_PROCESS_GROUP"

// The numbers are those of Linux, where containers run, whatever this host's are.
const (
	sigCont syscall.Signal = 18
	sigStop syscall.Signal = 19
)

// stoppingPath has the pid of the script that sent a SIGINT.
const stoppingPath = filesDir + "/stopping"

// terminateScript sends the signal $1 to every process but init and itself, and lets init go on once they have ended.
// After a SIGINT it does not wait for those that ignore it, as a shell's background jobs do. A second SIGINT
// could make a coder exit without its report, so a second script only takes over the wait.
// It looks twice, since one look can miss a process whose parent forks it and exits.
const terminateScript = `PATH=$PATH:/usr/bin:/bin
signal=$1
others() {
	for dir in /proc/[0-9]*; do
		case $dir in /proc/1 | /proc/$$) continue ;; esac
		read -r stat <"$dir/stat" || continue
		set -- ${stat##*) }
		case $1 in [ZX]) continue ;; esac
		[ $signal = 2 ] && [ $((${31} & 2)) != 0 ] || return 0
	done
	return 1
}
if [ $signal = 2 ] && read -r earlier <` + stoppingPath + `; then kill -KILL "$earlier"; else kill -$signal -1; fi
[ $signal != 2 ] || echo $$ >` + stoppingPath + `
while others || others; do sleep 0.1 || sleep 1; done
kill -CONT 1`

// Signal implements host.Runtime.
func (r *Runtime) Signal(ctx context.Context, peer host.Peer, signal syscall.Signal) error {
	if signal != syscall.SIGKILL {
		return r.terminate(ctx, peer, signal)
	}
	return r.signalInit(ctx, peer, signal)
}

// terminate sends a signal to every process in the container. The engine signals only the init process, so a script in
// the container signals the rest. Init exits as soon as the worker's first process does, and the kernel then kills the
// others, so init is suspended until they have all ended.
func (r *Runtime) terminate(ctx context.Context, peer host.Peer, signal syscall.Signal) error {
	if err := r.signalInit(ctx, peer, sigStop); err != nil {
		return err
	}
	var err error
	for _, shell := range []string{"/bin/sh", "sh"} {
		err = r.runDetached(ctx, peer, shell, "-c", terminateScript, "sh", strconv.Itoa(int(signal)))
		if !refused(err) {
			return err
		}
	}
	r.options.Log.Debug("no shell runs in a container, so its init process passes the signal on", "peer", peer.ID, "error", err)
	if err := r.signalInit(ctx, peer, sigCont); err != nil {
		return err
	}
	return r.signalInit(ctx, peer, signal)
}

func (r *Runtime) runDetached(ctx context.Context, peer host.Peer, command ...string) error {
	exec, err := r.api.ContainerExecCreate(ctx, Name(peer), container.ExecOptions{Cmd: command, WorkingDir: "/"})
	if err != nil {
		return err
	}
	return r.api.ContainerExecStart(ctx, exec.ID, container.ExecStartOptions{Detach: true})
}

func (r *Runtime) signalInit(ctx context.Context, peer host.Peer, signal syscall.Signal) error {
	err := r.api.ContainerKill(ctx, Name(peer), strconv.Itoa(int(signal)))
	if errdefs.IsNotFound(err) || errdefs.IsConflict(err) {
		return nil
	}
	return err
}

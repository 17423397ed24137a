package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

// account is who PostgreSQL's programs run as. They refuse to run as root, so
// root switches to an unprivileged account; everyone else uses their own.
type account struct {
	credential *syscall.Credential // nil for this process's own account
}

// accountFor picks the account for a data folder, which need not exist yet.
// Root uses the data's owner, who may be an earlier choice or the user
// behind sudo.
func accountFor(data string) (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	info, err := os.Stat(data)
	if err != nil {
		return unprivileged(), nil //nolint:nilerr // no data yet
	}
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 0 {
		return account{&syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}, nil
	}
	a := unprivileged() // root copied or restored this data
	return a, a.chown(data)
}

func unprivileged() account {
	for _, name := range []string{"postgres", "nobody"} {
		u, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.Atoi(u.Uid)
		gid, gidErr := strconv.Atoi(u.Gid)
		if errors.Join(uidErr, gidErr) == nil {
			return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
		}
	}
	const overflow = 65534 // nobody, by convention
	return account{&syscall.Credential{Uid: overflow, Gid: overflow}}
}

// command prepares one of PostgreSQL's programs, in a process group of its own
// so that Ctrl-C at a terminal reaches only us.
func (a account) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC"}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: a.credential}
	interruptOnOurDeath(cmd.SysProcAttr)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	return cmd
}

// passDir passes an open folder to cmd, and returns the path by which cmd reaches
// it. An unprivileged account cannot walk through /root, but on Linux a path that
// starts at an inherited descriptor skips the folders above. That takes no
// capability, so it works in a container too.
func (a account) passDir(cmd *exec.Cmd, dir *os.File) string {
	cmd.ExtraFiles = []*os.File{dir}
	if a.credential != nil && runtime.GOOS == "linux" {
		return "/proc/self/fd/3"
	}
	return dir.Name()
}

// chown makes the account the owner of a folder and all that is in it.
func (a account) chown(dir string) error {
	if a.credential == nil {
		return nil
	}
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, int(a.credential.Uid), int(a.credential.Gid))
	})
	if err != nil {
		return fmt.Errorf("PostgreSQL does not run as root, and its folder cannot be given to user %d: %w", a.credential.Uid, err)
	}
	return nil
}

// canReach tells whether the account can walk to a folder by its path.
func (a account) canReach(ctx context.Context, dir string) bool {
	if a.credential == nil {
		return true
	}
	cmd := a.command(ctx, "/bin/sh", "-c", ":")
	cmd.Dir = dir
	return cmd.Run() == nil
}

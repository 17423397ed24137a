package docker

import (
	"archive/tar"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/heddle-run/heddle/agentd/host"
)

const (
	passwdPath = "/etc/passwd"
	groupPath  = "/etc/group"
	// maxAccountsBytes bounds what is read of either file.
	maxAccountsBytes = 16 << 20
)

// owner is who a container's processes run as. The zero value is root.
type owner struct{ uid, gid int }

// IsRoot reports whether a container's USER[:GROUP] names root, as an empty one does.
func IsRoot(user string) bool {
	name, _, _ := strings.Cut(user, ":")
	return name == "root" || strings.Trim(name, "0") == ""
}

// ownerOf resolves the worker's user, or else the image's, in the container's own accounts.
func (r *Runtime) ownerOf(ctx context.Context, ctr container.InspectResponse, spec host.Spec) (owner, error) {
	user := ctr.Config.User
	if user == "" {
		return owner{}, nil
	}
	key := ctr.Image + " " + user
	fromImage := !suppliedByWorker(spec, passwdPath) && !suppliedByWorker(spec, groupPath)
	if found, known := r.users.Load(key); known && fromImage {
		return found.(owner), nil
	}
	accounts := map[string]string{}
	for _, name := range []string{passwdPath, groupPath} {
		text, given := spec.Worker.Files[name]
		if !given {
			var err error
			text, err = r.readAccounts(ctx, ctr.ID, name)
			if err != nil {
				return owner{}, fmt.Errorf("reading its %s: %w", name, err)
			}
		}
		accounts[name] = text
	}
	found, err := lookUpOwner(user, accounts[passwdPath], accounts[groupPath])
	if err == nil && fromImage {
		r.users.Store(key, found)
	}
	return found, err
}

// readAccounts reads the container's passwd or group file. It returns "" if the file is missing.
func (r *Runtime) readAccounts(ctx context.Context, id, name string) (string, error) {
	archive, stat, err := r.api.CopyFromContainer(ctx, id, name)
	if err == nil && stat.Mode&fs.ModeSymlink != 0 {
		archive.Close()
		archive, _, err = r.api.CopyFromContainer(ctx, id, stat.LinkTarget)
	}
	switch {
	case errdefs.IsNotFound(err):
		return "", nil
	case isRequestError(err):
		return "", &host.WorkerError{Cause: err}
	case err != nil:
		return "", err
	}
	defer archive.Close()
	content := tar.NewReader(archive)
	if _, err := content.Next(); err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(content, maxAccountsBytes))
	return string(text), err
}

// lookUpOwner reads USER[:GROUP] as the engine does. Each is a name or a number, and a number needs no entry.
func lookUpOwner(user, passwd, groups string) (owner, error) {
	userName, groupName, _ := strings.Cut(user, ":")
	uid, entry, found := lookUpID(cmp.Or(userName, "0"), passwd)
	if !found {
		return owner{}, host.WorkerErrorf("its %s has no user %q", passwdPath, userName)
	}
	const gidField = 3
	if groupName == "" && len(entry) > gidField {
		groupName = entry[gidField]
	}
	gid, _, found := lookUpID(cmp.Or(groupName, "0"), groups)
	if !found {
		return owner{}, host.WorkerErrorf("its %s has no group %q", groupPath, groupName)
	}
	return owner{uid, gid}, nil
}

// lookUpID finds a name or a number in a file whose lines begin NAME:PASSWORD:NUMBER.
func lookUpID(name, file string) (id int, entry []string, found bool) {
	number, err := strconv.Atoi(name)
	isNumber := err == nil
	for line := range strings.Lines(file) {
		entry := strings.Split(strings.TrimSpace(line), ":")
		if len(entry) < 3 {
			continue
		}
		id, err := strconv.Atoi(entry[2])
		if err == nil && (isNumber && id == number || !isNumber && entry[0] == name) {
			return id, entry, true
		}
	}
	return number, nil, isNumber
}

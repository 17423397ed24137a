package docker

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/heddle-run/heddle/agentd/host"
)

const archiveBuffer = 256 << 10

// packFolder writes a folder of the agent's own as a tar archive, to be unpacked at a container's root.
func packFolder(to io.Writer, folder host.Folder, target string, owner owner) error {
	buffered := bufio.NewWriterSize(to, archiveBuffer)
	archive := tar.NewWriter(buffered)
	err := filepath.WalkDir(folder.Dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(path.Join(target, strings.TrimPrefix(file, folder.Dir)), "/")
		return packEntry(archive, file, entry, tar.Header{Name: name, Uid: owner.uid, Gid: owner.gid}, folder.Merged)
	})
	if err != nil {
		return err
	}
	return errors.Join(archive.Close(), buffered.Flush())
}

// packEntry adds one entry. A public one can be read by any user, whatever the agent's umask was.
func packEntry(archive *tar.Writer, file string, entry fs.DirEntry, header tar.Header, public bool) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	// The writer would round the time, and so make half of the files look changed to a tool that noted it.
	header.Mode, header.ModTime = int64(info.Mode().Perm()), info.ModTime().Truncate(time.Second)
	if public && header.Mode&0o100 != 0 {
		header.Mode = 0o755
	} else if public {
		header.Mode = 0o644
	}
	switch {
	case info.IsDir():
		header.Typeflag = tar.TypeDir
		return archive.WriteHeader(&header)
	case info.Mode()&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(file); err != nil {
			return err
		}
		return archive.WriteHeader(&header)
	}
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := archive.WriteHeader(&header); err != nil {
		return err
	}
	_, err = io.Copy(archive, content)
	return err
}

// unpacker writes the selected part of an untrusted archive. It keeps folders, files and links, and of their modes only
// whether a file is executable. A link is kept as the text that it is, and nothing is written outside the root through it.
type unpacker struct {
	root *os.Root
	keep func(name string, isDir bool) (bool, error)
	// special may be nil.
	special func(name string)
	left    host.Size
	// skipped is the last folder that was left out. An archive lists what a folder holds right after it.
	skipped string
	// made is the last folder that a file was put in.
	made string
	// fetch returns an archive of a path in the folder.
	fetch func(name string) (io.ReadCloser, error)
}

func unpackFolder(fetch func(name string) (io.ReadCloser, error), dir string, selection host.Selection) error {
	from, err := fetch(".")
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	u := &unpacker{root: root, keep: selection.Keep, special: selection.Special, left: selection.Limit, fetch: fetch}
	for archive := tar.NewReader(bufio.NewReaderSize(from, archiveBuffer)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = u.take(header, archive)
		}
		if err != nil {
			return err
		}
	}
}

func (u *unpacker) take(header *tar.Header, content io.Reader) error {
	name, isDir := path.Clean(header.Name), header.Typeflag == tar.TypeDir
	switch {
	case name == "." || (u.skipped != "" && strings.HasPrefix(name, u.skipped+"/")):
		return nil
	case !filepath.IsLocal(name):
		return fmt.Errorf("the entry %q is outside the folder", header.Name)
	}
	kept, err := u.keep(name, isDir)
	switch {
	case err != nil:
		return err
	case !kept && isDir:
		u.skipped = name
		return nil
	case !kept:
		return nil
	}
	if header.Typeflag == tar.TypeLink {
		return u.link(name, path.Clean(header.Linkname))
	}
	return u.write(name, header, content)
}

// link makes a hard link. The archive has a file's content only under its first name, which may have been left out.
func (u *unpacker) link(name, first string) error {
	if _, err := u.root.Lstat(first); err == nil {
		return u.add(name, 0, func() error { return u.root.Link(first, name) })
	}
	from, err := u.fetch(name)
	if err != nil {
		return err
	}
	defer from.Close()
	archive := tar.NewReader(from)
	header, err := archive.Next()
	if err != nil {
		return err
	}
	return u.write(name, header, archive)
}

func (u *unpacker) write(name string, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeReg:
		return u.writeFile(name, header, content)
	case tar.TypeSymlink:
		return u.add(name, 0, func() error { return u.root.Symlink(header.Linkname, name) })
	case tar.TypeFifo, tar.TypeChar, tar.TypeBlock:
		if u.special != nil {
			u.special(name)
		}
	}
	return nil
}

func (u *unpacker) writeFile(name string, header *tar.Header, content io.Reader) error {
	return u.add(name, header.Size, func() error {
		file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|fs.FileMode(header.Mode)&0o100)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	})
}

// add counts an entry and the folders that it needs against the limit, and then creates them.
func (u *unpacker) add(name string, size int64, create func() error) error {
	for above := path.Dir(name); above != "." && !within(u.made, above); above = path.Dir(above) {
		u.left.Entries--
	}
	u.left.Entries--
	u.left.Bytes -= size
	if u.left.Entries < 0 || u.left.Bytes < 0 {
		return host.ErrTooLarge
	}
	if dir := path.Dir(name); dir != u.made {
		if err := u.root.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		u.made = dir
	}
	return create()
}

package docker

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/internal/testkit"
)

func archiveOf(headers ...tar.Header) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, header := range headers {
		_ = writer.WriteHeader(&header)
		_, _ = writer.Write(make([]byte, header.Size))
	}
	_ = writer.Close()
	return archive.Bytes()
}

func unpack(dir string, limit host.Size, headers ...tar.Header) error {
	return unpackBytes(dir, limit, archiveOf(headers...))
}

func unpackBytes(dir string, limit host.Size, archive []byte) error {
	fetch := func(name string) (io.ReadCloser, error) {
		if name != "." {
			return nil, fs.ErrNotExist
		}
		return io.NopCloser(bytes.NewReader(archive)), nil
	}
	return unpackFolder(fetch, dir, host.Selection{Limit: limit, Keep: func(name string, _ bool) (bool, error) { return name != "skipped", nil }})
}

var roomy = host.Size{Entries: 10, Bytes: 100}

func TestOnlyPlainFilesAndLinksComeOutOfAnArchive(t *testing.T) {
	dir := t.TempDir()
	err := unpack(dir, roomy,
		tar.Header{Typeflag: tar.TypeDir, Name: "./locked/", Mode: 0},
		tar.Header{Name: "./locked/setuid", Mode: 0o6777, Size: 1},
		tar.Header{Typeflag: tar.TypeChar, Name: "./device", Devmajor: 1, Devminor: 3},
		tar.Header{Typeflag: tar.TypeFifo, Name: "./pipe"},
		tar.Header{Typeflag: tar.TypeSymlink, Name: "./link", Linkname: "/nowhere"},
		tar.Header{Typeflag: tar.TypeDir, Name: "./skipped/"},
		tar.Header{Name: "./skipped/huge", Size: 1000},
		tar.Header{Name: "./skipped-not", Size: 1},
	)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]fs.FileMode{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		if got[name] = entry.Type(); entry.Type().IsRegular() {
			got[name] = testkit.Must(entry.Info()).Mode()
		}
		return nil
	})
	want := map[string]fs.FileMode{".": fs.ModeDir, "locked": fs.ModeDir, "locked/setuid": 0o700, "link": fs.ModeSymlink, "skipped-not": 0o600}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnArchiveReachesNothingOutsideItsFolder(t *testing.T) {
	outside := t.TempDir()
	kept := filepath.Join(outside, "kept")
	if err := os.WriteFile(kept, []byte("the host's"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, headers := range map[string][]tar.Header{
		"a path upwards":   {{Name: "../kept", Size: 1}},
		"an absolute path": {{Name: kept, Size: 1}},
		"through a link":   {{Typeflag: tar.TypeSymlink, Name: "out", Linkname: outside}, {Name: "out/new", Size: 1}},
		"onto a link":      {{Typeflag: tar.TypeSymlink, Name: "out", Linkname: "../kept"}, {Name: "out", Size: 1}},
		"a hard link":      {{Typeflag: tar.TypeLink, Name: "in", Linkname: "../kept"}},
	} {
		dir := filepath.Join(outside, "folder")
		err := unpack(dir, roomy, headers...)
		if text, entries := string(testkit.Must(os.ReadFile(kept))), testkit.Must(os.ReadDir(outside)); err == nil || text != "the host's" || len(entries) != 2 {
			t.Errorf("%s gave %v, and left %q and %v", name, err, text, entries)
		}
		os.RemoveAll(dir)
	}
}

func TestAnArchiveIsUnpackedOnlyUpToTheLimit(t *testing.T) {
	for limit, want := range map[host.Size]error{{Entries: 2, Bytes: 6}: nil, {Entries: 1, Bytes: 6}: host.ErrTooLarge, {Entries: 2, Bytes: 5}: host.ErrTooLarge} {
		if err := unpack(t.TempDir(), limit, tar.Header{Name: "a", Size: 3}, tar.Header{Name: "b", Size: 3}); !errors.Is(err, want) {
			t.Errorf("within %+v: got %v, want %v", limit, err, want)
		}
	}
	if err := unpack(t.TempDir(), host.Size{Entries: 3}, tar.Header{Name: "a/b/c/d/e"}); !errors.Is(err, host.ErrTooLarge) {
		t.Errorf("the folders above a file were not counted: %v", err)
	}
}

func FuzzAnyArchiveStaysInItsFolderAndItsLimit(f *testing.F) {
	f.Add(archiveOf(tar.Header{Name: "a/b", Mode: 0o6777, Size: 60}, tar.Header{Typeflag: tar.TypeLink, Name: "c", Linkname: "a/b"}))
	f.Add(archiveOf(tar.Header{Typeflag: tar.TypeSymlink, Name: "up", Linkname: ".."}, tar.Header{Name: "up/new", Size: 1}))
	f.Add(archiveOf(tar.Header{Typeflag: tar.TypeDir, Name: "skipped/"}, tar.Header{Name: "a", Size: 60}, tar.Header{Name: "b", Size: 60}))
	f.Fuzz(func(t *testing.T, archive []byte) {
		outside := t.TempDir()
		_ = unpackBytes(filepath.Join(outside, "folder"), roomy, withChecksums(archive))
		var entries, size int64
		var counted []fs.FileInfo // a file may have several names
		_ = fs.WalkDir(os.DirFS(outside), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || name == "." || name == "folder" {
				return err
			}
			info := testkit.Must(entry.Info())
			if !strings.HasPrefix(name, "folder/") || info.Mode()&^(fs.ModeDir|fs.ModeSymlink|fs.ModePerm) != 0 {
				t.Errorf("it made %s, with the mode %s", name, info.Mode())
			}
			entries++
			if info.Mode().IsRegular() && !slices.ContainsFunc(counted, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
				size, counted = size+info.Size(), append(counted, info)
			}
			return nil
		})
		if entries > roomy.Entries || size > roomy.Bytes {
			t.Errorf("it made %d entries, of %d bytes", entries, size)
		}
	})
}

// withChecksums corrects the checksum of each header, without which nearly every mutation would be refused unread.
func withChecksums(archive []byte) []byte {
	archive = bytes.Clone(archive)
	for block := range slices.Chunk(archive, 512) {
		if len(block) < 512 || !bytes.HasPrefix(block[257:], []byte("ustar")) {
			continue
		}
		field, sum := block[148:156], 0
		copy(field, "        ")
		for _, b := range block {
			sum += int(b)
		}
		copy(field, fmt.Sprintf("%06o\x00", sum))
	}
	return archive
}

package postgres

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/xi2/xz"
)

// The Zonky project publishes PostgreSQL's programs to Maven repositories.
// Each release is a jar, which is a zip file, with one tar.xz in it.

const mavenCentral = "https://repo1.maven.org/maven2"

// artifactName names the Maven artifact that is built for this machine.
func artifactName() string {
	platform := runtime.GOOS + "-" + runtime.GOARCH
	if runtime.GOARCH == "arm64" {
		platform += "v8"
	}
	if _, err := os.Stat("/etc/alpine-release"); err == nil {
		platform += "-alpine"
	}
	return "embedded-postgres-binaries-" + platform
}

// fetchJar downloads a release, and verifies it if the repository has its
// SHA-256 checksum. Maven does not require a repository to serve one.
func fetchJar(ctx context.Context, mirror, release string) ([]byte, error) {
	repository := strings.TrimRight(cmp.Or(mirror, mavenCentral), "/")
	address := fmt.Sprintf("%s/io/zonky/test/postgres/%[2]s/%[3]s/%[2]s-%[3]s.jar", repository, artifactName(), release)
	jar, found, err := get(ctx, address)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fmt.Errorf("no version found matching %s", release)
	}
	checksum, found, err := get(ctx, address+".sha256")
	if err != nil {
		return nil, err
	}
	if found && string(bytes.TrimSpace(checksum)) != fmt.Sprintf("%x", sha256.Sum256(jar)) {
		return nil, errors.New("downloaded checksums do not match")
	}
	return jar, nil
}

// get returns the body at an address. Any status but 200 counts as not found.
func get(ctx context.Context, address string) (body []byte, found bool, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, false, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, false, fmt.Errorf("unable to connect to %s: %w", req.URL.Host, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, false, nil
	}
	body, err = io.ReadAll(resp.Body)
	if err != nil {
		return nil, false, fmt.Errorf("error fetching postgres: %w", err)
	}
	return body, true, nil
}

// unpackJar extracts the tar.xz in a jar into dir.
func unpackJar(ctx context.Context, jar []byte, dir string) error {
	archive, err := zip.NewReader(bytes.NewReader(jar), int64(len(jar)))
	if err != nil {
		return err
	}
	i := slices.IndexFunc(archive.File, func(f *zip.File) bool { return strings.HasSuffix(f.Name, ".txz") })
	if i < 0 {
		return errors.New("it has no .txz file")
	}
	compressed, err := archive.File[i].Open()
	if err != nil {
		return err
	}
	defer compressed.Close()
	tarball, err := xz.NewReader(compressed, xz.DefaultDictMax)
	if err != nil {
		return err
	}
	if err := untar(ctx, tar.NewReader(tarball), dir); err != nil {
		return err
	}
	// The xz and zip readers verify their last checksums only at the end of the stream.
	_, err = io.Copy(io.Discard, tarball)
	return err
}

// untar writes through an os.Root, so no name or link in the archive can lead a write out of dir.
func untar(ctx context.Context, archive *tar.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for ctx.Err() == nil {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := extract(root, header, archive); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func extract(root *os.Root, header *tar.Header, content io.Reader) error {
	name := path.Clean(header.Name)
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, 0o755)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, header.FileInfo().Mode().Perm())
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	default:
		return fmt.Errorf("%s is not a file, a folder or a symbolic link", name)
	}
}

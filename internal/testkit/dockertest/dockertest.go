// Package dockertest gives tests the machine's Docker engine, images and
// networks of their own on it, and a proxy to make it misbehave. It reaches no
// outside registry, and removes what it made.
package dockertest

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"debug/elf"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"
	engine "github.com/docker/docker/client"

	"github.com/heddle-run/heddle/agentd/docker"
	"github.com/heddle-run/heddle/internal/testkit"
)

// Engine returns a client of the engine that agentd would use. Without one, the test Lacks it.
func Engine(tb testing.TB) *engine.Client {
	tb.Helper()
	api, err := docker.Endpoint{}.Connect()
	if err != nil {
		testkit.Lacks(tb, "Docker", err)
	}
	tb.Cleanup(func() { api.Close() })
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if _, err := api.Ping(ctx); err != nil {
		testkit.Lacks(tb, "Docker", err)
	}
	return api
}

// Busybox returns a new image with a shell and the usual commands in /bin, and no entrypoint.
// Call it before starting agents: when the test ends, the image goes with any container made from it.
func Busybox(tb testing.TB) string {
	tb.Helper()
	return busybox(tb).load(tb, Engine(tb))
}

func busybox(tb testing.TB) *rootFS {
	tb.Helper()
	path, err := staticBusybox()
	if err != nil {
		testkit.Lacks(tb, "a static busybox (Debian's busybox-static)", err)
	}
	var root rootFS
	root.program("bin/busybox", path)
	for applet := range strings.FieldsSeq(string(testkit.Must(exec.Command(path, "--list").Output()))) {
		if applet != "busybox" {
			root.add(&tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + applet, Linkname: "busybox"}, nil)
		}
	}
	return &root
}

func staticBusybox() (string, error) {
	path, err := exec.LookPath("busybox")
	if err != nil {
		return "", err
	}
	binary, err := elf.Open(path)
	if err != nil {
		return "", err
	}
	defer binary.Close()
	if binary.Section(".interp") != nil {
		return "", errors.New(path + " is linked dynamically")
	}
	return path, nil
}

// Containers lists the containers, running or not, that have all of the labels, each given as key=value.
func Containers(tb testing.TB, labels ...string) []container.Summary {
	tb.Helper()
	api := testkit.Must(docker.Endpoint{}.Connect())
	defer api.Close()
	match := filters.NewArgs()
	for _, label := range labels {
		match.Add("label", label)
	}
	return testkit.Must(api.ContainerList(context.Background(), container.ListOptions{All: true, Filters: match}))
}

// Network returns the name of a new bridge network. Call it before making the image, so that it is removed after the containers.
func Network(tb testing.TB) string {
	tb.Helper()
	api, name := Engine(tb), uniqueName()
	testkit.Must(api.NetworkCreate(context.Background(), name, network.CreateOptions{}))
	tb.Cleanup(func() {
		testkit.Eventually(tb, func() error { return api.NetworkRemove(context.Background(), name) })
	})
	return name
}

func uniqueName() string { return "heddle-test-" + strings.ToLower(rand.Text()[:12]) }

// rootFS is an image's only layer.
type rootFS struct {
	archive bytes.Buffer
	writer  *tar.Writer
}

func (r *rootFS) add(header *tar.Header, content []byte) {
	if r.writer == nil {
		r.writer = tar.NewWriter(&r.archive)
	}
	header.Size = int64(len(content))
	if err := r.writer.WriteHeader(header); err != nil {
		panic(err)
	}
	testkit.Must(r.writer.Write(content))
}

func (r *rootFS) program(name, path string) {
	r.add(&tar.Header{Name: name, Mode: 0o755}, testkit.Must(os.ReadFile(path)))
}

func (r *rootFS) finish(name string) *bytes.Buffer {
	r.add(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}, nil)
	// Without this, tests would share a layer, and one's clean-up could race another's import.
	r.add(&tar.Header{Name: ".image", Mode: 0o644}, []byte(name))
	if err := r.writer.Close(); err != nil {
		panic(err)
	}
	return &r.archive
}

// imageLabel passes from a test's image to its containers.
const imageLabel = "run.heddle.test-image"

func (r *rootFS) load(tb testing.TB, api *engine.Client) string {
	tb.Helper()
	ctx, name := context.Background(), uniqueName()
	tag := name + ":1"
	progress := testkit.Must(api.ImageImport(ctx, image.ImportSource{Source: r.finish(name), SourceName: "-"}, tag,
		image.ImportOptions{Changes: []string{"ENV PATH=/bin", "LABEL " + imageLabel + "=" + name}}))
	defer progress.Close()
	said := testkit.Must(io.ReadAll(progress))
	if _, err := api.ImageInspect(ctx, tag); err != nil {
		tb.Fatalf("importing an image: %v\n%s", err, said)
	}
	tb.Cleanup(func() { removeImage(tb, api, tag, name) })
	return tag
}

func removeImage(tb testing.TB, api *engine.Client, tag, name string) {
	tb.Helper()
	ctx := context.Background()
	testkit.Eventually(tb, func() error {
		for _, left := range Containers(tb, imageLabel+"="+name) {
			err := api.ContainerRemove(ctx, left.ID, container.RemoveOptions{Force: true, RemoveVolumes: true})
			if err != nil && !errdefs.IsNotFound(err) {
				return err
			}
		}
		_, err := api.ImageRemove(ctx, tag, image.RemoveOptions{PruneChildren: true})
		return err
	})
}

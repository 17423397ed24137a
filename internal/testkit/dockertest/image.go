package dockertest

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	engine "github.com/docker/docker/client"

	"github.com/heddle-run/heddle/internal/testkit"
)

// shared is the image that the test binary's running tests use, each by a tag of its own.
var shared struct {
	sync.Mutex
	name string
	tags []string
}

// Busybox returns a new name for an image with a shell and the usual commands in /bin, and no entrypoint.
// Call it before starting agents: when the test ends, the name goes with any container made from it.
func Busybox(tb testing.TB) string {
	tb.Helper()
	api, name := Engine(tb), uniqueName()
	tag := name + ":1"
	shared.Lock()
	defer shared.Unlock()
	if len(shared.tags) == 0 {
		shared.name = name
		busybox(tb).load(tb, api, tag, name)
	} else if err := api.ImageTag(context.Background(), shared.tags[0], tag); err != nil {
		tb.Fatal(err)
	}
	shared.tags = append(shared.tags, tag)
	tb.Cleanup(func() { release(tb, api, tag) })
	return tag
}

// BusyboxWith is like Busybox, with an image of its own that also has static programs in /bin. The map gives each one's file by its name there.
func BusyboxWith(tb testing.TB, programs map[string]string) string {
	tb.Helper()
	api, name, root := Engine(tb), uniqueName(), busybox(tb)
	for program, path := range programs {
		root.program("bin/"+program, path)
	}
	tag := name + ":1"
	root.load(tb, api, tag, name)
	tb.Cleanup(func() { removeImage(tb, api, tag, name, true) })
	return tag
}

func release(tb testing.TB, api *engine.Client, tag string) {
	tb.Helper()
	shared.Lock()
	defer shared.Unlock()
	shared.tags = slices.DeleteFunc(shared.tags, func(other string) bool { return other == tag })
	removeImage(tb, api, tag, shared.name, len(shared.tags) == 0)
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
	// Without this, test binaries would share a layer, and one's clean-up could race another's import.
	r.add(&tar.Header{Name: ".image", Mode: 0o644}, []byte(name))
	if err := r.writer.Close(); err != nil {
		panic(err)
	}
	return &r.archive
}

// imageLabel passes from a test's image to its containers.
const imageLabel = "run.heddle.test-image"

func (r *rootFS) load(tb testing.TB, api *engine.Client, tag, name string) {
	tb.Helper()
	ctx := context.Background()
	progress := testkit.Must(api.ImageImport(ctx, image.ImportSource{Source: r.finish(name), SourceName: "-"}, tag,
		image.ImportOptions{Changes: []string{"ENV PATH=/bin", "LABEL " + imageLabel + "=" + name}}))
	defer progress.Close()
	said := testkit.Must(io.ReadAll(progress))
	if _, err := api.ImageInspect(ctx, tag); err != nil {
		tb.Fatalf("importing an image: %v\n%s", err, said)
	}
}

// removeImage removes a tag and its containers. With the last tag go all of the image's.
func removeImage(tb testing.TB, api *engine.Client, tag, name string, last bool) {
	tb.Helper()
	ctx := context.Background()
	testkit.Eventually(tb, func() error {
		for _, left := range Containers(tb, imageLabel+"="+name) {
			if !last && left.Image != tag {
				continue
			}
			err := api.ContainerRemove(ctx, left.ID, container.RemoveOptions{Force: true, RemoveVolumes: true})
			if err != nil && !errdefs.IsNotFound(err) {
				return err
			}
		}
		_, err := api.ImageRemove(ctx, tag, image.RemoveOptions{PruneChildren: true})
		return err
	})
}

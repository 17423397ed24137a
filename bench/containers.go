package main

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	docker "github.com/docker/docker/client"
	"golang.org/x/sync/errgroup"
)

// concurrency is how many containers exist at once, in every loop.
const concurrency = 8

// containers runs the same image in a bare loop of create, start, wait and remove, and through agentd:
// as the peers of a run, and as beads. A bead's container gets a file, so the loop is also timed with that.
func containers(l *lab) figures {
	n := l.sized(200)
	engine := must(docker.NewClientWithOpts(docker.FromEnv, docker.WithAPIVersionNegotiation()))
	l.later(func() { _ = engine.Close() })
	name := noopImage(l, engine)
	rate := func(work func()) float64 {
		began := time.Now()
		work()
		return float64(n) / time.Since(began).Seconds()
	}
	bare := func(files []byte) float64 {
		return rate(func() {
			var loop errgroup.Group
			loop.SetLimit(concurrency)
			for range n {
				loop.Go(func() error { return runBare(l.ctx, engine, name, files) })
			}
			check(loop.Wait())
		})
	}
	r := l.newDatabase().serve()
	through := func(method, path, body, of string) float64 {
		return rate(func() {
			r.call(method, path, body)
			removed := "SELECT count(*) FROM peers WHERE state = 'removed' AND " + of + " <> 0"
			r.await(50*time.Millisecond, func() bool { return int(r.number(removed)) >= n })
		})
	}
	r.load("p", fmt.Sprintf(`{"workers":{"default":{"image":%q}}}`, name), shape(n, "", flat))
	r.agentd("docker", concurrency)

	got := figures{"bare containers with a file": bare(tarOf("heddle/bead.json", []byte("{}")))}
	got["bead containers"] = through(http.MethodPatch, "/projects/p/dispatch", `{"enabled":true}`, "project_id")
	r.await(10*time.Millisecond, func() bool { return r.number("SELECT count(*) FROM peer_updates") == 0 })
	r.expectGraphRan(n)
	got["bare containers"] = bare(nil)
	got["run containers"] = through(http.MethodPost, "/runs", fmt.Sprintf(`{"phases":[{"action":"join","count":%d,"parallel":true,"peer":{"image":%q}}]}`, n, name), "run_id")
	r.expectCount(n, "peers WHERE run_id <> 0 AND outcome = 'succeeded'")

	left := must(engine.ContainerList(l.ctx, container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("ancestor", name))}))
	expect(len(left) == 0, "the engine still has %d containers", len(left))
	return got
}

func tarOf(name string, content []byte) []byte {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	check(archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
	must(archive.Write(content))
	check(archive.Close())
	return packed.Bytes()
}

func noopImage(l *lab, engine *docker.Client) string {
	root := bytes.NewReader(tarOf("noop", must(os.ReadFile(l.program("noop")))))
	name := fmt.Sprint("heddle-bench:", time.Now().UnixNano())
	progress := must(engine.ImageImport(l.ctx, image.ImportSource{Source: root, SourceName: "-"}, name, image.ImportOptions{Changes: []string{`ENTRYPOINT ["/noop"]`}}))
	defer progress.Close()
	must(io.Copy(io.Discard, progress))
	l.later(func() { _, _ = engine.ImageRemove(context.Background(), name, image.RemoveOptions{Force: true}) })
	return name
}

func runBare(ctx context.Context, engine *docker.Client, name string, files []byte) (err error) {
	created, err := engine.ContainerCreate(ctx, &container.Config{Image: name}, nil, nil, nil, "")
	if err != nil {
		return err
	}
	defer func() {
		if removal := engine.ContainerRemove(context.Background(), created.ID, container.RemoveOptions{Force: true}); err == nil {
			err = removal
		}
	}()
	if files != nil {
		if err := engine.CopyToContainer(ctx, created.ID, "/", bytes.NewReader(files), container.CopyToContainerOptions{}); err != nil {
			return err
		}
	}
	if err := engine.ContainerStart(ctx, created.ID, container.StartOptions{}); err != nil {
		return err
	}
	exited, broken := engine.ContainerWait(ctx, created.ID, container.WaitConditionNotRunning)
	select {
	case exit := <-exited:
		if exit.StatusCode != 0 {
			return fmt.Errorf("a bare container exited with %d", exit.StatusCode)
		}
		return nil
	case err := <-broken:
		return err
	}
}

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

// concurrency is how many containers exist at once, in both loops.
const concurrency = 8

// containers runs the same image through a bare loop of create, start, wait and remove, and as beads through agentd.
func containers(l *lab) figures {
	n := l.sized(200)
	engine := must(docker.NewClientWithOpts(docker.FromEnv, docker.WithAPIVersionNegotiation()))
	l.later(func() { _ = engine.Close() })
	name := noopImage(l, engine)

	began := time.Now()
	var loop errgroup.Group
	loop.SetLimit(concurrency)
	for range n {
		loop.Go(func() error { return runBare(l.ctx, engine, name) })
	}
	check(loop.Wait())
	bare := float64(n) / time.Since(began).Seconds()

	r := l.newDatabase().serve()
	r.load("p", fmt.Sprintf(`{"workers":{"default":{"image":%q}}}`, name), shape(n, "", flat))
	r.agentd("docker", concurrency)
	began = time.Now()
	r.call(http.MethodPatch, "/projects/p/dispatch", `{"enabled":true}`)
	r.await(50*time.Millisecond, func() bool {
		return r.number("SELECT (SELECT count(*) FROM beads WHERE status IN ('open', 'in_progress')) + (SELECT sum(occupied) FROM agents)") == 0
	})
	through := float64(n) / time.Since(began).Seconds()
	r.expectGraphRan(n)
	left := must(engine.ContainerList(l.ctx, container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("ancestor", name))}))
	expect(len(left) == 0, "the engine still has %d containers", len(left))
	return figures{"bare containers": bare, "containers": through}
}

func noopImage(l *lab, engine *docker.Client) string {
	program := must(os.ReadFile(l.program("noop")))
	var root bytes.Buffer
	archive := tar.NewWriter(&root)
	check(archive.WriteHeader(&tar.Header{Name: "noop", Mode: 0o755, Size: int64(len(program))}))
	must(archive.Write(program))
	check(archive.Close())
	name := fmt.Sprint("heddle-bench:", time.Now().UnixNano())
	progress := must(engine.ImageImport(l.ctx, image.ImportSource{Source: &root, SourceName: "-"}, name, image.ImportOptions{Changes: []string{`ENTRYPOINT ["/noop"]`}}))
	defer progress.Close()
	must(io.Copy(io.Discard, progress))
	l.later(func() { _, _ = engine.ImageRemove(context.Background(), name, image.RemoveOptions{Force: true}) })
	return name
}

func runBare(ctx context.Context, engine *docker.Client, name string) (err error) {
	created, err := engine.ContainerCreate(ctx, &container.Config{Image: name}, nil, nil, nil, "")
	if err != nil {
		return err
	}
	defer func() {
		if removal := engine.ContainerRemove(context.Background(), created.ID, container.RemoveOptions{Force: true}); err == nil {
			err = removal
		}
	}()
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

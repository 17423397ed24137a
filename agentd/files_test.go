package agentd_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

// nodeImage has the user node, as whom it runs, a home folder, a folder of another user's, and a link to /src.
func (s *stage) nodeImage() string {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	add := func(header tar.Header, text string) {
		header.Size = int64(len(text))
		if err := writer.WriteHeader(&header); err != nil {
			s.Fatal(err)
		}
		testkit.Must(writer.Write([]byte(text)))
	}
	add(tar.Header{Name: "etc/passwd", Mode: 0o644}, "root:x:0:0::/root:/bin/sh\nnode:x:1000:1001::/home/node:/bin/sh\n")
	add(tar.Header{Name: "etc/group", Mode: 0o644}, "root:x:0:\nnode:x:1001:\nstaff:x:50:\n")
	add(tar.Header{Name: "home/node", Typeflag: tar.TypeDir, Mode: 0o751, Uid: 1000, Gid: 1001}, "")
	add(tar.Header{Name: "opt", Typeflag: tar.TypeDir, Mode: 0o711, Uid: 7, Gid: 8}, "")
	add(tar.Header{Name: "app", Typeflag: tar.TypeSymlink, Linkname: "src"}, "")
	writer.Close()

	api := dockertest.Engine(s)
	base := testkit.Must(api.ContainerCreate(s.Context(), &container.Config{Image: s.image, Cmd: []string{"true"}}, nil, nil, nil, ""))
	if err := api.CopyToContainer(s.Context(), base.ID, "/", &archive, container.CopyToContainerOptions{}); err != nil {
		s.Fatal(err)
	}
	name := s.image + "-node"
	testkit.Must(api.ContainerCommit(s.Context(), base.ID, container.CommitOptions{Reference: name, Changes: []string{"USER node"}}))
	s.Cleanup(func() {
		if _, err := api.ImageRemove(context.Background(), name, image.RemoveOptions{Force: true}); err != nil {
			s.Error(err)
		}
	})
	return name
}

func TestWhatHeddleMakesInAContainerIsItsUsersAndTheImagesFoldersAreLeftAlone(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	worker := s.worker(`stat -c '%n %u:%g %a' /home/node /opt /home/node/.tool /home/node/.tool/a /home/node/.tool/a/settings.json \
		/opt/work /opt/work/here /home/node/.cache /heddle/bead.json "$SHARED"; touch /home/node/.tool/new ./new`)
	worker.Image, worker.Workdir = s.nodeImage(), "/opt/work/here"
	worker.Files = map[string]string{"/home/node/.tool/a/settings.json": "{}"}
	worker.Mounts = append(worker.Mounts, client.Mount{Source: s.shared, Target: "/home/node/.cache/shared"})
	ran := filepath.Join(s.shared, "ran") // each user adds to it
	if err := errors.Join(os.WriteFile(ran, nil, 0o666), os.Chmod(ran, 0o666)); err != nil {
		t.Fatal(err)
	}
	s.start(s.config("a"))
	for _, c := range []struct{ bead, user, owner string }{
		{"w-1", "", "1000:1001"}, {"w-2", "node:staff", "1000:50"}, {"w-3", "1000", "1000:1001"}, {"w-4", "4321:99", "4321:99"},
	} {
		worker.User = c.user
		s.dispatch(worker, 1, c.bead)
		want := strings.ReplaceAll(`/home/node 1000:1001 751
/opt 7:8 711
/home/node/.tool OWNER 755
/home/node/.tool/a OWNER 755
/home/node/.tool/a/settings.json OWNER 644
/opt/work OWNER 755
/opt/work/here OWNER 755
/home/node/.cache OWNER 755
/heddle/bead.json OWNER 644
`, "OWNER", c.owner)
		if got := s.logs(s.awaitOutcome(c.bead, 0, client.OutcomeSucceeded)); !strings.HasPrefix(got, want) || strings.Contains(got, s.shared+" "+c.owner) {
			t.Errorf("as %q it printed\n%swant\n%s", c.user, got, want)
		}
	}
	s.wantNoLeak()
}

func TestAFileThatALinkLeadsIntoAMountDoesNotReplaceTheHosts(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	conf := filepath.Join(s.shared, "conf")
	if err := os.WriteFile(conf, []byte("the host's"), 0o644); err != nil {
		t.Fatal(err)
	}
	worker := s.worker("true")
	worker.Image, worker.User, worker.Files = s.nodeImage(), "root", map[string]string{"/app/conf": "the worker's"}
	worker.Mounts = append(worker.Mounts, client.Mount{Source: s.shared, Target: "/src"})
	s.start(s.config("a"))
	s.dispatch(worker, 1, "w-1")
	p := s.await("w-1", 0, client.PeerStateRemoved)
	if got := string(testkit.Must(os.ReadFile(conf))); got != "the host's" || p.Outcome != client.OutcomeStartFailed || !strings.Contains(p.Error, "/app/conf") {
		t.Errorf("the host's file holds %q, and the peer is %s: %s", got, p.Outcome, p.Error)
	}
	s.awaitBead("w-1", "blocked")
	s.wantNoLeak()
}

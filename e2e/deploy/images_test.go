package deploy

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

// The versions that images.sh builds. All but the first are of this source.
const (
	lastRelease = "v0.0.0"
	oldVersion  = "v0.0.1"
	newVersion  = "v0.0.2"
)

var buildImages = sync.OnceValues(func() (string, error) { return shell{}.try("e2e/deploy/images.sh") })

// image returns the id of an image that images.sh builds. Given a name, Swarm would ask a registry for it first.
func image(t *testing.T, name string) string {
	t.Helper()
	if _, err := buildImages(); err != nil {
		t.Fatal(err)
	}
	return shell{t: t}.run("docker", "image", "inspect", "--format", "{{.Id}}", "heddle-test-"+name)
}

// release gives the variables that choose a version of both programs.
func release(t *testing.T, version string) []string {
	t.Helper()
	return []string{"CONTROLLER_IMAGE=" + image(t, "controller:"+version), "AGENTD_IMAGE=" + image(t, "agentd:"+version)}
}

// cliOf copies heddle out of a version's image, and returns the name by which rig starts it.
func cliOf(t *testing.T, version string) string {
	t.Helper()
	sh, name := shell{t: t}, "heddle-"+version
	id := sh.run("docker", "create", image(t, "controller:"+version))
	defer sh.run("docker", "rm", id)
	sh.run("docker", "cp", id+":/usr/local/bin/heddle", filepath.Join(filepath.Dir(rig.Program(t, "heddle")), name))
	return name
}

func TestTheImagesAreSmallAndStampedAndTheControllerIsNotRoot(t *testing.T) {
	sh := shell{t: t}
	bdSize := 0 // agentd's image also carries the controller's one program, as coders' bd.
	for _, name := range []string{"controller", "agentd"} {
		id := image(t, name+":"+newVersion)
		if said := sh.run("docker", "run", "--rm", id, "--version"); !strings.Contains(said, newVersion) {
			t.Errorf("%s gives its version as %q", name, said)
		}
		size := testkit.Must(strconv.Atoi(sh.run("docker", "inspect", "--format", "{{.Size}}", id)))
		t.Logf("%s: %.1f MB", name, float64(size)/1e6)
		if size-bdSize > 50e6 {
			t.Errorf("that is over 50 MB, besides %d bytes of bd", bdSize)
		}
		bdSize = size
	}
	if user := sh.run("docker", "inspect", "--format", "{{.Config.User}}", image(t, "controller:"+newVersion)); user != "65532:65532" {
		t.Errorf("the controller runs as %q", user)
	}
}

// withBd builds an image with a shell by the Dockerfile line that docs/bd.md gives.
func withBd(t *testing.T, version string) string {
	t.Helper()
	lines := regexp.MustCompile(`(?m)^COPY --from=heddle:local .*`).FindAllString(string(testkit.Must(os.ReadFile(repository+"/docs/bd.md"))), -1)
	if len(lines) != 1 {
		t.Fatalf("docs/bd.md copies from the controller's image in %q, want one line", lines)
	}
	line := strings.Replace(lines[0], "heddle:local", image(t, "controller:"+version), 1)
	context := rig.Folder(t, map[string]string{"Dockerfile": "FROM " + dockertest.Busybox(t) + "\nENV PATH=/bin:/usr/local/bin\n" + line})
	sh := shell{t: t}
	id := sh.run("docker", "build", "--quiet", "--force-rm", context)
	t.Cleanup(func() {
		for container := range strings.FieldsSeq(sh.run("docker", "ps", "--all", "--quiet", "--filter", "ancestor="+id)) {
			sh.run("docker", "rm", "--force", container)
		}
		sh.run("docker", "rmi", id)
	})
	return id
}

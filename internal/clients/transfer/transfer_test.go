package transfer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/heddle-run/heddle/internal/clients/transfer"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestAFolderComesBackAsItWasThroughAnotherReplica(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{Replicas: 2})
	contents := map[string]string{
		"empty": "", "run.sh": "#!/bin/sh\n", "a b/é/<deep>.txt": "text", "a b-c": "text",
		"one-part": noise(files.PartBytes), "three-parts": noise(2*files.PartBytes + 300_001),
	}
	for i := range 1100 { // These fill more than a page of parts and of files.
		contents[fmt.Sprint("many/", i)] = fmt.Sprint(i)
	}
	dir := folderOf(t, contents)
	must(t, os.Chmod(filepath.Join(dir, "run.sh"), 0o755))
	stored, err := clientOf(c.Replicas[0].URL).Store(t.Context(), scan(t, dir, transfer.ScanOptions{}))
	must(t, err)

	other, target := clientOf(c.Replicas[1].URL), filepath.Join(t.TempDir(), "new")
	set, err := other.Set(t.Context(), stored.ID)
	must(t, err)
	must(t, other.Fetch(t.Context(), set, target, nil))
	expectFolder(t, target, contents)
	for _, f := range set {
		executable := testkit.Must(os.Stat(filepath.Join(target, f.Path))).Mode()&0o100 != 0
		if f.SHA256 != files.DigestOf([]byte(contents[f.Path])) || executable != (f.Path == "run.sh") {
			t.Errorf("%s has the sum %s, and executable is %t", f.Path, f.SHA256, executable)
		}
	}
}

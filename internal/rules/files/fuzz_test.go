package files_test

import (
	"encoding/json"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/testkit"
)

func FuzzAManifestThatIsAcceptedStaysInItsFolderAndReadsBackTheSame(f *testing.F) {
	f.Add(testkit.Must(json.Marshal(files.Manifest{Files: files.Set{file("a/b", "1"), file("c", "")}})))
	f.Add([]byte(`{"files": [{"path": "../a", "size": 9223372036854775807}]}`))
	f.Fuzz(func(t *testing.T, document []byte) {
		var m, again files.Manifest
		if json.Unmarshal(document, &m) != nil || m.Files.Check(files.OutputLimits) != nil {
			return
		}
		for _, f := range m.Files {
			if !filepath.IsLocal(f.Path) || path.Clean(f.Path) != f.Path || f.Size < 0 || f.Size > int64(len(f.Parts))*files.PartBytes {
				t.Fatalf("it was accepted: %+v", f)
			}
		}
		if err := json.Unmarshal(testkit.Must(json.Marshal(m)), &again); err != nil || again.Files.ID() != m.Files.ID() {
			t.Fatalf("it reads back as %+v, with the error %v", again, err)
		}
	})
}

func FuzzAnyShortTextNamesOneSafeFolder(f *testing.F) {
	f.Add("..")
	f.Add("a/\\\x00\xff")
	f.Fuzz(func(t *testing.T, id string) {
		name := files.FolderName(id)
		if id != "" && len(name) <= files.MaxNameBytes && (files.CheckPath(name) != nil || strings.Contains(name, "/")) {
			t.Fatalf("%q names the folder %q", id, name)
		}
	})
}

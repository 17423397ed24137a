package projectfile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/clients/gitrepo"
)

// BeadsDir is the folder of bd's files, and MetadataName is the file by which tools know it for a workspace.
const (
	BeadsDir     = ".beads"
	MetadataName = BeadsDir + "/metadata.json"
)

// notBeads are bd's other JSONL files. Some releases of bd named one of them as their export by mistake.
var notBeads = []string{"deletions.jsonl", "interactions.jsonl", "routes.jsonl", "molecules.jsonl", "events.jsonl", "sync_base.jsonl"}

// BdFolder is the configuration in a project's .beads folder.
type BdFolder struct {
	dir string // the project's folder

	// metadataPath is empty if there is no such file.
	metadataPath string
	metadata     struct {
		Backend  string `json:"backend"`
		Database string `json:"database"`
		DoltMode string `json:"dolt_mode"`
		Export   string `json:"jsonl_export"`
	}
	config BdConfig
}

// ReadBdFolder reads bd's configuration in a project's folder. The files belong to bd, so one that is absent or
// unreadable is ignored.
func ReadBdFolder(dir string) *BdFolder {
	f := &BdFolder{dir: dir}
	for _, name := range []string{MetadataName, BeadsDir + "/config.json"} {
		if text, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
			f.metadataPath = filepath.Join(dir, name)
			_ = json.Unmarshal(text, &f.metadata)
			break
		}
	}
	if config, err := LoadBdConfig(f.path("")); err == nil {
		f.config = config
	}
	return f
}

func (f *BdFolder) path(name string) string { return filepath.Join(f.dir, BeadsDir, name) }

func (f *BdFolder) configPath() string { return f.path("config.yaml") }

// Prefix is the prefix of ids that the configuration states, or "".
func (f *BdFolder) Prefix() string { return strings.TrimSuffix(f.config.Get("issue-prefix"), "-") }

// candidate is a path that the bd file may have.
type candidate struct {
	path    string
	namedIn string // empty for one of the usual names
}

// candidates returns the possible paths of the bd file, in order of preference. A configured name is used only if it is
// a .jsonl inside the project's folder; otherwise a cloned repository could make sync write anywhere.
func (f *BdFolder) candidates() (all []candidate) {
	for _, c := range []candidate{
		{f.config.Get("export.path"), f.configPath()},
		{f.config.Get("import.path"), f.configPath()},
		{f.metadata.Export, f.metadataPath},
		{"issues.jsonl", ""},
		{"beads.jsonl", ""},
	} {
		inside := !filepath.IsAbs(c.path) && filepath.IsLocal(filepath.Join(BeadsDir, c.path))
		if !inside || filepath.Ext(c.path) != ".jsonl" || slices.Contains(notBeads, c.path) {
			continue
		}
		if c.path == "issues.jsonl" {
			c.namedIn = ""
		}
		all = append(all, candidate{f.path(c.path), c.namedIn})
	}
	return all
}

func (f *BdFolder) issues() candidate {
	all := f.candidates()
	for _, test := range []func(string) bool{hasContent, exists} {
		if i := slices.IndexFunc(all, func(c candidate) bool { return test(c.path) }); i >= 0 {
			return all[i]
		}
	}
	return all[0]
}

func hasContent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

// IssuesPath is where the bd file is, or would be.
func (f *BdFolder) IssuesPath() string { return f.issues().path }

// IssuesNamedIn returns the configuration file that a clone needs in order to find the bd file, or "".
func (f *BdFolder) IssuesNamedIn() string { return f.issues().namedIn }

// OtherFiles lists the files beside the bd file that may hold beads too, and are not read.
func (f *BdFolder) OtherFiles() (paths []string) {
	entries, _ := os.ReadDir(f.path("")) // A folder that is not there has no files.
	inUse := f.IssuesPath()
	for _, entry := range entries {
		// A name with a second dot, such as beads.base.jsonl, is left from one of bd's merges.
		_, extension, _ := strings.Cut(entry.Name(), ".")
		if path := f.path(entry.Name()); extension == "jsonl" && !slices.Contains(notBeads, entry.Name()) && path != inUse && hasContent(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Tracker is evidence that bd keeps beads somewhere other than in the bd file.
type Tracker struct {
	Path string // the file or folder that is the evidence
	Is   string // what Path is, worded to follow it in a sentence
}

// Database finds a database of bd's: in the folder, or elsewhere by its configuration.
func (f *BdFolder) Database() (_ Tracker, found bool) {
	entries, _ := os.ReadDir(f.path("")) // A folder that is not there has no database.
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case name == "dolt", name == "embeddeddolt", name == "proxieddb",
			filepath.Ext(name) == ".db" && name != "vc.db" && !strings.Contains(name, ".backup"):
			return Tracker{f.path(name), "is bd's own database"}, true
		case name == "redirect":
			return Tracker{f.path(name), "sends bd to the tracker of another folder"}, true
		}
	}
	switch m := f.metadata; {
	case strings.Contains(strings.ToLower(m.DoltMode), "server"):
		return Tracker{f.metadataPath, "says that bd keeps the beads on a Dolt server"}, true
	case m.DoltMode != "", strings.EqualFold(m.Backend, "dolt"), strings.EqualFold(m.Database, "dolt"):
		return Tracker{f.metadataPath, "says that bd keeps the beads in Dolt"}, true
	}
	return Tracker{}, false
}

// Tracker returns what Database finds, or else any weaker evidence that bd has been used here.
func (f *BdFolder) Tracker() (_ Tracker, found bool) {
	if database, found := f.Database(); found {
		return database, true
	}
	switch others := f.OtherFiles(); {
	case len(others) > 0:
		return Tracker{others[0], "may hold beads, under a name that bd's configuration does not give"}, true
	case f.metadata.Backend == "heddle":
		return Tracker{}, false
	case f.metadataPath != "":
		return Tracker{f.metadataPath, "belongs to a tracker of bd's"}, true
	case f.config.Get("sync.remote") != "", f.config.Get("sync-branch") != "", f.config.Get("sync.branch") != "":
		return Tracker{f.configPath(), "says that bd keeps the beads on a remote or a branch"}, true
	}
	return Tracker{}, false
}

// TrackerAbove looks in the folders above this one, within its git repository, for bd's beads that belong to no
// project.
func (f *BdFolder) TrackerAbove() (dir string, _ Tracker, found bool) {
	dir = gitrepo.Resolve("", f.dir)
	top, inRepository := gitrepo.Top(dir)
	for inRepository && dir != top {
		dir = filepath.Dir(dir)
		if exists(filepath.Join(dir, Name)) {
			break
		}
		if !hasOwnBeads(dir) {
			continue
		}
		above := ReadBdFolder(dir)
		if database, found := above.Database(); found {
			return dir, database, true
		}
		// A file that cannot be read may hold beads too.
		if issues, err := ReadIssues(above.IssuesPath()); err != nil || issues.HasBeads() {
			return dir, Tracker{above.IssuesPath(), "holds beads"}, true
		}
	}
	return "", Tracker{}, false
}

// WriteMetadata marks the folder as a workspace for tools that look for one, unless bd has done so.
func (f *BdFolder) WriteMetadata() (written bool, err error) {
	if f.metadataPath != "" {
		return false, nil
	}
	const metadata = "{\n  \"backend\": \"heddle\",\n  \"database\": \"heddle\"\n}\n"
	err = Replace(filepath.Join(f.dir, MetadataName), strings.NewReader(metadata), nil)
	return err == nil, err
}

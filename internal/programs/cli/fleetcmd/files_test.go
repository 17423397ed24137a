package fleetcmd_test

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

type contents = controllertest.Files

// withBeads makes the project p, and an agent with one slot.
func (s shell) withBeads(beads string) *controllertest.Agent {
	s.Post("/projects/p/apply", `{"settings": {"workers": {"default": {"image": "x"}}, "dispatch": {"enabled": true, "retryDelay": "0s"}}, "beads": [`+beads+`]}`).OK()
	return s.Agent("host", 1)
}

func (s shell) expectFolder(dir string, want contents) {
	s.t.Helper()
	got := contents{}
	if err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			got[name] = string(testkit.Must(os.ReadFile(filepath.Join(dir, name))))
		}
		return err
	}); err != nil {
		s.t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Errorf("%s differs (-want +got):\n%.2000s", dir, diff)
	}
}

func TestFilesListsAndDownloadsABeadsAnAttemptsOrAPeers(t *testing.T) {
	s := newShell(t)
	host := s.withBeads(`{"id": "a", "title": "A"}`)
	s.ok("files a --project p", "^No files")
	failed := host.Begin("a")
	host.Sync(failed.Leave(1, s.Store(contents{"half": "1"})))
	s.ok("files a --project p", `Warning: a is not closed, so these are the files of its last attempt, number 1 \(failed\)`, "^1 B 6b86b273ff34 half$")

	const reversed = "txt.\u202eexe"
	left := contents{"sub/out.txt": "whole", "empty": "", reversed: "x"}
	closer := host.Begin("a")
	host.Sync(closer.Leave(0, s.Store(left), "\x1b[2Ja link was left out"))
	s.Await("/projects/p/beads/a", "status", "closed")
	listing := s.begin("files a --project p").ends(0, "^5 B .* sub/out.txt$", "Warning: attempt 2 at a: .*a link was left out")
	if text := listing.stdout.String() + listing.stderr.String(); strings.ContainsAny(text, "\x1b\u202e") {
		t.Errorf("a terminal would obey %q", text)
	}
	s.ok("files a --attempt 1 --project p", "half$")
	s.fails("files a --attempt 3 --project p", "a has had no attempt 3")
	if got := gjson.Get(s.ok("files --json "+closer.ID), "1.[path,size,peerId]").Raw; got != `["sub/out.txt",5,"`+closer.ID+`"]` {
		t.Errorf("a script got %s", got)
	}
	s.ok("show a --project p", "^Files: 3 files, 6 B, with notes; `heddle files a --project p` has more")
	s.ok("peers show "+closer.ID, "^Files 3 files, 6 B")

	dir := filepath.Join(t.TempDir(), "new", "folder")
	s.ok("files a --project p -o "+dir, "3 files, 6 B$")
	s.expectFolder(dir, left)
	s.ok("files a --project p -o "+dir, "has all 3 files")

	s.ok("update a --param x=1 --project p")
	s.ok("files a --project p", "Warning: the files of a are stale: its parameter x is new", "heddle rerun a$")

	s.Put("/projects/clone", `{}`).OK()
	s.Post("/projects/clone/import", s.Get("/projects/p/export").Body).OK()
	s.fails("files a --project clone", "are on the controller where they were made", "`heddle rerun a`")
	s.ok("show a --project clone", "^Files: on another controller")

	s.ExpireFiles(closer.ID)
	s.fails("files a --project p -o "+dir, "retention has deleted its files, and `heddle rerun a` makes them again")

	s.Put("/projects/p", `{"workers": {"default": {"image": "x"}}, "dispatch": {"enabled": true, "maxAttempts": 1}}`).OK()
	s.ok("reopen a --project p")
	host.Sync(host.Begin("a").Exit(1))
	s.Await("/projects/p/beads/a", "hold.kind", "failed")
	s.ok("close a --project p")
	s.ok("files a --project p", "^No files", "attempt 1 left some: `heddle files "+failed.ID+"`")
}

func TestADownloadHarmsNothingThatIsInItsFolderOrOutsideIt(t *testing.T) {
	s := newShell(t)
	host := s.withBeads(`{"id": "a", "title": "A"}`)
	left := contents{"notes": "theirs", "sub/out": "1"}
	p := host.Begin("a")
	host.Sync(p.Leave(0, s.Store(left)))

	dir := contents{"notes": "my own"}.Write(t)
	s.fails("files "+p.ID+" -o "+dir, "has something else as notes, so nothing was written", "--force")
	s.expectFolder(dir, contents{"notes": "my own"})
	s.ok("files " + p.ID + " --force -o " + dir)
	s.expectFolder(dir, left)

	untouched := contents{"notes": "my own"}
	outside := untouched.Write(t)
	for name, target := range map[string]string{"sub": outside, "notes": filepath.Join(outside, "notes")} {
		dir := t.TempDir()
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
		s.fails("files "+p.ID+" -o "+dir, name)
		s.begin("files " + p.ID + " --force -o " + dir).exit()
		s.expectFolder(outside, untouched)
	}
}

func TestADownloadGoesOnFromAnotherReplicaAndRefusesWrongContent(t *testing.T) {
	s := newShell(t)
	host := s.withBeads(`{"id": "a", "title": "A"}`)
	left := contents{"large": strings.Repeat("0123456789", 100_000)}
	p := host.Begin("a")
	host.Sync(p.Leave(0, s.Store(left)))
	const sent = 300_000
	var dead, corrupts atomic.Bool
	var resumedAt atomic.Value
	proxy := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(s.URL())))
	dying := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case dead.Load():
			panic(http.ErrAbortHandler)
		case !strings.HasSuffix(r.URL.Path, "/content"):
			proxy.ServeHTTP(w, r)
		case corrupts.Load():
			_, _ = io.WriteString(w, strings.Repeat("x", len(left["large"])))
		default:
			dead.Store(true)
			w.Header().Set("Content-Length", fmt.Sprint(len(left["large"])))
			_, _ = io.WriteString(w, left["large"][:sent])
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}
	}))
	defer dying.Close()
	living := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		resumedAt.Store(r.Header.Get("Range"))
		proxy.ServeHTTP(w, r)
	}))
	defer living.Close()
	download := func(dir string) (int, string) {
		var out output
		code := cli.Run(t.Context(), []string{"heddle", "files", p.ID, "-o", dir, "--url", dying.URL + "," + living.URL}, console.New(strings.NewReader(""), &out, &out))
		return code, out.String()
	}

	dir := t.TempDir()
	corrupts.Store(true)
	if code, out := download(dir); code != 1 || !strings.Contains(out, "large: ") {
		t.Errorf("wrong content gave the exit code %d: %s", code, out)
	}
	s.expectFolder(dir, contents{})
	corrupts.Store(false)
	if code, out := download(dir); code != 0 || resumedAt.Load() != fmt.Sprintf("bytes=%d-", sent) {
		t.Errorf("it exited %d, having asked the second replica for %q: %s", code, resumedAt.Load(), out)
	}
	s.expectFolder(dir, left)
}

func TestAMatrixAndARunAreDownloadedIntoAFolderForEachPart(t *testing.T) {
	s := newShell(t)
	host := s.withBeads(`{"id": "m", "title": "M", "matrix": {"n": [1, 2]}}`)
	for range 2 {
		child := host.AwaitCount(1)[0]
		host.Sync(child.Leave(0, s.Store(contents{"out": child.BeadID})))
	}
	s.Await("/projects/p/beads/m", "status", "closed")
	dir := t.TempDir()
	s.ok("files m --project p -o " + dir)
	s.expectFolder(dir, contents{"m.n-1/out": "m.n-1", "m.n-2/out": "m.n-2"})

	older := s.Agent("older", 1, controllertest.Older)
	s.ok("runs start " + s.file(pair))
	unkept := older.AwaitCount(1)[0]
	s.ok("runs export 1 --files "+t.TempDir(), "Warning: this lacks the files of [12] peers? yet to end")
	older.Sync(unkept.Exit(0))
	host.Sync(host.AwaitCount(1)[0].Leave(0, s.Store(contents{"trace": "t"})))
	dir = t.TempDir()
	export := s.begin("runs export 1 --files "+dir).ends(0, "1 file, 1 B", "Warning: peer "+unkept.ID+": no files were kept, since its agentd is an older one")
	s.expectFolder(dir, contents{"g-0/trace": "t"})
	if lines := strings.Split(strings.TrimSpace(export.stdout.String()), "\n"); len(lines) != 2 || !gjson.Valid(lines[0]) {
		t.Errorf("the export is %q", lines)
	}
	s.ok("peers --all --run 1", `files not kept \(older agentd\)`)
}

func TestAnExportOfFilesSaysThatALostPeerHasNone(t *testing.T) {
	s := newShell(t)
	host := s.Agent("a", 2)
	s.ok("runs start " + s.file(pair))
	host.Sync(host.AwaitCount(2)[0].Fault(client.FaultLost, "gone"))
	s.ok("runs export 1 --files "+t.TempDir(), "Warning: this has no files of 1 lost peer", "1 peer yet to end")
}

func TestAScenariosUploadIsStoredWhenItStartsAndItsPathsStayRelative(t *testing.T) {
	s := newShell(t)
	const scenario = "phases:\n- action: join\n  peer:\n    command: [./peer.sh, ./data]\n    upload:\n    - .\n"
	dir := contents{"s.yaml": scenario, "bad.yaml": scenario + "    - absent\n    - ../x\n", "peer.sh": "true", "data": "1", ".env": "KEY=1"}.Write(t)
	for _, command := range []string{"runs validate ", "runs start "} {
		path := filepath.Join(dir, "bad.yaml")
		out := s.begin(command+path).ends(1, regexp.QuoteMeta(path)+`:7: phases.0.peer.upload.1: there is no "absent"`, `:8: phases.0.peer.upload.2: `)
		if strings.Contains(out.stderr.String(), "uploadId") {
			t.Errorf("one mistake is reported as two:\n%s", &out.stderr)
		}
	}
	s.ok("runs validate "+filepath.Join(dir, "s.yaml"), "is valid")
	s.ok("runs start "+filepath.Join(dir, "s.yaml"), `Warning: .*leaves out what git ignores or looks secret \(\.env\)`)
	worker := s.Agent("a", 1).AwaitCount(1)[0].Spec.Worker
	if got := strings.Join(worker.Command, " "); got != "./peer.sh ./data" {
		t.Errorf("the command is %s", got)
	}
	s.Get("/file-sets/"+worker.UploadID).Has("items.#.path", []string{"bad.yaml", "data", "peer.sh"})
}

func TestApplyStoresAnUploadOnceAndNamesWhatChangedInIt(t *testing.T) {
	s := newShell(t)
	dir := contents{
		"heddle.yaml":  "name: p\nworkers:\n  default:\n    command: [./scripts/a.sh]\n    workdir: scripts\n    upload:\n    - scripts\nbeads: [{id: a, title: A}]\n",
		"scripts/a.sh": "one", "scripts/b.sh": "two", "scripts/.env": "KEY=1",
	}.Write(t)
	sets := func() (n int) {
		if err := s.Connect().QueryRow(t.Context(), "SELECT count(*) FROM file_sets").Scan(&n); err != nil {
			t.Fatal(err)
		}
		return n
	}
	s.ok("apply --dry-run "+dir, "setting workers.default.upload: 2 files, 6 B$")
	if sets() != 0 {
		t.Error("a dry run stored the upload")
	}
	s.ok("apply "+dir, `Warning: the upload of worker default leaves out .*\(scripts/\.env\)`)
	worker := s.Get("/projects/p").Has("workers.default.command", []string{"./scripts/a.sh"}, "workers.default.workdir", "scripts", "workers.default.upload", []string{"scripts"})
	s.Get("/file-sets/"+worker.Get("workers.default.uploadId").String()).Has("items.#.path", []string{"scripts/a.sh", "scripts/b.sh"})
	if again := s.begin("apply " + dir).ends(0); strings.Contains(again.stdout.String()+again.stderr.String(), "upload") || strings.Contains(again.stdout.String(), "setting") {
		t.Errorf("an unchanged upload was reported:\n%s%s", &again.stdout, &again.stderr)
	}

	if err := os.Rename(filepath.Join(dir, "scripts/b.sh"), filepath.Join(dir, "scripts/a.sh")); err != nil {
		t.Fatal(err)
	}
	s.ok("apply "+dir, "setting workers.default.upload: 1 file, 3 B; changed scripts/a.sh; removed scripts/b.sh$")
	if err := os.RemoveAll(filepath.Join(dir, "scripts")); err != nil {
		t.Fatal(err)
	}
	s.fails("apply "+dir, `heddle.yaml:7: workers.default.upload.0: there is no "scripts"`)
}

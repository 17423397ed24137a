package journal

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/agentd/gitmirror"
	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/testkit"
)

var owner = host.Owner{Installation: "inst", Agent: "lab-1"}

func open(t *testing.T, dir string) *Folder {
	t.Helper()
	folder := testkit.Must(Open(dir))
	t.Cleanup(func() { folder.Close() })
	return folder
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestAFolderHasOneUserAtATimeAndKeepsItsHostID(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "state")
	first := open(t, dir)
	if _, err := Open(dir); !errors.Is(err, ErrLocked) {
		t.Fatalf("opening it twice: %v", err)
	}
	first.Close()
	if again, other := open(t, dir), open(t, t.TempDir()); again.HostID != first.HostID || other.HostID == first.HostID {
		t.Errorf("host ids: %q, then %q; another folder has %q", first.HostID, again.HostID, other.HostID)
	}
}

func TestAFolderThatCannotBeUnderstoodIsRefusedAndLeftAlone(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 3, "hostId": "h"}`: "journal format 3",
		`{"version": 1}`:                "has no hostId",
		`{"vers`:                        "is damaged",
	} {
		path := filepath.Join(t.TempDir(), "agent.json")
		write(t, path, text)
		if _, err := Open(filepath.Dir(path)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want the path and %q", text, err, want)
		}
		if got := string(testkit.Must(os.ReadFile(path))); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

// An upgraded agentd adopts what the last one left, so this text must stay readable.
func TestFormatOneIsReadAndWritten(t *testing.T) {
	const text = `{"runtime":"docker","timeoutNs":60000000000,"graceNs":1000000000,"startedAt":"2026-01-02T03:04:05Z",` +
		`"stoppedAt":"2026-01-02T03:05:05Z","timedOut":true,"end":{"exitCode":0,"fault":"timeout","error":"late","result":{"content":"e30="}}}`
	started := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	want := Record{
		Runtime: "docker", Timeout: time.Minute, Grace: time.Second, StartedAt: started, StoppedAt: started.Add(time.Minute), TimedOut: true,
		End: &End{ExitCode: new(0), Fault: client.FaultTimeout, Error: "late", Result: host.Result{Content: []byte("{}")}},
	}
	dir := t.TempDir()
	write(t, filepath.Join(dir, "peers", "inst@lab-1", "peer-7", "record.json"), text)
	journal := open(t, dir).Journal(owner)
	if diff := cmp.Diff(map[string]Record{"7": want}, testkit.Must(journal.Load())); diff != "" {
		t.Error(diff)
	}
	if err := journal.Save("8", want); err != nil {
		t.Fatal(err)
	}
	if got := string(testkit.Must(os.ReadFile(filepath.Join(dir, "peers", "inst@lab-1", "peer-8", "record.json")))); got != text {
		t.Errorf("wrote %s", got)
	}
}

func TestAFolderOfFormatOneOpensAndIsUpgradedByItsFirstCheckout(t *testing.T) {
	const one, two = `{"version":1,"hostId":"h"}`, `{"version":2,"hostId":"h"}`
	const text = `{"runtime":"docker","end":{"checkout":{"commit":"c1"}},"checkout":{"tree":{"url":"/r.git","commit":"c1","saveRef":"refs/heddle/work/1",` +
		`"start":"c2","made":"2026-01-02T03:04:05Z"},"path":"/workspace","size":{"entries":3,"bytes":40},"secrets":["KEY"],"fingerprints":"f"}}`
	dir := t.TempDir()
	write(t, filepath.Join(dir, identityFile), one)
	journal := open(t, dir).Journal(owner)
	record := Record{Runtime: "docker", End: &End{Checkout: &client.CheckoutReport{Commit: "c1"}}, Checkout: &Checkout{
		Tree: gitmirror.Tree{URL: "/r.git", Commit: "c1", SaveRef: "refs/heddle/work/1", Start: "c2", Made: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)},
		Path: "/workspace", Size: host.Size{Entries: 3, Bytes: 40}, Secrets: []string{"KEY"}, Fingerprints: "f",
	}}
	for _, step := range []struct {
		record Record
		want   string
	}{{Record{Runtime: "docker"}, one}, {record, two}} {
		if err := journal.Save("1", step.record); err != nil {
			t.Fatal(err)
		}
		if got := string(testkit.Must(os.ReadFile(filepath.Join(dir, identityFile)))); got != step.want {
			t.Errorf("the folder is marked %s, want %s", got, step.want)
		}
	}
	if got := string(testkit.Must(os.ReadFile(filepath.Join(journal.Peer("1").Dir, recordFile)))); got != text {
		t.Errorf("wrote %s", got)
	}
	if diff := cmp.Diff(map[string]Record{"1": record}, testkit.Must(journal.Load())); diff != "" {
		t.Error(diff)
	}
}

func TestAFolderOfFormatOneOpensAndIsUpgradedByItsFirstCoder(t *testing.T) {
	const text = `{"runtime":"process","coder":"claude","idleTimeoutNs":60000000000,"silence":{"mark":"m","lengthNs":1000000000},` +
		`"timedOut":true,"idle":true,"signalled":true,"end":{"result":{"coder":{"answer":"done","usage":{"costUsd":0.25}}}}}`
	dir := t.TempDir()
	write(t, filepath.Join(dir, identityFile), `{"version":1,"hostId":"h"}`)
	journal := open(t, dir).Journal(owner)
	record := Record{
		Runtime: "process", Coder: "claude", IdleTimeout: time.Minute, Silence: Silence{Mark: "m", Length: time.Second}, TimedOut: true, Idle: true, Signalled: true,
		End: &End{Result: host.Result{Coder: &coder.Report{Answer: "done", Usage: usage.Reported{CostUSD: new(0.25)}}}},
	}
	if err := journal.Save("1", record); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		filepath.Join(dir, identityFile): `{"version":2,"hostId":"h"}`, filepath.Join(journal.Peer("1").Dir, recordFile): text,
	} {
		if got := string(testkit.Must(os.ReadFile(path))); got != want {
			t.Errorf("%s has %s, want %s", path, got, want)
		}
	}
}

func TestADamagedRecordIsALostPeerAndSpoilsNoOther(t *testing.T) {
	journal := open(t, t.TempDir()).Journal(owner)
	write(t, filepath.Join(journal.Peer("1").Dir, recordFile), `{"runt`)
	write(t, filepath.Join(journal.Peer("2").Dir, recordFile), `{"runtime": "process"}`)
	write(t, filepath.Join(journal.Peer("3").Dir, "output.0"), "it has no record")
	write(t, filepath.Join(journal.Peer("4").Dir, recordFile), `{"startedAt": "2026-01-02T03:04:05Z"}`)
	records := testkit.Must(journal.Load())
	if !reflect.DeepEqual(records["3"], Record{Runtime: AnyRuntime}) {
		t.Errorf("the missing record: %+v", records["3"])
	}
	for _, id := range []string{"1", "4"} {
		if lost := records[id]; lost.Runtime != AnyRuntime || lost.End == nil || lost.End.Fault != client.FaultLost {
			t.Errorf("the damaged record %s: %+v", id, lost)
		}
	}
	if records["2"].Runtime != "process" {
		t.Errorf("the whole record: %+v", records["2"])
	}
}

func TestAnyIDStaysInItsOwnersPartOfTheFolder(t *testing.T) {
	const id = "../../x y"
	folder := open(t, t.TempDir())
	mine, theirs := folder.Journal(owner), folder.Journal(host.Owner{Installation: "..", Agent: "a/b"})
	if err := errors.Join(mine.Save(id, Record{Runtime: "docker"}), theirs.Save(id, Record{Runtime: "process"})); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{theirs.dir}, mine.Others()); diff != "" {
		t.Error(diff)
	}
	if err := theirs.Forget(id); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]Record{id: {Runtime: "docker"}}, testkit.Must(mine.Load())); diff != "" {
		t.Error(diff)
	}
	if left := testkit.Must(theirs.Load()); len(left) > 0 {
		t.Errorf("still there: %v", left)
	}
}

func FuzzAnyRecordLoadsAsOneThatCanBeActedOnAndSavedAgain(f *testing.F) {
	f.Add(`{"runtime":"docker","startedAt":"2026-01-02T03:04:05Z","end":{"exitCode":0,"checkout":{},"result":{"content":"e30="}},"checkout":{"tree":{}},"output":{}}`)
	f.Add(`{"runtime":"process","coder":"claude","end":{"result":{"coder":{"retryAt":"2026-01-02T03:04:05+01:00"}}},"work":{}}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, text string) {
		journal := (&Folder{dir: t.TempDir()}).Journal(owner)
		write(t, filepath.Join(journal.Peer("1").Dir, recordFile), text)
		record, found := testkit.Must(journal.Load())["1"]
		if !found || !record.StartedAt.IsZero() && record.Runtime == "" || record.Work != nil && record.End.Checkout == nil {
			t.Fatalf("it loaded %+v", record)
		}
		saved, err := json.Marshal(record)
		if err != nil {
			t.Skip() // Go reads a time whose zone is a day away from UTC, but does not write one.
		}
		write(t, filepath.Join(journal.Peer("1").Dir, recordFile), string(saved))
		if again := testkit.Must(json.Marshal(testkit.Must(journal.Load())["1"])); string(again) != string(saved) {
			t.Errorf("%s became %s", saved, again)
		}
	})
}

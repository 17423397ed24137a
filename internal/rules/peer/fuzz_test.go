package peer_test

import (
	"encoding/json"
	"path"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
)

func FuzzWhatCountsAfterAnyExitSurvivesTheTrimmingOfAResultFile(f *testing.F) {
	f.Add([]byte(`{"output": [1], "question": " a\u0000<b> ", "retryAt": "2030-01-02T04:00:00+01:00", "usage": {"costUsd": 0.5, "inputTokens": 7, "cachedInputTokens": 9}}`))
	f.Add([]byte("\uFEFF{\"question\": \"\xff\", \"usage\": {\"costUsd\": -1}, \"retryAt\": 5}"))
	f.Add([]byte("{\"question\": \"Why?\", \"output\": \"\x00\"}"))
	f.Fuzz(func(t *testing.T, file []byte) {
		got := peer.ReadAnyExitResult(file)
		if !utf8.ValidString(got.Question) || strings.Contains(got.Question, "\x00") {
			t.Fatalf("Postgres could not store the question %q", got.Question)
		}
		if got.Usage != nil && !cmp.Equal(*got.Usage, got.Usage.Cleaned()) {
			t.Fatalf("the ledger could not sum %+v", got.Usage)
		}
		if diff := cmp.Diff(got, peer.ReadAnyExitResult(peer.KeepAnyExitKeys(file))); diff != "" {
			t.Fatalf("(-whole +trimmed):\n%s", diff)
		}
	})
}

func FuzzAContainerThatIsAcceptedLeavesHeddlesFilesAndItsMountsAlone(f *testing.F) {
	f.Add("/etc/key", "/data", "/work", "512m", "1000:1000")
	f.Add("/data/../heddle/./bead.json", "//heddle/", "src", "64", "-1")
	f.Fuzz(func(t *testing.T, file, mount, workdir, memory, user string) {
		text, _ := json.Marshal(peer.Worker{
			Image: "x", Files: map[string]string{file: ""}, Mounts: []peer.Mount{{Source: "/s", Target: mount}}, Workdir: workdir, Memory: memory, ShmSize: memory, User: user,
		})
		var w peer.Worker
		if err := json.Unmarshal(text, &w); err != nil {
			t.Fatal(err)
		}
		if err := w.Check(false); err != nil {
			if problem.Code(err) == "" {
				t.Fatalf("the error is not one for users: %v", err)
			}
			return
		}
		folderOf := func(name string) string { return strings.TrimSuffix(path.Clean(name), "/") + "/" }
		overlap := func(a, b string) bool {
			return strings.HasPrefix(folderOf(a), folderOf(b)) || strings.HasPrefix(folderOf(b), folderOf(a))
		}
		if overlap(file, mount) || overlap(file, "/heddle/bead.json") || overlap(mount, "/heddle/output") || w.Needs().Memory < 0 {
			t.Fatalf("it was accepted: %s", text)
		}
	})
}

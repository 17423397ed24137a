package files_test

import (
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/files"
)

func TestAnyIdNamesOneFolder(t *testing.T) {
	for id, want := range map[string]string{"train.rate-0.1": "train.rate-0.1", "..": "%2E%2E", "../a/b": "..%2Fa%2Fb", "a\\b\n": "a%5Cb%0A"} {
		if got := files.FolderName(id); got != want || files.CheckPath(got) != nil || strings.Contains(got, "/") {
			t.Errorf("%q names the folder %q, want %q", id, got, want)
		}
	}
}

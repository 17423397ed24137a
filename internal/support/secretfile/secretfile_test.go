package secretfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/support/secretfile"
)

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAFileStandsInForItsVariableAndOthersAreLeftAlone(t *testing.T) {
	t.Setenv("KEY", "")
	t.Setenv("KEY_FILE", file(t, "open sesame\r\n"))
	t.Setenv("PLAIN", "as it was")
	if err := secretfile.Load("PLAIN_FILE", "KEY_FILE"); err != nil {
		t.Fatal(err)
	}
	if key, plain := os.Getenv("KEY"), os.Getenv("PLAIN"); key != "open sesame" || plain != "as it was" {
		t.Errorf("KEY is %q and PLAIN is %q", key, plain)
	}
}

func TestAFileThatCannotStandInIsRefusedByNameAndNotQuoted(t *testing.T) {
	for _, c := range []struct{ value, path, says string }{
		{"hunter2", file(t, "hunter2"), "both set"},
		{"", filepath.Join(t.TempDir(), "absent"), "no such file"},
		{"", file(t, "\n"), "is empty"},
		{"", file(t, "hunter2\x00"), "does not hold text"},
	} {
		t.Setenv("KEY", c.value)
		t.Setenv("KEY_FILE", c.path)
		err := secretfile.Load("KEY_FILE")
		if err == nil || !strings.Contains(err.Error(), "KEY_FILE") || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error that says %q", err, c.says)
		}
	}
}

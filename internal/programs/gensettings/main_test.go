package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestTheGeneratedFilesAreCurrent(t *testing.T) {
	t.Parallel()
	for name, want := range testkit.Must(generate()) {
		if diff := cmp.Diff(string(testkit.Must(os.ReadFile(filepath.Join(repository, name)))), string(want)); diff != "" {
			t.Errorf("%s is out of date; run go generate ./internal/programs/gensettings:\n%s", name, diff)
		}
	}
}

func TestEveryVariableIsDescribed(t *testing.T) {
	t.Parallel()
	for _, v := range slices.Concat(controller.Variables(), agentd.Variables()) {
		if !strings.HasSuffix(v.Description, ".") {
			t.Errorf("%s needs a desc tag, in whole sentences; it has %q", v.Name, v.Description)
		}
	}
}

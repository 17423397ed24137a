package pgtest

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
)

// keptIfShort has the names of the tests that get a database with -short.
var keptIfShort = map[string]bool{}

var testFunc = regexp.MustCompile(`(?m)^func (Test\w+)\(`)

// KeepIfShort names the files of the package whose tests get a database with -short. Any other test
// that asks for one is skipped then, so a new file or package does not slow that run down unnoticed.
// Call it from TestMain. With -short it panics if a file is missing.
func KeepIfShort(files ...string) {
	flag.Parse()
	if !testing.Short() {
		return
	}
	for _, file := range files {
		for _, match := range testFunc.FindAllSubmatch(testkit.Must(os.ReadFile(file)), -1) {
			keptIfShort[string(match[1])] = true
		}
	}
}

func skipUnlessKept(tb testing.TB) {
	tb.Helper()
	if test, _, _ := strings.Cut(tb.Name(), "/"); !keptIfShort[test] {
		testkit.SkipIfShort(tb, "it needs a database, and pgtest.KeepIfShort does not name its file")
	}
}

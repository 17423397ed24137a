// Package rig runs Heddle for end-to-end tests as its users run it: built
// programs, each a process of its own, on a real PostgreSQL. It reaches them
// only by their command lines, signals and HTTP.
//
//	func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }
//
// A Cluster is `heddle serve` replicas and agentd processes; a Home is the
// local stack of `heddle run` and `heddle up`. What a test starts is killed
// when it ends, and its output is logged if the test failed.
package rig

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	_ "github.com/heddle-run/heddle/internal/programs/cli" // so that a change to the programs voids cached test results
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

// scratch holds the folders that Dir gives.
var scratch string

// Main runs the tests, and removes what they left on disk. With -short it runs none.
func Main(m *testing.M) int {
	flag.Parse()
	if testing.Short() {
		fmt.Println("not with -short: these tests build and run the programs")
		return 0
	}
	scratch = testkit.Must(os.MkdirTemp("", "heddle-e2e-"))
	defer os.RemoveAll(scratch)
	testkit.Parallel(3) // more would only slow each other, while all their processes go on polling
	return pgtest.Main(m)
}

var build = sync.OnceValues(func() (string, error) {
	return testkit.Programs(runtime.GOOS, scratch)
})

// Program returns the path of heddle or agentd, which the first call builds.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	if scratch == "" {
		tb.Fatal("this package needs a TestMain that calls rig.Main")
	}
	dir, err := build()
	if err != nil {
		tb.Fatal(err)
	}
	return filepath.Join(dir, name)
}

// Dir returns a new, empty folder. Unlike t.TempDir, it may still be written
// to as the test ends, by a worker that outlives its agent.
func Dir(tb testing.TB) string {
	tb.Helper()
	dir := testkit.Must(os.MkdirTemp(scratch, ""))
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	return testkit.Must(filepath.EvalSymlinks(dir))
}

// Folder returns a new folder that holds the given files, by relative path.
func Folder(tb testing.TB, files map[string]string) string {
	tb.Helper()
	dir := Dir(tb)
	for name, text := range files {
		Write(tb, filepath.Join(dir, name), text)
	}
	return dir
}

// Write makes or replaces a file, which is executable, and the folders above it.
func Write(tb testing.TB, path, text string) {
	tb.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		tb.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		tb.Fatal(err)
	}
}

// FreeAddress returns a loopback address that nothing listens on. Its port is
// below those that the kernel hands out, so that it stays free while a replica restarts.
func FreeAddress() string {
	for {
		if l, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", 10000+rand.IntN(20000))); err == nil {
			l.Close()
			return l.Addr().String()
		}
	}
}

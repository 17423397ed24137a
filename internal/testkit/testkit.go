// Package testkit holds what tests of every package share: waiting for a
// condition, making a thing once, and doing without a program that the machine
// lacks. It knows nothing of Heddle.
package testkit

import (
	"flag"
	"os"
	"runtime"
	"strconv"
	"testing"
	"time"
)

// Timeout bounds a wait. It is far above what any condition needs, so that a
// slow machine fails no test.
const Timeout = 90 * time.Second

// Eventually calls check until it returns nil, and fails the test with its
// last error if it never does. The longer it has waited, the less often it looks.
func Eventually(tb testing.TB, check func() error) {
	tb.Helper()
	for began := time.Now(); ; {
		err := check()
		if err == nil {
			return
		}
		if time.Since(began) > Timeout {
			tb.Fatalf("still not so after %s: %v", Timeout, err)
		}
		time.Sleep(min(2*time.Millisecond+time.Since(began)/4, 400*time.Millisecond))
	}
}

// Parallel sets how many tests run at once, unless the machine has more cores, or
// an earlier call or the command line says otherwise. Call it from TestMain.
func Parallel(tests int) {
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == "test.parallel" })
	if !given {
		_ = flag.Set("test.parallel", strconv.Itoa(max(runtime.GOMAXPROCS(0), tests))) // it takes any number
	}
}

// Lacks skips a test that needs something this machine does not have. With
// HEDDLE_TEST_NO_SKIP set, as it is in CI, the test fails instead.
func Lacks(tb testing.TB, what string, cause error) {
	tb.Helper()
	if noSkip() {
		tb.Fatalf("this test needs %s: %v", what, cause)
	}
	tb.Skipf("this test needs %s: %v", what, cause)
}

// Lengthy leaves one of the few slowest tests to CI, and to any other run with HEDDLE_TEST_NO_SKIP set.
// The reason says what makes it slow.
func Lengthy(tb testing.TB, reason string) {
	tb.Helper()
	if !noSkip() {
		tb.Skip("only with HEDDLE_TEST_NO_SKIP=1: " + reason)
	}
}

func noSkip() bool { return os.Getenv("HEDDLE_TEST_NO_SKIP") != "" }

// SkipIfShort leaves a slow test out of `go test -short`. The reason says what makes it slow.
func SkipIfShort(tb testing.TB, reason string) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("not with -short: " + reason)
	}
}

// Must returns value, and panics on err, which fails the test with its stack.
// It is for a test's set-up, never for the call under test.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

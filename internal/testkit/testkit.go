// Package testkit holds what tests of every package share: waiting for a
// condition, making a thing once, and doing without a program that the machine
// lacks. It knows nothing of Heddle.
package testkit

import (
	"os"
	"testing"
	"time"
)

// Patience bounds a wait. It is far above what any condition needs, so that a
// slow machine fails no test.
const Patience = 90 * time.Second

// Eventually calls check until it returns nil, and fails the test with its
// last error if it never does.
func Eventually(tb testing.TB, check func() error) {
	tb.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			tb.Fatalf("still not so after %s: %v", Patience, err)
		}
		time.Sleep(pause)
	}
}

// Lacks skips a test that needs something this machine does not have. With
// HEDDLE_TEST_NO_SKIP set, as it is in CI, the test fails instead.
func Lacks(tb testing.TB, what string, cause error) {
	tb.Helper()
	if os.Getenv("HEDDLE_TEST_NO_SKIP") != "" {
		tb.Fatalf("this test needs %s: %v", what, cause)
	}
	tb.Skipf("this test needs %s: %v", what, cause)
}

// Must returns value, and panics on err, which fails the test with its stack.
// It is for a test's set-up, never for the call under test.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

package dispatch_test

import (
	"flag"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/dispatch"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still give another
	m.Run()
}

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func withDefaults(p dispatch.Policy) *dispatch.Policy {
	return new(dispatch.Settings{Dispatch: p}.WithDefaults().Dispatch)
}

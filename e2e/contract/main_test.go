package contract

import (
	"os"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

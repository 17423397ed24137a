package agentd_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/internal/programs/cli"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

// The secret that agents may offer.
const secretName, secretValue = "AGENTD_TEST_KEY", "hunter2-of-the-host"

// TestMain lets this binary stand in for agentd, as a process that a test can kill, and for bd.
func TestMain(m *testing.M) {
	agentd.RunShimIfAsked()
	switch filepath.Base(os.Args[0]) {
	case "agentd":
		os.Exit(agentd.Main(os.Args[1:], os.Stdout, os.Stderr))
	case "bd":
		cli.Main()
	}
	os.Setenv(secretName, secretValue)
	gittest.Setenv(append(gittest.LoginEnv(), "SSH_AUTH_SOCK=/nowhere/ssh-agent"))
	_ = flag.Set("rapid.seed", "1")
	os.Exit(pgtest.Main(m))
}

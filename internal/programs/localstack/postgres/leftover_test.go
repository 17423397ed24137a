package postgres

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
)

const ownerVariable = "HEDDLE_TEST_POSTGRES_OWNER"

// TestMain lets the test binary stand in for a program that owns a server.
func TestMain(m *testing.M) {
	dir := os.Getenv(ownerVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	s := testkit.Must(Start(context.Background(), Config{Dir: dir, Offline: true, Settings: map[string]string{"fsync": "off"}}))
	fmt.Println(s.URL("postgres"))
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// startOwner starts a server in another process, which prints its URL.
func startOwner(t *testing.T, cfg Config) (out io.Reader, kill func()) {
	t.Helper()
	cmd := exec.Command(testkit.Must(os.Executable()))
	cmd.Env = append(os.Environ(), ownerVariable+"="+cfg.Dir)
	cmd.Stderr = os.Stderr
	testkit.Must(cmd.StdinPipe())
	out = testkit.Must(cmd.StdoutPipe())
	must(t, cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(kill)
	return out, kill
}

func TestAKilledOwnerLeavesNothingToRepair(t *testing.T) {
	t.Parallel()
	cfg := newConfig(t)
	out, kill := startOwner(t, cfg)
	store(t, strings.TrimSpace(testkit.Must(bufio.NewReader(out).ReadString('\n'))))
	kill()
	if runtime.GOOS == "linux" {
		testkit.Eventually(t, func() error {
			if pid := folder(cfg.Dir).pidFile().pid; pid != 0 {
				return fmt.Errorf("postmaster %d outlives its owner", pid)
			}
			return nil
		})
	}
	wantStored(t, start(t, cfg).URL("postgres"))
}

func awaitInitdb(t *testing.T, cfg Config) {
	t.Helper()
	testkit.Eventually(t, func() error {
		if begun, _ := filepath.Glob(filepath.Join(cfg.Dir, stagePrefix+"*", "data", "global")); begun == nil {
			return errors.New("initdb has not begun")
		}
		return nil
	})
}

func TestAnInterruptedSetUpLeavesNothingToRepair(t *testing.T) {
	t.Parallel()
	cfg := newConfig(t)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := Start(ctx, cfg)
		ended <- err
	}()
	awaitInitdb(t, cfg)
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatalf("a canceled Start gave %v", err)
	}

	_, kill := startOwner(t, cfg)
	awaitInitdb(t, cfg)
	kill()

	store(t, start(t, cfg).URL("postgres"))
	if left, _ := filepath.Glob(filepath.Join(cfg.Dir, stagePrefix+"*")); left != nil {
		t.Errorf("%v is left", left)
	}
}

func TestAServerLeftRunningIsStoppedCleanly(t *testing.T) {
	t.Parallel()
	cfg := withData(t)
	left := start(t, cfg)
	store(t, left.URL("postgres"))
	// As after its owner's death, the server runs and nobody holds the lock.
	must(t, os.Remove(left.folder.path("lock")))

	next := start(t, cfg)
	<-left.Done()
	wantStored(t, next.URL("postgres"))
	if recovered(next) {
		t.Error("the stop was not clean")
	}
}

func TestAReusedPIDIsNeitherAnObstacleNorHarmed(t *testing.T) {
	t.Parallel()
	cfg := withData(t)
	first := start(t, cfg)
	store(t, first.URL("postgres"))
	must(t, syscall.Kill(first.folder.pidFile().pid, syscall.SIGKILL))
	<-first.Done()

	bystander := testkit.Must(spawn(first.account.command(t.Context(), "sleep", "600")))
	defer bystander.end(syscall.SIGKILL)
	path := first.folder.path("data", "postmaster.pid")
	_, rest, _ := strings.Cut(string(testkit.Must(os.ReadFile(path))), "\n")
	must(t, os.WriteFile(path, fmt.Appendf(nil, "%d\n%s", bystander.cmd.Process.Pid, rest), 0o600))

	wantStored(t, start(t, cfg).URL("postgres"))
	if bystander.hasExited() {
		t.Error("the process that has the old pid was ended")
	}
}

func TestAServerStartedByHandIsLeftAlone(t *testing.T) {
	t.Parallel()
	cfg := withData(t)
	s := start(t, cfg)
	must(t, s.Stop())

	data := testkit.Must(os.Open(s.folder.data()))
	defer data.Close()
	cmd := s.account.command(t.Context(), s.programs.postgres(), s.settings()...)
	cmd.Args = append(cmd.Args, "-D", s.account.passDir(cmd, data))
	byHand := testkit.Must(spawn(cmd))
	defer byHand.end(syscall.SIGQUIT)
	testkit.Eventually(t, func() error {
		if !s.folder.pidFile().ready {
			return errors.New("not ready")
		}
		return nil
	})

	_ = refusal(t, cfg, "Heddle did not start", strconv.Itoa(cmd.Process.Pid))
	store(t, s.URL("postgres"))
}

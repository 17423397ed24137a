package faults

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

// pgbouncer starts one in transaction mode, with far fewer connections to Postgres than the replicas open to it.
func pgbouncer(t *testing.T, database string) string {
	t.Helper()
	program, _ := exec.LookPath("pgbouncer")
	program, err := exec.LookPath(cmp.Or(program, "/usr/sbin/pgbouncer"))
	if err != nil {
		testkit.Lacks(t, "PgBouncer", err)
	}
	u, address, dir := testkit.Must(url.Parse(database)), rig.FreeAddress(), t.TempDir()
	_, port, _ := net.SplitHostPort(address)
	password, _ := u.User.Password()
	rig.Write(t, filepath.Join(dir, "pgbouncer.ini"), fmt.Sprintf(`[databases]
postgres = host=%s port=%s user=%s password=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 8
`, u.Hostname(), u.Port(), u.User.Username(), password, port))

	cmd := exec.Command(program, filepath.Join(dir, "pgbouncer.ini"))
	if os.Geteuid() == 0 { // it refuses to run as root
		cmd.Args = append(cmd.Args, "--user", "nobody")
	}
	var log strings.Builder
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // how it ends says nothing
		if t.Failed() {
			t.Logf("pgbouncer printed:\n%s", &log)
		}
	})
	testkit.Eventually(t, func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err
	})
	u.Host, u.RawQuery = address, "sslmode=disable"
	return u.String()
}

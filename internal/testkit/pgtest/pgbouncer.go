package pgtest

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

	"github.com/heddle-run/heddle/internal/testkit"
)

// PgBouncer starts one in transaction mode at a free loopback address, with far fewer
// connections to the database than a replica opens to it, and returns the URL that leads through it.
func PgBouncer(tb testing.TB, database, address string) string {
	tb.Helper()
	program, _ := exec.LookPath("pgbouncer")
	program, err := exec.LookPath(cmp.Or(program, "/usr/sbin/pgbouncer"))
	if err != nil {
		testkit.Lacks(tb, "PgBouncer", err)
	}
	u, settings := testkit.Must(url.Parse(database)), filepath.Join(tb.TempDir(), "pgbouncer.ini")
	_, port, _ := net.SplitHostPort(address)
	password, _ := u.User.Password()
	if err := os.WriteFile(settings, fmt.Appendf(nil, `[databases]
* = host=%s port=%s user=%s password=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 8
`, u.Hostname(), u.Port(), u.User.Username(), password, port), 0o644); err != nil {
		tb.Fatal(err)
	}

	cmd := exec.Command(program, settings)
	if os.Geteuid() == 0 { // it refuses to run as root
		cmd.Args = append(cmd.Args, "--user", "nobody")
	}
	var log strings.Builder
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // how it ends says nothing
		if tb.Failed() {
			tb.Logf("pgbouncer printed:\n%s", &log)
		}
	})
	testkit.Eventually(tb, func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err
	})
	u.Host, u.RawQuery = address, "sslmode=disable"
	return u.String()
}

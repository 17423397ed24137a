package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

// outage is one replica with a project p, whose database a test makes fail.
type outage struct {
	*rig.Cluster
	t *testing.T
}

func newOutage(t *testing.T, databaseURL string) outage {
	t.Helper()
	o := outage{rig.NewCluster(t, rig.Options{DatabaseURL: databaseURL}), t}
	o.want(http.MethodPut, "/api/v1/projects/p", `{}`, http.StatusCreated, "")
	return o
}

// call sends one request, and never repeats it.
func (o outage) call(method, path, body string) (status int, reply string) {
	req := testkit.Must(http.NewRequest(method, o.URL+path, strings.NewReader(body)))
	req.Header = http.Header{"Authorization": {"Bearer " + o.Token}, "Content-Type": {"application/json"}}
	resp := testkit.Must(http.DefaultClient.Do(req)) //nolint:bodyclose // closed on the next line
	defer resp.Body.Close()
	return resp.StatusCode, string(testkit.Must(io.ReadAll(resp.Body)))
}

func (o outage) check(method, path, body string, status int, text string) error {
	if got, reply := o.call(method, path, body); got != status || !strings.Contains(reply, text) {
		return fmt.Errorf("%s %s gave %d %.300s, want %d with %q", method, path, got, reply, status, text)
	}
	return nil
}

func (o outage) want(method, path, body string, status int, text string) {
	o.t.Helper()
	if err := o.check(method, path, body, status, text); err != nil {
		o.t.Error(err)
	}
}

func (o outage) wantWrite(status int, text string) {
	o.t.Helper()
	o.want(http.MethodPost, "/api/v1/projects/p/beads", `{"title": "one more"}`, status, text)
}

// readTogether has the replica open several connections, which stay in its pool.
func (o outage) readTogether() {
	var readers sync.WaitGroup
	for range 12 {
		readers.Go(func() { o.want(http.MethodGet, "/api/v1/projects/p/beads", "", http.StatusOK, "items") })
	}
	readers.Wait()
}

// wantUnready checks that /readyz and doctor give the cause, and that /readyz gives no more.
func (o outage) wantUnready(cause string) {
	o.t.Helper()
	o.Replicas[0].Until(func() error { return o.check(http.MethodGet, "/readyz", "", http.StatusServiceUnavailable, cause) })
	if _, reply := o.call(http.MethodGet, "/readyz", ""); strings.ContainsAny(reply, "=@/0123456789") {
		o.t.Errorf("/readyz, which needs no token, gives details: %s", reply)
	}
	o.wantDoctor("failed", cause)
}

func (o outage) wantDoctor(verdict, text string) {
	o.t.Helper()
	o.wantOfDoctor(o.Heddle("doctor", "--json"), verdict, text)
}

func (o outage) wantOfDoctor(doctor *rig.Process, verdict, text string) {
	o.t.Helper()
	doctor.Wait()
	if got := gjson.Get(doctor.Stdout(), `#(check=="database")`); got.Get("verdict").Str != verdict || !strings.Contains(got.Get("detail").Str, text) {
		o.t.Errorf("doctor says %s, want %s with %q", got, verdict, text)
	}
}

// wantRecovered checks that all is well at the first try, and that the log has the cause and the recovery once each.
func (o outage) wantRecovered(cause string) {
	o.t.Helper()
	o.want(http.MethodGet, "/readyz", "", http.StatusOK, "ok")
	o.wantDoctor("ok", "")
	for _, text := range []string{cause, "recovered"} {
		if n := strings.Count(o.Replicas[0].Output(), text); n != 1 {
			o.t.Errorf("the log has %q %d times, want once", text, n)
		}
	}
}

// administer runs statements in a session of their own, which may write whatever the default is.
func administer(t *testing.T, databaseURL string, statements ...string) {
	t.Helper()
	ctx := context.Background()
	conn := testkit.Must(pgx.Connect(ctx, databaseURL+"&default_transaction_read_only=off"))
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

// dataFolder finds the data of the test's pgtest.Server, which lies in another of the test's temporary folders.
func dataFolder(t *testing.T) string {
	t.Helper()
	return testkit.Must(filepath.Glob(filepath.Join(filepath.Dir(t.TempDir()), "*", "data")))[0]
}

const endSessions = `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
	WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`

func TestSessionsThatStayReadOnlyAreReportedAndThenDropped(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"directly", "through PgBouncer"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			database := controllertest.Migrated.URL(t)
			alter := "ALTER DATABASE " + testkit.Must(url.Parse(database)).Path[1:]
			route := database
			if way != "directly" {
				route = pgtest.PgBouncer(t, database, rig.FreeAddress())
			}
			o := newOutage(t, route)

			administer(t, database, alter+" SET default_transaction_read_only = on", endSessions)
			o.wantUnready("read-only")
			for range 3 {
				o.wantWrite(http.StatusServiceUnavailable, "read-only")
			}
			o.readTogether()

			administer(t, database, alter+" RESET default_transaction_read_only")
			var writers sync.WaitGroup
			for range 12 {
				writers.Go(func() { o.wantWrite(http.StatusCreated, "") })
			}
			writers.Wait()
			o.wantRecovered("is read-only")
		})
	}
}

func TestAReadOnlyServerIsReportedAndItsRecoveryNeedsNoRequest(t *testing.T) {
	t.Parallel()
	database := pgtest.Server(t).URL("postgres")
	o := newOutage(t, database)
	administer(t, database, "ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()")
	o.wantUnready("read-only")
	o.wantWrite(http.StatusServiceUnavailable, "read-only")
	rig.Start(t, "heddle", []string{"HEDDLE_URL=none", "HEDDLE_DATABASE_URL=" + database}, "doctor").Exits(1, "the database is read-only")

	administer(t, database, "ALTER SYSTEM RESET default_transaction_read_only", "SELECT pg_reload_conf()")
	o.Replicas[0].Await("recovered")
	o.wantWrite(http.StatusCreated, "")
	o.wantRecovered("is read-only")
}

func TestAStandbyIsReportedUntilItIsPromoted(t *testing.T) {
	t.Parallel()
	server := pgtest.Server(t)
	database := server.URL("postgres")
	o := newOutage(t, database)
	if err := os.WriteFile(filepath.Join(dataFolder(t), "standby.signal"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := server.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	o.wantUnready("read-only")
	o.wantWrite(http.StatusServiceUnavailable, "read-only")

	administer(t, database, "SELECT pg_promote()")
	o.wantWrite(http.StatusCreated, "")
	o.wantRecovered("is read-only")
}

func TestAServerThatIsDownIsLoggedOnceAndSoIsItsReturn(t *testing.T) {
	t.Parallel()
	server := pgtest.Server(t)
	o := newOutage(t, server.URL("postgres"))
	o.readTogether()
	server.Crash()
	for range 3 {
		o.wantWrite(http.StatusServiceUnavailable, "does not answer")
		o.want(http.MethodGet, "/readyz", "", http.StatusServiceUnavailable, "does not answer")
	}
	if err := server.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	o.wantWrite(http.StatusCreated, "")
	o.wantRecovered("does not answer")
}

// A hosted database's quota refuses writes like a full disk, and leaves temporary files alone.
func TestAQuotaThatOnlyWritesRevealFailsReadinessUntilOneSucceeds(t *testing.T) {
	t.Parallel()
	database := controllertest.Migrated.URL(t)
	o := newOutage(t, database)
	administer(t, database,
		`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE disk_full USING MESSAGE = 'the quota is spent'; END$$`,
		`CREATE TRIGGER quota BEFORE INSERT ON bead_details EXECUTE FUNCTION refuse()`)
	for range 3 {
		o.wantWrite(http.StatusServiceUnavailable, "disk is full")
		o.want(http.MethodGet, "/readyz", "", http.StatusServiceUnavailable, "disk is full")
	}
	// A refusal that only writes meet is forgotten after a quiet period, so they go on for as long as doctor takes.
	doctor := o.Heddle("doctor", "--json")
	testkit.Eventually(t, func() error {
		o.wantWrite(http.StatusServiceUnavailable, "disk is full")
		if !doctor.Ended() {
			return fmt.Errorf("%s is still running", doctor)
		}
		return nil
	})
	o.wantOfDoctor(doctor, "failed", "disk is full")

	administer(t, database, "DROP TRIGGER quota ON bead_details")
	o.wantWrite(http.StatusCreated, "")
	o.want(http.MethodGet, "/readyz", "", http.StatusOK, "ok")
	if n := strings.Count(o.Replicas[0].Output(), "the quota is spent"); n != 1 {
		t.Errorf("the log has the server's words %d times, want once", n)
	}
}

func TestAFrozenHolderOfALockIsEndedThoughTheLoginSetsAnotherRole(t *testing.T) {
	t.Parallel()
	server := pgtest.Server(t)
	administer(t, server.URL("postgres"),
		"CREATE ROLE owner", "CREATE ROLE app LOGIN PASSWORD 'secret' IN ROLE owner", "ALTER ROLE app SET role = owner", "CREATE DATABASE owned OWNER owner")
	u := testkit.Must(url.Parse(server.URL("owned")))
	u.User = url.UserPassword("app", "secret")
	o := newOutage(t, u.String())

	frozen := testkit.Must(pgx.Connect(t.Context(), u.String()))
	defer frozen.Close(t.Context())
	testkit.Must(frozen.Exec(t.Context(), "BEGIN; SET LOCAL application_name = 'heddle patience=100ms'; SELECT FROM projects FOR UPDATE"))
	o.wantWrite(http.StatusCreated, "")
	if frozen.Ping(t.Context()) == nil {
		t.Error("the frozen session is still there")
	}
}

package migrations_test

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
	"github.com/heddle-run/heddle/migrations"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn := testkit.Must(pgx.Connect(t.Context(), url))
	t.Cleanup(func() { conn.Close(t.Context()) })
	return conn
}

// run returns what a program prints.
func run(t *testing.T, input, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		testkit.Lacks(t, program, err)
	}
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", program, err, &complaints)
	}
	return string(output)
}

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	applied := make([][]string, 6)
	var starting sync.WaitGroup
	for i := range applied {
		starting.Go(func() {
			var err error
			applied[i], err = migrations.Up(t.Context(), url)
			if err != nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
	if want := testkit.Must(filepath.Glob("*.sql")); !slices.Equal(slices.Concat(applied...), want) {
		t.Errorf("want %v applied once, got %v", want, applied)
	}
}

func TestAReplicaStartsOnACurrentSchemaWhileAnotherHoldsTheMigrationLock(t *testing.T) {
	t.Parallel()
	url := controllertest.Migrated.URL(t)
	testkit.Must(db.New(testkit.Must(connect(t, url).Begin(t.Context()))).MigrationLock(t.Context()))
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Timeout)
	defer cancel()
	replica, err := controller.New(ctx, controller.Config{DatabaseURL: url, AdminToken: controllertest.AdminToken, AutoMigrate: true}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	cancel()
	if err := replica.Serve(ctx, testkit.Must(controller.Listen("127.0.0.1:0"))); err != nil {
		t.Error(err)
	}
}

func TestAnUpgradeWaitsForAnImportWithoutHoldingUpWrites(t *testing.T) {
	t.Parallel()
	url, ctx := pgtest.URL(t), t.Context()
	if err := load(t, url, "testdata/00001_schema.sql"); err != nil {
		t.Fatal(err)
	}
	importing, other := testkit.Must(connect(t, url).Begin(ctx)), connect(t, url)
	testkit.Must(importing.Exec(ctx, "UPDATE edges SET metadata = metadata"))
	upgrade, interrupt := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() {
		_, err := migrations.Up(upgrade, url)
		ended <- err
	}()
	testkit.Eventually(t, func() error {
		return other.QueryRow(ctx, "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").Scan()
	})
	testkit.Must(other.Exec(ctx, "SET lock_timeout = '10s'; UPDATE peers SET error = error; UPDATE beads SET notes = notes; DELETE FROM edges WHERE false"))

	interrupt()
	if err := <-ended; err == nil {
		t.Fatal("the upgrade did not wait")
	}
	testkit.Must(other.Exec(ctx, "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"))
	testkit.Must(importing.Exec(ctx, "COMMIT"))
	testkit.Must(migrations.Up(ctx, url))
	var broken int
	if err := other.QueryRow(ctx, "SELECT count(*) FROM pg_index WHERE NOT indisvalid").Scan(&broken); err != nil || broken > 0 {
		t.Errorf("the interrupted upgrade left %d indexes half built (%v)", broken, err)
	}
}

func TestTheGooseCommandTakesTheSchemaUpAndDown(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	goose := func(command string) { run(t, "", "goose", "-dir", ".", "postgres", url, command) }
	goose("up")
	c := controllertest.Start(t, controllertest.Options{DatabaseURL: url, Configure: func(cfg *controller.Config) { cfg.AutoMigrate = false }})
	populate(c)
	c.Replicas[0].Stop()

	goose("reset")
	rows, _ := connect(t, url).Query(t.Context(), `
		SELECT relname::text FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relname NOT LIKE 'goose%'
		UNION SELECT proname::text FROM pg_proc WHERE pronamespace = 'public'::regnamespace`)
	if left := testkit.Must(pgx.CollectRows(rows, pgx.RowTo[string])); len(left) > 0 {
		t.Errorf("going down leaves %v", left)
	}
	goose("up")
	c.Replicas[0].Start()
	c.Get("/projects").Has("items.#", 0)
}

func TestASchemaThatThisVersionCannotWorkWithIsRefusedByName(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	refused := func(autoMigrate bool, causes ...string) {
		t.Helper()
		_, err := controller.New(t.Context(), controller.Config{DatabaseURL: url, AdminToken: controllertest.AdminToken, AutoMigrate: autoMigrate}, slog.New(slog.DiscardHandler))
		if err == nil || slices.ContainsFunc(causes, func(cause string) bool { return !strings.Contains(err.Error(), cause) }) {
			t.Errorf("want an error with %q, got %v", causes, err)
		}
	}
	refused(false, "00001_schema.sql", "heddle migrate up")

	applied, conn := testkit.Must(migrations.Up(t.Context(), url)), connect(t, url)
	testkit.Must(conn.Exec(t.Context(), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)"))
	for _, autoMigrate := range []bool{true, false} {
		refused(autoMigrate, "version 9999", applied[len(applied)-1], "upgrade heddle")
	}

	testkit.Must(conn.Exec(t.Context(), "DELETE FROM goose_db_version WHERE version_id = 9999; DROP TABLE installation"))
	refused(true, "another program", "installation")
}

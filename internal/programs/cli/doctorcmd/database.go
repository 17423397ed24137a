package doctorcmd

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/migrations"
)

const fixDatabase = "Fix that in PostgreSQL, or correct the controller's HEDDLE_DATABASE_URL. The controller logs the error, and recovers by itself."

func checkDatabase(ctx context.Context, v *probe) finding {
	cfg, err := controller.ConfigFromEnv()
	if err != nil {
		return newFinding(failed, "%v", err).withFix("Correct that variable.")
	}
	if v.databaseDown() {
		return newFinding(failed, "%v", v.err).withFix(fixDatabase)
	}
	if causes := unreadyCauses(ctx, v); len(causes) > 0 {
		return newFinding(failed, "the controller cannot use its database just now: %s", strings.Join(causes, "; ")).withFix(fixDatabase)
	}
	switch {
	case cfg.DatabaseURL != "":
		return checkDirectly(ctx, cfg.DatabaseURL)
	case v.err == nil:
		return newFinding(passed, "the controller reads from it")
	default:
		return newFinding(skipped, "it is seen through the controller, or through HEDDLE_DATABASE_URL")
	}
}

// unreadyCauses asks every replica what is wrong with the database. A read cannot tell, since
// it succeeds on one that is read-only or full.
func unreadyCauses(ctx context.Context, v *probe) []string {
	if !v.answered() {
		return nil
	}
	replicas := strings.Split(v.controller.URL, ",")
	causes := make([]string, len(replicas))
	var requests sync.WaitGroup
	for i, replica := range replicas {
		requests.Go(func() { causes[i] = unreadyCause(ctx, strings.TrimRight(strings.TrimSpace(replica), "/")) })
	}
	requests.Wait()
	slices.Sort(causes)
	return slices.DeleteFunc(slices.Compact(causes), func(cause string) bool { return cause == "" })
}

// unreadyCause is "" unless the replica answers and blames its database. One that is down says nothing about that.
func unreadyCause(ctx context.Context, replica string) string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, replica+"/readyz", nil)
	if err != nil {
		return ""
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return ""
	}
	defer resp.Body.Close()
	if resp.Header.Get(controller.UnreadyHeader) != controller.UnreadyDatabase {
		return ""
	}
	cause, err := io.ReadAll(io.LimitReader(resp.Body, 1000))
	if err != nil {
		return "its reply broke off before the cause"
	}
	return strings.TrimSpace(string(cause))
}

func checkDirectly(ctx context.Context, url string) finding {
	var steps []migrations.Step
	err := checkWrites(ctx, url)
	if trouble, ok := errors.AsType[*db.Trouble](err); ok {
		return newFinding(failed, "HEDDLE_DATABASE_URL: %v", trouble).withFix("Fix that in PostgreSQL, or correct the variable.")
	}
	if err == nil {
		steps, err = migrations.Status(ctx, url)
	}
	if err != nil {
		return newFinding(failed, "HEDDLE_DATABASE_URL: %v", err).withFix("Start PostgreSQL 15 or newer there, create the database, or correct the variable.")
	}
	if i := slices.IndexFunc(steps, func(s migrations.Step) bool { return s.AppliedAt.IsZero() }); i >= 0 {
		return newFinding(warning, "it lacks migration %s", steps[i].Name).withFix("Run `heddle migrate up`, or start `heddle serve`, which migrates first.")
	}
	return newFinding(passed, "it answers, and its schema is up to date")
}

func checkWrites(ctx context.Context, url string) error {
	database, err := db.Open(ctx, url)
	if err != nil {
		return err
	}
	defer database.Close()
	return database.Check(ctx)
}

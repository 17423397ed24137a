package api

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestAReplicaHasAThousandStreamsForAllTokensTogether(t *testing.T) {
	limiter, admin := streamLimiter{byCaller: map[string]int{}}, &auth.Caller{ID: "admin", Role: auth.Admin}
	var releaseSlot func()
	for range 1000 {
		releaseSlot = testkit.Must(limiter.acquire(admin))
	}
	if _, err := limiter.acquire(&auth.Caller{ID: "another"}); problem.Code(err) != "too_many_streams" {
		t.Fatalf("got %v", err)
	}
	releaseSlot()
	if _, err := limiter.acquire(admin); err != nil {
		t.Fatal(err)
	}
}

func TestANinthExportWaitsForASlotAndIsThenToldToComeBack(t *testing.T) {
	s := &Server{}
	testkit.Must(s.Handler())
	export := s.operations[http.MethodGet+" "+Prefix+"/projects/{project}/export"]
	var releaseSlot func()
	for range 8 {
		releaseSlot = testkit.Must(s.acquireSlot(t.Context(), export))
	}
	brief, cancel := context.WithTimeout(t.Context(), slotTimeout/1000)
	defer cancel()
	if _, err := s.acquireSlot(brief, export); problem.Code(err) != "busy" {
		t.Fatalf("got %v", err)
	}
	go releaseSlot()
	if _, err := s.acquireSlot(t.Context(), export); err != nil {
		t.Fatal(err)
	}
}

func TestAPanicBecomesAnErrorWithItsStack(t *testing.T) {
	err := func() (err error) {
		defer recoverInto(&err)
		panic("a bug")
	}()
	if err == nil || problem.Code(err) != "" || !strings.Contains(err.Error(), "concurrency_test.go") {
		t.Fatalf("got %v", err)
	}
}

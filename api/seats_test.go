package api

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/auth"
	"github.com/heddle-run/heddle/internal/problem"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestAReplicaHasAThousandStreamsForAllTokensTogether(t *testing.T) {
	seats, admin := streamSeats{byCaller: map[string]int{}}, &auth.Caller{ID: "admin", Role: auth.Admin}
	var leave func()
	for range 1000 {
		leave = testkit.Must(seats.take(admin))
	}
	if _, err := seats.take(&auth.Caller{ID: "another"}); problem.Code(err) != "too_many_streams" {
		t.Fatalf("got %v", err)
	}
	leave()
	if _, err := seats.take(admin); err != nil {
		t.Fatal(err)
	}
}

func TestANinthExportWaitsForATurnAndIsThenToldToComeBack(t *testing.T) {
	s := &Server{}
	testkit.Must(s.Handler())
	export := s.operations[http.MethodGet+" "+Prefix+"/projects/{project}/export"]
	var leave func()
	for range 8 {
		leave = testkit.Must(s.takeTurn(t.Context(), export))
	}
	brief, cancel := context.WithTimeout(t.Context(), turnWait/1000)
	defer cancel()
	if _, err := s.takeTurn(brief, export); problem.Code(err) != "busy" {
		t.Fatalf("got %v", err)
	}
	go leave()
	if _, err := s.takeTurn(t.Context(), export); err != nil {
		t.Fatal(err)
	}
}

func TestAPanicBecomesAnErrorWithItsStack(t *testing.T) {
	err := func() (err error) {
		defer recoverInto(&err)
		panic("a bug")
	}()
	if err == nil || problem.Code(err) != "" || !strings.Contains(err.Error(), "seats_test.go") {
		t.Fatalf("got %v", err)
	}
}

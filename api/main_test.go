package api_test

import (
	"os"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) {
	pgtest.KeepIfShort("cards_test.go")
	os.Exit(pgtest.Main(m))
}

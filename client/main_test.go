package client_test

import (
	"flag"
	"testing"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() { // Each example starts a PostgreSQL, and an example cannot skip itself.
		_ = flag.Set("test.skip", "^Example")
	}
	m.Run()
}

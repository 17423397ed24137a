package db_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/heddle-run/heddle/db"
)

func FuzzACursorIsRefusedOrHoldsAKeyThatPostgresTakes(f *testing.F) {
	for _, key := range []string{`"p-1"`, `"\u0000"`, `"\u005cu0000"`} {
		f.Add(base64.RawURLEncoding.EncodeToString([]byte(key)))
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		var key, again string
		if (db.Paging{After: cursor}).Position(&key) != nil {
			return
		}
		if !utf8.ValidString(key) || strings.Contains(key, "\x00") {
			t.Fatalf("Postgres would refuse the key %q", key)
		}
		next := db.PageOf(db.Paging{Limit: 1}, []string{key, "later"}, func(key string) string { return key }).Next
		if err := (db.Paging{After: next}).Position(&again); err != nil || again != key {
			t.Fatalf("the key %q reads back as %q, with the error %v", key, again, err)
		}
	})
}

package redact_test

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/redact"
	"github.com/heddle-run/heddle/internal/testkit"
)

func newSearch(secrets ...string) *redact.Search {
	return testkit.Must(redact.NewMatcher(testkit.Must(redact.AddFingerprints(rand.Text(), secrets)))).NewSearch()
}

func TestASearchFindsASecretHoweverTheStreamIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab\x00]{3,12}`), 1, 3).Draw(t, "secrets")
		search := newSearch(secrets...)
		for range 3 {
			pieces := append([]string{"a", "b", "\x00", strings.Repeat("a", 200), secrets[0][1:], secrets[0][:len(secrets[0])-1]}, secrets...)
			text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5).Draw(t, "text"), "")
			for chunk := range slices.Chunk([]byte(text), rapid.IntRange(1, 300).Draw(t, "chunk")) {
				testkit.Must(search.Write(chunk))
			}
			want := slices.ContainsFunc(redact.Forms(secrets), func(form string) bool { return strings.Contains(text, form) })
			if got := search.End(); got != want {
				t.Fatalf("in %q: got %t", text, got)
			}
		}
	})
}

func BenchmarkSearch(b *testing.B) {
	search, text := newSearch(rand.Text(), rand.Text()), make([]byte, 256<<10)
	testkit.Must(rand.Read(text))
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		testkit.Must(search.Write(text))
	}
}

package redact_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/redact"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestMaskHidesEachFormOfASecret(t *testing.T) {
	for _, c := range []struct {
		name       string
		secrets    []string
		text, want string
	}{
		{"every occurrence", []string{"s3cret"}, "a s3cret, s3crets3cret", "a ***, ******"},
		{"the longer of two", []string{"abc", "abcdef"}, "abcdef abcde", "*** ***de"},
		{"without its final newline", []string{"s3cret\n"}, "key=s3cret;", "key=***;"},
		{"of several lines", []string{"one\ntwo"}, "one\ntwo\none\n", "***\none\n"},
		{"in a JSON string", []string{`a"b<c`}, `["a\"b<c", "a\"b\u003cc"]`, `["***", "***"]`},
		{"an empty one hides nothing", []string{"", " "}, "a b", "a b"},
		{"its start alone stays", []string{"s3cret"}, "s3c", "s3c"},
	} {
		if got := string(redact.NewMask(c.secrets)([]byte(c.text))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestNoSecretSurvivesHoweverTheStreamIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]{2,5}`), 1, 3).Draw(t, "secrets")
		chunks := rapid.SliceOf(rapid.StringMatching(`[abc]{0,6}`)).Draw(t, "chunks")
		var out bytes.Buffer
		masker := redact.NewMasker(&out, secrets)
		for _, chunk := range chunks {
			testkit.Must(io.WriteString(masker, chunk))
		}
		if err := masker.Flush(); err != nil {
			t.Fatal(err)
		}
		if whole := redact.NewMask(secrets)([]byte(strings.Join(chunks, ""))); !bytes.Equal(out.Bytes(), whole) {
			t.Fatalf("in pieces %q, at once %q", out.Bytes(), whole)
		}
		for _, secret := range secrets {
			if strings.Contains(out.String(), secret) {
				t.Fatalf("%q is still in %q", secret, out.String())
			}
		}
	})
}

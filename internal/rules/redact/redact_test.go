package redact_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/redact"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/testkit"
)

const token = "hp_7_c2lnbmF0dXJl"

func matcher(secrets ...string) *redact.Matcher {
	return testkit.Must(redact.NewMatcher(testkit.Must(redact.AddFingerprints(token, secrets))))
}

func TestASecretIsMaskedLineByLineByValueAndByFingerprint(t *testing.T) {
	const key = "-----BEGIN KEY-----\r\nMIIEv/QIBADAN\r\nZg==\r\n-----END KEY-----\r\n"
	const account = "{\n  \"auths\": {\n    \"token\": \"pé\\\"ss\",\n    \"on\": [\n      true\n    ]\n  }\n}\n"
	for name, c := range map[string]struct{ secret, text, want string }{
		"whole":              {key, "key=" + key, "key=***\r\n"},
		"indented":           {key, "  -----BEGIN KEY-----\n  MIIEv/QIBADAN\n  Zg==\n", "  ***\n  ***\n  ***\n"},
		"in JSON":            {key, `"MIIEv\/QIBADAN\nZg=="`, `"***\n***"`},
		"with escaped lines": {`first-line\nsecond-line`, "second-line\n", "***\n"},
		"in ASCII JSON":      {"pé𝄞ss", `"p\u00e9\ud834\udd1ess"`, `"***"`},
		"compacted":          {account, `{"auths":{"token":"pé\"ss","on":[true]}}`, "***"},
		"a line of JSON":     {account, "\t\"token\": \"pé\\\"ss\",\n", "\t***\n"},
		"trivial lines stay": {account, "{\n\n\"auths\": {\n true\n]\n}\n", "{\n\n\"auths\": {\n true\n]\n}\n"},
		"a short secret":     {"42", "a42", "a***"},
	} {
		for by, mask := range map[string]redact.Mask{"value": redact.NewMask([]string{c.secret}), "fingerprint": matcher(c.secret).Mask} {
			if got := string(mask([]byte(c.text))); got != c.want {
				t.Errorf("%s, by %s: got %q, want %q", name, by, got, c.want)
			}
		}
	}
}

func TestFingerprintsMaskExactlyWhatValuesDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab\n"]{1,14}`), 1, 4).Draw(t, "secrets")
		pieces := rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(secrets), rapid.StringMatching(`[abc\x00]{0,9}`))).Draw(t, "pieces")
		text := []byte(strings.Join(pieces, ""))
		if got, want := matcher(secrets...).Mask(text), redact.NewMask(secrets)(text); string(got) != string(want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestSecretsAreFoundByTheirFingerprints(t *testing.T) {
	sent, _ := redact.AddFingerprints("a-peers-token", []string{"first-secret", "second-secret", "absent-secret"})
	search, _ := redact.NewMatcher(sent)
	if found := search.Find([]byte("\x00second-secret, first-secret, second-secret")); !slices.Equal(found, []string{"second-secret", "first-secret"}) {
		t.Errorf("found %q", found)
	}
}

func TestATokenWithFingerprintsIsSafeToSendAndIsMaskedWithOrWithoutThem(t *testing.T) {
	sent := testkit.Must(redact.AddFingerprints(token, []string{"hunter2"}))
	if !regexp.MustCompile(`^[\w.-]+$`).MatchString(sent) || redact.BareToken(sent) != token {
		t.Errorf("the token is %q", sent)
	}
	for _, mask := range []redact.Mask{redact.NewMask([]string{sent}), matcher("hunter2").Mask} {
		if got := string(mask([]byte(sent + " " + token))); got != "*** ***" {
			t.Errorf("got %q", got)
		}
	}
	if other := testkit.Must(redact.AddFingerprints("hp_8_x", []string{"hunter2"})); strings.HasSuffix(sent, strings.TrimPrefix(other, "hp_8_x")) {
		t.Error("two peers have the same fingerprints")
	}
	if plain := testkit.Must(redact.AddFingerprints(token, []string{" "})); plain != token {
		t.Errorf("with nothing to mask, the token is %q", plain)
	}
	for _, damaged := range []string{sent[:len(sent)-4], sent + "!"} {
		if _, err := redact.NewMatcher(damaged); err == nil {
			t.Errorf("%q was accepted", damaged)
		}
	}
}

func TestFingerprintsAndTheSearchForThemAreBounded(t *testing.T) {
	var lines []string
	for i := range 4001 {
		lines = append(lines, fmt.Sprintf("%064d", i))
	}
	if sent, err := redact.AddFingerprints(token, lines[1:]); err != nil || len(sent) > 50<<10 {
		t.Errorf("at the limit: %d bytes, and the error %v", len(sent), err)
	}
	if _, err := redact.AddFingerprints(token, lines); err == nil {
		t.Error("past the limit there is no error")
	}
	m := matcher(strings.Repeat("a", 100_000) + "b")
	m.Mask([]byte(strings.Repeat("a", 1<<20)))
	if problem.Code(m.Err()) != "too_large" {
		t.Errorf("a search that would hash 100 GB ended with %v", m.Err())
	}
}

func TestARequestIsMaskedOnlyWhereThatKeepsItsMeaning(t *testing.T) {
	mask := matcher("4821", "hunter22", "title").Mask
	const same, refused = "same", "refused"
	for body, want := range map[string]string{
		`{"title": "a hunter\u00322", "labels": ["pin:4821"], "priority": 1}`:            `{"title": "a ***", "labels": ["pin:***"], "priority": 1}`,
		`{"id": "p-4821a", "parent": "hunter22-1", "dependencies": [{"id": "4821"}]}`:    same,
		`{"ifVersion": 4821, "removeLabels": ["4821"], "dueAt": "4821-01-01T00:00:00Z"}`: same,
		`{"metadata": "{\"4821\": [4821, \"hunter\\u00322\", 7]}"}`:                      `{"metadata": "{\"***\": [\"***\", \"***\", 7]}"}`,
		`{"setMetadata": {"parent": "hunter22", "dependencies": {"id": "hunter22"}}}`:    `{"setMetadata": {"parent": "***", "dependencies": {"id": "***"}}}`,
		`{"beads": [{"bead": {"metadata": {"hunter22": 1}}}]}`:                           refused,
		`{"id": "p-hunter22"}`:                 refused,
		`{"type": "4821"}`:                     refused,
		`{"estimatedMinutes": 4821}`:           refused,
		`{"dependsOn": ["external:hunter22"]}`: refused,
	} {
		masked, err := redact.Request([]byte(body), mask)
		got := string(masked)
		if problem.Code(err) == "invalid" && !strings.Contains(err.Error(), "hunter22") {
			got = refused
		} else if got == body {
			got = same
		}
		if got != want {
			t.Errorf("%s: got %s (%v), want %s", body, got, err, want)
		}
	}
}

func utf16(text string) string {
	return testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
}

var resultSecrets = []string{"4821", `hun"ter22`, "reason", `{"user":"ann"}`, "line-one\n}\nline-two"}

func TestAResultsTextIsMaskedAndAllElseIsLeftAsItIs(t *testing.T) {
	clean := ` {"output" : {"n": 1767020000123456789, "s": "\u00e9` + "\xff" + `"} } `
	for file, want := range map[string]string{
		clean: clean, "\uFEFF" + clean: "\uFEFF" + clean, utf16(`{"output": {}}`): utf16(`{"output": {}}`), "": "",

		`{"reason": "pin \u0034821", "output": 1.50}`:                              `{"reason": "pin ***", "output": 1.50}`,
		utf16(`{"reason": "line-two"}`):                                            `{"reason": "***"}`,
		"{\"reason\": \"\x00 4821\"}":                                              "{\"reason\": \"\uFFFD ***\"}",
		`{"followUps": [{"id": "p-4821", "title": "4821", "x": 14821}]}`:           `{"followUps": [{"id": "p-4821", "title": "***", "x": 14821}]}`,
		`{"gaps": [{"dependsOn": ["Use 4821", "p-4821"]}, {"title": "Use 4821"}]}`: `{"gaps": [{"dependsOn": ["Use ***", "p-4821"]}, {"title": "Use ***"}]}`,
		`{"output": "4821`: `{"output": "***`,
	} {
		if got, err := redact.Result([]byte(file), redact.NewMask(resultSecrets)); string(got) != want || err != nil {
			t.Errorf("%q: got %q (%v), want %q", file, got, err, want)
		}
	}
}

func TestAResultIsRefusedWhereMaskingWouldAlterIt(t *testing.T) {
	for _, file := range []string{
		`{"output": "9fe4821ab"}`, `{"Output": ["\u0034821"]}`, `{"output": {"a4821": 1}}`, `{"output": 148210}`, `{"output": 4.821e3}`,
		`{"output": "4821", "output": 1}`, `{"output": {"reason": 1}}`, `{"output": ["  line-two"]}`, "\uFEFF" + `{"output": "4821"}`,
		utf16(`{"output": "4821"}`), `{"output": "hun"ter22"}`, `{"output": {"user":"ann"}}`, `{"why": {"user":"ann"}}`,
		`{"line-one": 1}`, `{"followUps": [{"id": "p-line-one"}]}`, `{"followUps": [{"parent": "line-one"}]}`,
	} {
		got, err := redact.Result([]byte(file), redact.NewMask(resultSecrets))
		if err == nil || got != nil || !strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "4821") || strings.Contains(err.Error(), "line-") {
			t.Errorf("%q: got %q, and the error %v", file, got, err)
		}
	}
}

func TestMaskingNeverBreaksAResultOrAltersItsOutput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[1a",:\\{}\[\]n]{1,6}`)
		secret, reason, value := text.Draw(t, "secret"), text.Draw(t, "reason"), text.Draw(t, "value")
		out := testkit.Must(json.Marshal([]any{map[string]any{value: 11}, value}))
		file := testkit.Must(json.Marshal(map[string]any{"reason": reason + secret, "output": json.RawMessage(out)}))
		masked, err := redact.Result(file, redact.NewMask([]string{secret}))
		if err != nil {
			return
		}
		var got struct {
			Reason string
			Output json.RawMessage
		}
		if err := json.Unmarshal(masked, &got); err != nil || string(got.Output) != string(out) || strings.Contains(got.Reason+"|"+value, secret) {
			t.Fatalf("%s became %s (%v)", file, masked, err)
		}
	})
}

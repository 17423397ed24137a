package redact_test

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/redact"
	"github.com/heddle-run/heddle/internal/testkit"
)

func FuzzASecretIsFoundByValueAndByFingerprintHoweverTheStreamIsCut(f *testing.F) {
	f.Add("s3cret", "a s3c", "ret", uint8(2))
	f.Add("line-one\nline\"two", `line\"two`, "line-on", uint8(0))
	f.Add("aab", "aaa", "b\x00", uint8(200))
	f.Fuzz(func(t *testing.T, secret, before, after string, size uint8) {
		if len(secret) > 200 || strings.Contains(secret, "*") { // stars could complete such a secret
			t.Skip()
		}
		forms := redact.Forms([]string{secret})
		holds := func(text []byte) bool {
			return slices.ContainsFunc(forms, func(form string) bool { return bytes.Contains(text, []byte(form)) })
		}
		for _, text := range [][]byte{[]byte(before + after), []byte(before + secret + after)} {
			var masked bytes.Buffer
			masker, search := redact.NewMasker(&masked, []string{secret}), matcher(secret).NewSearch()
			for chunk := range slices.Chunk(text, 1+int(size)) {
				testkit.Must(io.MultiWriter(masker, search).Write(chunk))
			}
			if err := masker.Flush(); err != nil || holds(masked.Bytes()) || !bytes.Equal(masked.Bytes(), matcher(secret).Mask(text)) {
				t.Errorf("%q is %q by value, and %q by fingerprint (%v)", text, &masked, matcher(secret).Mask(text), err)
			}
			if found := search.End(); found != holds(text) {
				t.Errorf("a search of %q gives %t", text, found)
			}
		}
	})
}

func FuzzAResultOrARequestThatIsMaskedIsStillJSON(f *testing.F) {
	f.Add(`{"reason": "pin hunt\u0065r22", "output": [1.5e3], "followUps": [{"title": "hunter22", "metadata": "{\"hunter22\": 1}"}]}`)
	f.Add(`{"gaps": [{"dependsOn": ["hunter22"]}, {"title": "hunter22"}]}`)
	f.Add(utf16(`{"reason": "hunter22"}`))
	f.Add(`{"output": "hunter22`)
	mask := redact.NewMask([]string{"hunter22"})
	f.Fuzz(func(t *testing.T, file string) {
		isJSON := json.Valid([]byte(file))
		masked, err := redact.Result([]byte(file), mask)
		if err == nil && (bytes.Contains(masked, []byte("hunter22")) || isJSON && !json.Valid(masked)) {
			t.Errorf("the result became %q", masked)
		}
		if !isJSON {
			return
		}
		if masked, err := redact.Request([]byte(file), mask); err == nil && !json.Valid(masked) {
			t.Errorf("the request became %q", masked)
		}
	})
}

func FuzzAnyTokenIsRefusedOrMasksItself(f *testing.F) {
	f.Add(testkit.Must(redact.AddFingerprints(token, []string{"hunter22"})))
	f.Add(token + ".fp1._____w8AAAAAAAAAAA")
	f.Fuzz(func(t *testing.T, sent string) {
		m, err := redact.NewMatcher(sent)
		if err == nil && sent != "" && string(m.Mask([]byte(sent))) != redact.Stars {
			t.Errorf("it is masked as %q", m.Mask([]byte(sent)))
		}
	})
}

// Package redact owns what counts as a secret in a worker's text, and how one is
// kept out of JSON. agentd finds secrets by their values and the controller by
// their fingerprints, and both follow these rules. It does no I/O.
package redact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// Stars takes the place of a secret.
const Stars = "***"

// Forms returns each text that would reveal one of the secrets, longest first: the secret, each line of it that is not
// trivial, and the spellings of those in a JSON string.
func Forms(secrets []string) []string {
	var forms []string
	for _, secret := range secrets {
		for _, part := range parts(secret) {
			forms = append(forms, spellings(part)...)
		}
	}
	slices.Sort(forms)
	forms = slices.Compact(forms)
	slices.SortStableFunc(forms, func(a, b string) int { return len(b) - len(a) })
	return forms
}

// lineBreaks includes the escaped ones, with which a key is often put on one line.
var lineBreaks = strings.NewReplacer("\r", "\n", `\r`, "\n", `\n`, "\n")

func parts(secret string) []string {
	// A value read from a file often ends in a newline, which its user drops.
	secret = strings.TrimSpace(secret)
	if secret == "" {
		return nil
	}
	found := []string{secret}
	// A peer's token works without its fingerprints too.
	token, _, hasFingerprints := strings.Cut(secret, tokenSeparator)
	if hasFingerprints && token != "" {
		found = append(found, token)
	}
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(secret)) == nil {
		found = append(found, compact.String())
	}
	for line := range strings.Lines(lineBreaks.Replace(secret)) {
		line = strings.TrimSpace(line)
		if !trivial(line) {
			found = append(found, line)
		}
	}
	return found
}

// boilerplate matches a line with no value in it: a name that opens a block of JSON or YAML,
// one of their constants, or the frame of a public PEM block.
var boilerplate = lazyregexp.New(`^((- )?"?[A-Za-z_-]{1,20}"?: *[{\[]?|(true|false|null),?|-----(BEGIN|END) (CERTIFICATE|PUBLIC KEY)-----)$`)

// trivial reports whether a line of a secret says so little that ordinary output is likely to hold it too.
func trivial(line string) bool {
	const shortest = 4
	content := strings.Trim(line, " \t{}[](),;:'\"-#")
	return len(content) < shortest || boilerplate().MatchString(line)
}

// spellings returns the text as it is, and as common encoders write it in a JSON string.
func spellings(text string) []string {
	decoded := string([]rune(text)) // A JSON decoder turns each invalid byte into U+FFFD.
	escaped := escape(text, false)
	ascii := escapeNonASCII(escaped)
	return []string{text, decoded, escaped, escape(text, true), ascii, strings.ReplaceAll(ascii, "/", `\/`)}
}

// escape returns the text as a JSON string, without the quotes.
func escape(text string, html bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(html)
	_ = encoder.Encode(text) // A string always encodes.
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}

func escapeNonASCII(text string) string {
	var ascii []byte
	for _, r := range text {
		if r < utf8.RuneSelf {
			ascii = append(ascii, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return string(ascii)
}

package output

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
)

const stars = "***"

// Masker passes on what is written to it, with each secret replaced by stars.
// It holds back bytes that may be the start of one.
type Masker struct {
	out     io.Writer
	secrets [][]byte // longest first
	held    []byte
}

// NewMasker masks each secret as it is, and as it would be written in a JSON string.
func NewMasker(out io.Writer, secrets []string) *Masker {
	var forms []string
	for _, secret := range secrets {
		// A value read from a file often ends in a newline, which its user drops.
		if secret = strings.TrimSpace(secret); secret != "" {
			forms = append(forms, secret, inJSON(secret, true), inJSON(secret, false))
		}
	}
	slices.Sort(forms)
	m := &Masker{out: out}
	for _, form := range slices.Compact(forms) {
		m.secrets = append(m.secrets, []byte(form))
	}
	slices.SortStableFunc(m.secrets, func(a, b []byte) int { return len(b) - len(a) })
	return m
}

func inJSON(text string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}

// Mask returns a function that masks a whole text.
func Mask(secrets []string) func([]byte) []byte {
	m := NewMasker(nil, secrets)
	return func(text []byte) []byte {
		masked, _ := m.replace(text, true)
		return masked
	}
}

func (m *Masker) Write(p []byte) (int, error) {
	return len(p), m.pass(append(m.held, p...), false)
}

// Flush passes on what is held back. Call it only when the stream has ended.
func (m *Masker) Flush() error { return m.pass(m.held, true) }

// Holding reports whether any bytes are held back.
func (m *Masker) Holding() bool { return len(m.held) > 0 }

func (m *Masker) pass(text []byte, last bool) error {
	masked, undecided := m.replace(text, last)
	m.held = bytes.Clone(undecided)
	_, err := m.out.Write(masked)
	return err
}

func (m *Masker) replace(text []byte, last bool) (masked, undecided []byte) {
	var copied int
scan:
	for at := 0; at < len(text); at++ {
		for _, secret := range m.secrets {
			switch rest := text[at:]; {
			case rest[0] != secret[0]:
			case bytes.HasPrefix(rest, secret):
				masked = append(append(masked, text[copied:at]...), stars...)
				copied = at + len(secret)
				at = copied - 1
				continue scan
			case !last && bytes.HasPrefix(secret, rest):
				return append(masked, text[copied:at]...), rest
			}
		}
	}
	return append(masked, text[copied:]...), nil
}

package redact

import (
	"bytes"
	"fmt"
	"io"
	"strings"
)

// Mask replaces each secret in a text with Stars.
type Mask func([]byte) []byte

// Text masks a string.
func (m Mask) Text(text string) string { return string(m([]byte(text))) }

// List names the first few paths, for a message. It masks each first, since a secret that is cut or quoted is no longer found.
func (m Mask) List(paths []string) string {
	const most = 10
	var quoted []string
	for _, name := range paths[:min(most, len(paths))] {
		quoted = append(quoted, fmt.Sprintf("%.200q", m.Text(name)))
	}
	if len(paths) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(paths)-most))
	}
	return strings.Join(quoted, ", ")
}

// Masker passes on what is written to it, with each secret replaced by stars.
// It holds back bytes that may be the start of one.
type Masker struct {
	out   io.Writer
	forms [256][][]byte // by their first byte, longest first
	held  []byte
}

// NewMasker masks each of the secrets' forms.
func NewMasker(out io.Writer, secrets []string) *Masker {
	m := &Masker{out: out}
	for _, form := range Forms(secrets) {
		m.forms[form[0]] = append(m.forms[form[0]], []byte(form))
	}
	return m
}

// NewMask returns a Mask that finds the secrets by their values.
func NewMask(secrets []string) Mask {
	m := NewMasker(nil, secrets)
	return func(text []byte) []byte {
		masked, _ := m.replace(text, true)
		return masked
	}
}

func (m *Masker) Write(p []byte) (int, error) {
	return len(p), m.emit(append(m.held, p...), false)
}

// Flush passes on what is held back. Call it only when the stream has ended.
func (m *Masker) Flush() error { return m.emit(m.held, true) }

// Holding reports whether any bytes are held back.
func (m *Masker) Holding() bool { return len(m.held) > 0 }

func (m *Masker) emit(text []byte, last bool) error {
	masked, undecided := m.replace(text, last)
	m.held = bytes.Clone(undecided)
	_, err := m.out.Write(masked)
	return err
}

func (m *Masker) replace(text []byte, last bool) (masked, undecided []byte) {
	var copied int
scan:
	for at := 0; at < len(text); at++ {
		for _, secret := range m.forms[text[at]] {
			switch rest := text[at:]; {
			case bytes.HasPrefix(rest, secret):
				masked = append(append(masked, text[copied:at]...), Stars...)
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

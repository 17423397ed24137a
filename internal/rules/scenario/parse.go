package scenario

import (
	"cmp"
	"encoding/json"
	"io"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/yamldoc"
)

// The limits of a scenario.
const (
	MaxBytes      = 1 << 20 // applies to the text as written, and again with its aliases expanded
	MaxPhases     = 1000
	MaxPeers      = 1_000_000
	MaxNameLength = 200
)

// Text reads a scenario's text. It reads at most one byte past MaxBytes, so that Parse can refuse it.
func Text(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, MaxBytes+1)) }

// Parse reads a scenario in YAML or JSON, and refuses one that could not be
// run. The error lists every mistake, each with its line, and the file unless that is "".
func Parse(file string, text []byte) (*Scenario, error) {
	return ParseWith(file, text, func(*peer.Worker) error { return nil })
}

// ParseWith is Parse for a caller that knows where the file is, and completes each join's paths before they are checked.
// An error from complete is listed as a mistake in that peer.
func ParseWith(file string, text []byte, complete func(*peer.Worker) error) (*Scenario, error) {
	if len(text) > MaxBytes {
		return nil, tooLarge(file, "")
	}
	doc, err := yamldoc.Parse(file, text)
	if err != nil {
		return nil, err
	}
	var s Scenario
	mistakes := doc.Check(&s)
	for i, p := range s.Phases {
		if p.Peer != nil {
			mistakes.Add(complete(p.Peer), "phases", i, "peer")
		}
	}
	if stored, _ := json.Marshal(&s); len(stored) > MaxBytes { // it was decoded, so it encodes
		return nil, tooLarge(file, ", once its aliases are written out")
	}
	checker{&s, mistakes}.check()
	if err := mistakes.Err(); err != nil {
		return nil, err
	}
	return &s, nil
}

func tooLarge(file, how string) error {
	return problem.New(problem.TooLarge, "too_large", "%s is larger than the limit of %d MiB%s", cmp.Or(file, "the scenario"), MaxBytes>>20, how)
}

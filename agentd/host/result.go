package host

import (
	"io"
	"io/fs"

	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/redact"
)

const (
	// MaxResult is the size of the largest result file.
	MaxResult = 1 << 20
	// maxRefused is the size of the largest file whose peer.AnyExitResult is still read.
	maxRefused = 16 << 20
)

// Result is what a worker left at its end, masked.
type Result struct {
	// Content is its result file, and Refusal is why that was refused. Both are empty if it wrote none.
	// Of a refused file, Content has only the keys that count after any exit.
	Content []byte `json:"content,omitempty"`
	Refusal string `json:"refusal,omitempty"`
	// Coder is nil unless the worker is a coder.
	Coder *coder.Report `json:"coder,omitempty"`
	// NoFiles means that its output folder is known to hold nothing, so that it need not be taken out.
	NoFiles bool `json:"-"`
}

// ReadResult reads and validates a result file, which is untrusted because a worker wrote it. An invalid file gives a
// Refusal, and only a failure to read is an error.
func ReadResult(mode fs.FileMode, content io.Reader, mask redact.Mask) (Result, error) {
	if !mode.IsRegular() {
		return Result{Refusal: "it is not a regular file"}, nil
	}
	text, err := io.ReadAll(io.LimitReader(content, maxRefused))
	if err != nil {
		return Result{}, err
	}
	if len(text) == 0 { // The controller could not tell it from no file.
		return Result{Refusal: "it is empty, and must hold a JSON object if it exists"}, nil
	}
	result := Result{Refusal: "it is larger than 1 MiB"}
	if len(text) <= MaxResult {
		result = maskResult(text, mask)
	}
	if result.Refusal == "" {
		return result, nil
	}
	if kept := peer.KeepAnyExitKeys(text); kept != nil {
		result.Content = maskResult(kept, mask).Content
	}
	return result, nil
}

func maskResult(text []byte, mask redact.Mask) Result {
	masked, err := redact.Result(text, mask)
	switch {
	case err != nil:
		return Result{Refusal: err.Error()}
	case len(masked) > MaxResult:
		return Result{Refusal: "it is larger than 1 MiB once its secrets are masked"}
	}
	return Result{Content: masked}
}

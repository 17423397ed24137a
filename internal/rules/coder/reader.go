package coder

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/usage"
)

// MaxLineBytes is the longest line that a Reader need be given whole. It is far more than any event that bears on a report.
const MaxLineBytes = 8 << 20

const (
	maxMessageBytes = 2 << 10
	exitTryLater    = 75
)

// Reader turns a coder's output into a readable log, and at its end into a Report.
// It can be stored as JSON between any two lines; its fields are exported for that alone.
type Reader struct {
	Coder  Name           `json:"coder"`
	Answer string         `json:"answer,omitempty"`
	Usage  usage.Reported `json:"usage,omitzero"`
	// Ended is true once the tool's final event was read, and Failed if that told of a failure.
	Ended  bool `json:"ended,omitempty"`
	Failed bool `json:"failed,omitempty"`
	// Cause and Message describe the latest error, unless the coder has made progress since. With no Cause, the message's text decides.
	Cause   Failure   `json:"cause,omitempty"`
	Message string    `json:"message,omitempty"`
	ResetAt time.Time `json:"resetAt,omitzero"`
	// OtherOutput is the end of what was printed outside of events since the coder last made progress.
	OtherOutput string `json:"stray,omitempty"`
	// InMessage is true while a message arrives in pieces, and Unlogged is its last, unfinished line, which is not yet in Answer.
	InMessage bool   `json:"speaking,omitempty"`
	Unlogged  string `json:"unlogged,omitempty"`
	// Counted has the ids of the latest responses whose tokens are in Usage.
	Counted []string `json:"counted,omitempty"`

	// Mask hides secrets in each text, before that is cut or kept. It is optional, and must be set again on a stored reader.
	Mask func([]byte) []byte `json:"-"`

	log []string
}

// NewReader returns a reader for a coder, which must be one of Names.
func NewReader(name Name) *Reader { return &Reader{Coder: name} }

// Line reads a line of standard output, or of both streams if they cannot be told apart.
// It returns the lines for the log, which have no line ends.
func (r *Reader) Line(line []byte) []string {
	line = bytes.TrimRight(line, "\r\n")
	tool := r.Coder.Tool()
	if tool.read == nil {
		text := r.mask(string(line))
		r.Answer = tail(r.Answer+text+"\n", MaxAnswerBytes)
		return []string{text}
	}
	event := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	switch {
	case bytes.HasPrefix(event, []byte("{")) && json.Valid(event):
		tool.read(r, event)
	case bytes.HasPrefix(event, []byte(`{"type":`)):
		r.logNote("an event was cut short, after %d bytes", len(event))
	default:
		return r.Stderr(line)
	}
	return r.takeLog()
}

// Stderr reads a line of standard error, and returns the lines for the log.
func (r *Reader) Stderr(line []byte) []string {
	text := r.mask(strings.TrimRight(string(line), "\r\n"))
	r.OtherOutput = tail(r.OtherOutput+text+"\n", maxMessageBytes)
	return []string{text}
}

// Flush returns the log lines that were held back for the rest of a message. It is for the end of the output.
func (r *Reader) Flush() []string {
	r.endMessage()
	return r.takeLog()
}

// End returns what the output so far said. Tools print the time of a reset in their own zone, which now must be in.
func (r *Reader) End(exitCode int, now time.Time) Report {
	tool := r.Coder.Tool()
	report := Report{Answer: tail(strings.TrimSpace(r.Answer+r.mask(r.Unlogged)), MaxAnswerBytes), Usage: r.Usage}
	succeeded := r.Ended && !r.Failed
	if tool.read == nil || succeeded && (exitCode == 0 || exitCode == exitTryLater) {
		return report
	}
	if succeeded {
		report.Failure = Error
		report.Message = strings.TrimSuffix(tool.Program+" reported success, and then did not exit 0: "+strings.TrimSpace(r.OtherOutput), ": ")
		return report
	}
	message := cmp.Or(r.Message, strings.TrimSpace(r.OtherOutput))
	report.Failure = cmp.Or(r.Cause, tool.classify(message))
	if report.Failure == Error && !r.Ended {
		if exitCode == exitTryLater {
			// A wrapper in the worker's command asks to be tried later, as any worker may.
			report.Failure = ""
			return report
		}
		message = strings.TrimSuffix(tool.Program+" ended without a result: "+message, ": ")
	}
	report.Message = head(cmp.Or(unwrapAPIError(message), tool.Program+" failed, and gave no reason"), maxMessageBytes)
	if report.Failure == RateLimit {
		report.RetryAt = cmp.Or(r.ResetAt, resetIn(message, now)).UTC()
		if report.RetryAt.IsZero() && tool.resetAt != nil {
			report.RetryAt = tool.resetAt(message, now).UTC()
		}
	}
	return report
}

func (r *Reader) mask(text string) string {
	if r.Mask == nil {
		return text
	}
	return string(r.Mask([]byte(text)))
}

func (t *Tool) classify(message string) Failure {
	switch {
	case t.login().MatchString(message):
		return Login
	case t.rateLimit().MatchString(message):
		return RateLimit
	case t.outage().MatchString(message):
		return Outage
	}
	return Error
}

// recordProgress forgets earlier errors, so that none is taken for the cause of the end of a coder that recovered.
func (r *Reader) recordProgress() {
	r.Ended, r.Failed, r.Cause, r.Message, r.OtherOutput = false, false, "", "", ""
}

// recordError keeps an error from which the coder may yet recover.
func (r *Reader) recordError(cause Failure, message string) {
	r.Cause, r.Message = cause, head(strings.TrimSpace(r.mask(message)), maxMessageBytes)
}

func (r *Reader) succeed() {
	r.recordProgress()
	r.Ended = true
	r.logNote("done%s", describeUsage(r.Usage))
}

// fail ends the run with the latest error.
func (r *Reader) fail() {
	r.Ended, r.Failed = true, true
	r.logNote("failed%s: %s", describeUsage(r.Usage), cmp.Or(unwrapAPIError(r.Message), "no reason was given"))
}

// decode fills in as much of an event as fits. A field whose type has changed is left out, like one that is unknown.
func decode(event []byte, into any) { _ = json.Unmarshal(event, into) }

// unwrapAPIError replaces an API's reply that an error quotes as JSON by the message in it.
func unwrapAPIError(message string) string {
	start, end := strings.IndexByte(message, '{'), strings.LastIndexByte(message, '}')+1
	var reply struct{ Error struct{ Message string } }
	if start < 0 || end < start || json.Unmarshal([]byte(message[start:end]), &reply) != nil || reply.Error.Message == "" {
		return message
	}
	return message[:start] + unwrapAPIError(reply.Error.Message) + message[end:]
}

func describeUsage(used usage.Reported) string {
	var text string
	if used.CostUSD != nil {
		text = fmt.Sprintf(", $%.4f", *used.CostUSD)
	}
	if len(used.Models) > 0 {
		var input, output int64
		for _, model := range used.Models {
			input += model.Input
			output += model.Output
		}
		text += fmt.Sprintf(", %d tokens in and %d out", input, output)
	}
	return text
}

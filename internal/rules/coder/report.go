package coder

import (
	"time"

	"github.com/heddle-run/heddle/internal/rules/usage"
)

// MaxAnswerBytes bounds the answer in a report.
const MaxAnswerBytes = 256 << 10

// Failure is the kind of failure that a tool reported, or "" for none.
type Failure string

// The failures.
const (
	Error     Failure = "error"      // the bead's attempt failed
	RateLimit Failure = "rate-limit" // the tool's account may go on later
	Outage    Failure = "outage"     // the attempt failed, since the tool could not use its provider
	Login     Failure = "login"      // the host's key or login was refused
	Cap       Failure = "cap"        // the tool stopped at the cost that it was allowed
)

// Report is what an ended coder's output said. It is stored and sent in this form.
type Report struct {
	Answer  string         `json:"answer,omitempty"`
	Failure Failure        `json:"failure,omitempty"`
	Message string         `json:"message,omitempty"` // the failure, in the tool's words
	RetryAt time.Time      `json:"retryAt,omitzero"`  // when a rate limit resets, if that is known
	Usage   usage.Reported `json:"usage,omitzero"`
}

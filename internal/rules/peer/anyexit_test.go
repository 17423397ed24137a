package peer_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/usage"
)

func TestAMistakeInAResultFileLosesNoOtherValue(t *testing.T) {
	cost, at := &usage.Reported{CostUSD: new(0.5)}, time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC)
	for file, want := range map[string]peer.AnyExitResult{
		``: {},
		`{"question": " Which port?\n", "retryAt": "soon"}`: {Question: "Which port?", BadRetryAt: true},
		`{"question": 7, "usage": {"costUsd": 0.5}}`:        {Usage: cost},
		`not JSON`:                         {},
		`{"usage": null, "retryAt": null}`: {},
		`{"usage": "dear", "retryAt": "2030-01-02T04:00:00+01:00"}`:      {Usage: &usage.Reported{}, RetryAt: at},
		`{"usage": {"costUsd": 0.5, "inputTokens": "x"}, "retryAt": 5}`:  {Usage: cost, BadRetryAt: true},
		"\uFEFF{\"followUps\": 7,\r\n\"usage\": {\"costUsd\": 0.5}}\r\n": {Usage: cost},
		`{"usage": {"costUsd": -1, "outputTokens": 7}}`:                  {Usage: &usage.Reported{Models: []usage.Tokens{{Output: 7}}}},
	} {
		if diff := cmp.Diff(want, peer.ReadAnyExitResult([]byte(file))); diff != "" {
			t.Errorf("%q (-want +got):\n%s", file, diff)
		}
	}
}

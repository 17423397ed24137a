package peer_test

import (
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/peer"
)

func TestAResultWithAFloatThatJSONLacksIsToldWhatToWrite(t *testing.T) {
	for value, wantHint := range map[string]bool{"NaN": true, "nan": true, "Infinity": true, "-Infinity": true, "inf": true, "None": false, "nul": false, "": false} {
		err := peer.DecodeResult([]byte(`{"output": {"loss": `+value+`}}`), new(any))
		if err == nil || strings.Contains(err.Error(), "write null") != wantHint {
			t.Errorf("%q gives %v", value, err)
		}
	}
}

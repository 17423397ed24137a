package coder_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/testkit"
)

func FuzzAnyOutputGivesAReportThatCanBeSentAndThatOutlastsRestarts(f *testing.F) {
	f.Add(claudeRun+`{"type":"result","subtype":"error_max_turns","total_cost_usd":0.25,"modelUsage":{"big":{"inputTokens":3}}}`, 1)
	f.Add(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1800000000}}`, 1)
	f.Add(`{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}`+"\n"+`{"type":"turn.completed","usage":{"input_tokens":1}}`, 0)
	f.Add(`{"type":"turn.failed","error":{"message":"status 429 {\"error\":{\"message\":\"try again in 1m30s\"}}"}}`, 1)
	f.Add("You've hit your usage limit. Try again at Dec 31st, 9999 11:59 PM.", 1)
	f.Add(`{"type":"message","role":"assistant","delta":true,"content":"a\nb"}`+"\n"+`{"type":"result","status":"success","stats":{"input_tokens":2}}`, 0)
	f.Fuzz(func(t *testing.T, output string, exitCode int) {
		for _, name := range coder.Names() {
			reader := coder.NewReader(name)
			reader.Mask = mask
			for line := range strings.Lines(output) {
				reader.Line([]byte(line))
			}
			report := reader.End(exitCode, now)
			sent, err := json.Marshal(report)
			if err != nil || len(report.Answer) > coder.MaxAnswerBytes || len(report.Message) > 4<<10 || !utf8.ValidString(report.Answer+report.Message) {
				t.Fatalf("%s reports %+v (%v)", name, report, err)
			}
			if restarted, _ := read(name, exitCode, output); !bytes.Equal(testkit.Must(json.Marshal(restarted)), sent) {
				t.Errorf("%s reports %s, and after restarts %+v", name, sent, restarted)
			}
		}
	})
}

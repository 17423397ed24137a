package coder_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/testkit"
)

var now = time.Date(2027, 3, 1, 10, 0, 0, 0, time.FixedZone("", 2*60*60))

func mask(text []byte) []byte { return bytes.ReplaceAll(text, []byte("hunter2"), []byte("***")) }

// read stores and restores the reader after each line, as an agent that keeps restarting would. It masks "hunter2".
func read(name coder.Name, exitCode int, output string) (coder.Report, string) {
	reader, log := coder.NewReader(name), []string{}
	for line := range strings.Lines(output) {
		reader.Mask = mask
		log = append(log, reader.Line([]byte(line))...)
		stored := testkit.Must(json.Marshal(reader))
		reader = &coder.Reader{Mask: mask}
		if err := json.Unmarshal(stored, reader); err != nil {
			panic(err)
		}
	}
	report := reader.End(exitCode, now)
	return report, strings.Join(append(log, reader.Flush()...), "\n")
}

const claudeRun = `{"type":"system","subtype":"init","model":"big"}
{"type":"rate_limit_event","rate_limit_info":{"status":"allowed","resetsAt":1800000000,"overageStatus":"rejected"}}
{"type":"system","subtype":"thinking_tokens","estimated_tokens":9}
{"type":"assistant","message":{"id":"m1","model":"big","content":[{"type":"text","text":"Testing."}],"usage":{"input_tokens":3,"cache_read_input_tokens":20,"cache_creation_input_tokens":100,"output_tokens":1}},"parent_tool_use_id":null}
{"type":"assistant","message":{"id":"m1","model":"big","content":[{"type":"tool_use","name":"Bash","input":{"command":"make test"}}],"usage":{"input_tokens":3,"cache_read_input_tokens":20,"cache_creation_input_tokens":100,"output_tokens":1}}}
{"type":"user","message":{"content":[{"type":"tool_result","content":"API Error: 429","is_error":true}]}}
a warning of the runtime's
{"type":"assistant","message":{"id":"m2","model":"small","content":[{"type":"text","text":"Found it."}],"usage":{"input_tokens":5,"output_tokens":2}},"parent_tool_use_id":"t1"}
{"type":"assistant","message":{"id":"m3","model":"big","content":[{"type":"text","text":"Invalid API key now gives API Error: 401."}]}}
`

func TestASuccessHasItsAnswerItsUsageAndAReadableLog(t *testing.T) {
	for name, run := range map[coder.Name]struct {
		output, log string
		want        coder.Report
	}{
		"claude": {
			output: claudeRun + `{"type":"result","subtype":"success","is_error":false,"result":"Invalid API key now gives API Error: 401.","total_cost_usd":0.25,"usage":{"input_tokens":1},` +
				`"modelUsage":{"small":{"inputTokens":5,"outputTokens":6},"big":{"inputTokens":3,"cacheReadInputTokens":20,"cacheCreationInputTokens":100,"outputTokens":40}}}`,
			log: "[claude] started with big\nTesting.\n$ make test\n  failed: API Error: 429\na warning of the runtime's\n  Found it.\n" +
				"Invalid API key now gives API Error: 401.\n[claude] done, $0.2500, 128 tokens in and 46 out",
			want: coder.Report{Answer: "Invalid API key now gives API Error: 401.", Usage: usage.Reported{
				CostUSD: new(0.25), Models: []usage.Tokens{{Model: "big", Input: 123, CachedInput: 20, Output: 40}, {Model: "small", Input: 5, Output: 6}},
			}},
		},
		"codex": {
			output: `{"type":"thread.started"}
{"type":"item.completed","item":{"type":"agent_message","text":"Testing."}}
{"type":"item.started","item":{"type":"command_execution","command":"make test","exit_code":null}}
{"type":"item.completed","item":{"type":"command_execution","command":"make test","aggregated_output":"no\n","exit_code":2,"status":"failed"}}
{"type":"item.completed","item":{"type":"file_change","changes":[{"path":"a.go","kind":"update"}],"status":"completed"}}
{"type":"item.completed","item":{"type":"hologram"}}
{"type":"item.completed","item":{"type":"agent_message","text":"It sends 429 Too Many Requests."}}
{"type":"error","message":"Reconnecting... 1/5"}
{"type":"turn.completed","usage":{"input_tokens":90,"cached_input_tokens":60,"output_tokens":7}}`,
			log: "[codex] started\nTesting.\n$ make test\n  no\n  failed: exit 2\n> update a.go\nIt sends 429 Too Many Requests.\n" +
				"[codex] Reconnecting... 1/5\n[codex] done, 90 tokens in and 7 out",
			want: coder.Report{Answer: "It sends 429 Too Many Requests.", Usage: usage.Reported{Models: []usage.Tokens{{Input: 90, CachedInput: 60, Output: 7}}}},
		},
		"gemini": {
			output: `{"type":"init","model":"pro"}
{"type":"message","role":"user","content":"The task"}
{"type":"message","role":"assistant","content":"Reading.","delta":true}
{"type":"tool_use","tool_name":"read_file","parameters":{"file_path":"a.go"}}
{"type":"tool_result","status":"error","error":{"message":"absent"}}
{"type":"message","role":"assistant","content":"Quota exc","delta":true}
{"type":"message","role":"assistant","content":"eeded is\nhandled.","delta":true}
{"type":"result","status":"success","stats":{"input_tokens":90,"models":{"pro":{"total_tokens":100,"input_tokens":90,"cached":60,"input":30,"output_tokens":7}}}}`,
			log:  "[gemini] started with pro\nReading.\n> read_file a.go\n  failed: absent\nQuota exceeded is\nhandled.\n[gemini] done, 90 tokens in and 7 out",
			want: coder.Report{Answer: "Quota exceeded is\nhandled.", Usage: usage.Reported{Models: []usage.Tokens{{Model: "pro", Input: 90, CachedInput: 60, Output: 7, Thinking: 3}}}},
		},
		"plain": {output: "Rate limit reached\n{\"approve\": true}\n", log: "Rate limit reached\n{\"approve\": true}", want: coder.Report{Answer: "Rate limit reached\n{\"approve\": true}"}},
	} {
		for _, output := range []string{run.output, strings.ReplaceAll(run.output, "\n", "\r\n")} {
			if report, log := read(name, 0, output); !reflect.DeepEqual(report, run.want) || log != run.log {
				t.Errorf("%s reports %s, with the log:\n%s", name, testkit.Must(json.Marshal(report)), log)
			}
		}
	}
}

func TestAFailureIsToldFromARateLimitAndFromABadLogin(t *testing.T) {
	const rejected = `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1803891600}}` + "\n"
	claude := func(fields string) string {
		return `{"type":"result","subtype":"success","is_error":true,` + fields + `}`
	}
	codex := func(message string) string {
		return fmt.Sprintf(`{"type":"turn.failed","error":{"message":%q}}`, message)
	}
	gemini := func(message string) string {
		return fmt.Sprintf(`{"type":"result","status":"error","error":{"type":"unknown","message":%q}}`, message)
	}
	for _, c := range []struct {
		name     coder.Name
		output   string
		exitCode int
		failure  coder.Failure
		message  string
		wait     time.Duration
	}{
		{"claude", claude(`"result":"API Error: 500 oops"`), 0, coder.Outage, "500 oops", 0},
		{"claude", claude(`"result":"Not logged in · Please run /login"`), 1, coder.Login, "Not logged in", 0},
		{"claude", claude(`"result":"No","api_error_status":401`), 1, coder.Login, "No", 0},
		{"claude", claude(`"result":"Credit balance is too low","api_error_status":400`), 1, coder.Login, "Credit", 0},
		{"claude", `{"type":"assistant","error":"rate_limit","message":{"content":[{"type":"text","text":"Later"}]}}` + "\n" + claude(`"x":1`), 1, coder.RateLimit, "Later", 0},
		{"claude", rejected + claude(`"result":"Later"`), 1, coder.RateLimit, "Later", time.Hour},
		{"claude", strings.Replace(rejected, `"status"`, `"isUsingOverage":true,"status"`, 1) + claude(`"result":"API Error: 500"`), 1, coder.Outage, "500", 0},
		{"claude", rejected, 137, coder.RateLimit, "limit", time.Hour},
		{"claude", rejected + claudeRun + claude(`"result":"Prompt is too long"`), 1, coder.Error, "too long", 0},
		{"claude", rejected + `{"type":"result","subtype":"success","is_error":false,"result":"Done on overage"}`, 0, "", "", 0},
		{"claude", `{"type":"result","subtype":"error_max_budget_usd","is_error":false}`, 0, coder.Cap, "budget", 0},
		{"claude", `{"type":"result","subtype":"error_max_turns","result":"I made API Error: 401 go away"}`, 0, coder.Error, "401", 0},
		{"claude", `{"type":"result","subtype":"success","is_error":false,"terminal_reason":"aborted_tools"}`, 0, coder.Error, "aborted", 0},
		{"claude", claudeRun, 0, coder.Error, "claude ended without a result", 0},
		{"claude", claudeRun + `{"type":"result","subtype":"succ`, 0, coder.Error, "without a result", 0},
		{"claude", "error: unknown option '--x'", 1, coder.Error, "unknown option", 0},
		{"claude", "a wrapper says not now", 75, "", "", 0},
		{"codex", codex("ran out of room"), 0, coder.Error, "room", 0},
		{"codex", codex("unexpected status 401 Unauthorized: Missing bearer"), 1, coder.Login, "401", 0},
		{"codex", codex("unexpected status 500: oops, request id: 401-429"), 1, coder.Outage, "500", 0},
		{"codex", codex("exceeded retry limit, last status: 429 Too Many Requests"), 1, coder.RateLimit, "429", 0},
		{"codex", codex("Rate limit reached. Please try again in 1.5s."), 1, coder.RateLimit, "", 1500 * time.Millisecond},
		{"codex", codex("You've hit your usage limit. Try again in 1 day 2 hours 5 minutes."), 1, coder.RateLimit, "", 26*time.Hour + 5*time.Minute},
		{"codex", codex("You've hit your usage limit. Try again at 1:30 PM."), 1, coder.RateLimit, "", 3*time.Hour + 31*time.Minute},
		{"codex", codex("You've hit your usage limit. Ask, or try again at Mar 2nd, 2027 9:59 AM."), 1, coder.RateLimit, "", 24 * time.Hour},
		{"codex", codex("You've hit your usage limit. Try again at 9:00 AM."), 1, coder.RateLimit, "", 0},
		{"codex", codex("You've hit your usage limit. Try again at Dec 31st, 9999 11:59 PM."), 1, coder.RateLimit, "", 0},
		{"codex", `{"type":"error","message":"Reconnecting (status 429)"}` + "\n" + `{"type":"item.completed","item":{"type":"reasoning"}}`, 139, coder.Error, "without", 0},
		{"codex", "Missing environment variable: `KEY`.", 1, coder.Login, "KEY", 0},
		{"gemini", gemini(`[API Error: {"error":{"code":400,"message":"API key not valid."}}]`), 0, coder.Login, "[API Error: API key not valid.]", 0},
		{"gemini", gemini("[API Error: You have exhausted your capacity. Your quota will reset after 1h2m3s.]\nSwitch to another /auth method"), 1, coder.RateLimit, "", 3723 * time.Second},
		{"gemini", gemini("EACCES: permission denied"), 1, coder.Error, "EACCES", 0},
		{"gemini", gemini("[API Error: exception TypeError: fetch failed sending request]"), 1, coder.Outage, "fetch failed", 0},
		{"claude", claude(`"result":"Claude AI usage limit reached|1803891600"`), 1, coder.RateLimit, "limit", time.Hour},
		{"claude", `{"type":"result","subtype":"success","result":"Done"}`, 1, coder.Error, "did not exit 0", 0},
		{"gemini", "Please set an Auth method in your settings", 41, coder.Login, "Auth method", 0},
		{"gemini", "Attempt 1 failed with status 429\n" + `{"type":"tool_use","tool_name":"glob"}`, 0, coder.Error, "without a result", 0},
		{"gemini", `{"type":"error","severity":"error","message":"Maximum session turns exceeded"}` + "\n" + `{"type":"result","status":"success"}`, 0, coder.Error, "turns", 0},
		{"gemini", `{"type":"error","severity":"warning","message":"Slow"}` + "\n" + `{"type":"result","status":"success"}`, 0, "", "", 0},
	} {
		var retryAt time.Time
		if c.wait > 0 {
			retryAt = now.Add(c.wait)
		}
		if r, _ := read(c.name, c.exitCode, c.output); r.Failure != c.failure || !strings.Contains(r.Message, c.message) || !r.RetryAt.Equal(retryAt) {
			t.Errorf("%s reports %+v, and not %q, after:\n%s", c.name, r, c.failure, c.output)
		}
	}
}

func TestUsageThatWasNotPrintedIsUnknown(t *testing.T) {
	seen := usage.Reported{Models: []usage.Tokens{{Model: "big", Input: 123, CachedInput: 20, Output: 1}, {Model: "small", Input: 5, Output: 2}}}
	for _, c := range []struct {
		name   coder.Name
		output string
		want   usage.Reported
	}{
		{"claude", claudeRun, seen},
		{"claude", claudeRun + `{"type":"result","subtype":"error_during_execution","is_error":true,"total_cost_usd":0,"modelUsage":{}}`, seen},
		{"claude", `{"type":"result","subtype":"success","total_cost_usd":null}`, usage.Reported{}},
		{"claude", `{"type":"result","subtype":"success","total_cost_usd":"free"}`, usage.Reported{}},
		{"claude", `{"type":"result","subtype":"success","total_cost_usd":0}`, usage.Reported{CostUSD: new(0.0)}},
		{"codex", `{"type":"turn.completed"}`, usage.Reported{}},
		{"codex", `{"type":"turn.completed","usage":{}}`, usage.Reported{}},
		{"gemini", `{"type":"result","status":"success","stats":{}}`, usage.Reported{}},
	} {
		if report, _ := read(c.name, 1, c.output); !reflect.DeepEqual(report.Usage, c.want) {
			t.Errorf("the usage is %s after:\n%s", testkit.Must(json.Marshal(report.Usage)), c.output)
		}
	}
}

func TestASecretIsMaskedEvenWhereItIsEscapedSplitOrCut(t *testing.T) {
	report, log := read("gemini", 0, `{"type":"tool_result","output":"`+strings.Repeat("x", 396)+`hunter2 and more"}
{"type":"error","severity":"error","message":"\u0068unter2"}
{"type":"message","role":"assistant","content":"It is hun","delta":true}
{"type":"message","role":"assistant","content":"ter2","delta":true}`)
	if strings.Contains(log, "hun") || !strings.HasSuffix(log, "[gemini] ***\nIt is ***") || report.Answer != "It is ***" {
		t.Errorf("it reports %+v, with the log:\n%s", report, log)
	}
}

func TestALongAnswerKeepsItsEndAndALongOutputItsStart(t *testing.T) {
	report, log := read("codex", 0, `{"type":"item.completed","item":{"type":"command_execution","aggregated_output":"`+strings.Repeat(`line\n`, 100)+`"}}
{"type":"item.completed","item":{"type":"agent_message","text":"`+strings.Repeat("é", coder.MaxAnswerBytes)+`end"}}`)
	if len(report.Answer) != coder.MaxAnswerBytes-1 || !strings.HasSuffix(report.Answer, "éend") {
		t.Errorf("the answer has %d bytes", len(report.Answer))
	}
	if !strings.HasPrefix(log, strings.Repeat("  line\n", 8)+"  … 100 lines in all\n") {
		t.Errorf("the log starts %.200q", log)
	}
}

func TestOnlyStandardOutputIsAPlainCodersAnswer(t *testing.T) {
	reader := coder.NewReader("plain")
	reader.Line([]byte("yes\n"))
	if log := reader.Stderr([]byte("a warning\n")); reader.End(0, now).Answer != "yes" || log[0] != "a warning" {
		t.Errorf("it reports %+v, and logs %q", reader.End(0, now), log)
	}
}

package output

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/coder"
)

const resultEvent = `{"type":"result","subtype":"success","result":"it is s3cr\u0065t","total_cost_usd":0.12}`

func TestATranscriptIsTheSameHoweverItsOutputIsCutUp(t *testing.T) {
	const printed = `{"type":"assistant","message":{"content":[{"type":"text","text":"one s3cret\ntwo"}]}}` + "\r\nnot JSON, s3cret\n" + resultEvent
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var log bytes.Buffer
		transcript := NewTranscript(dir, &log, coder.NewReader("claude"), []string{"s3cret"})
		for piece := range slices.Chunk([]byte(printed), rapid.IntRange(1, len(printed)).Draw(t, "size")) {
			_, _ = transcript.Stdout.Write(piece)
		}
		report, err := transcript.End(0, time.Time{})
		if want := "one ***\ntwo\nnot JSON, ***\nit is ***\n[claude] done, $0.1200\n"; err != nil || log.String() != want || report.Answer != "it is ***" {
			t.Fatalf("the log is %q, want %q; the report is %+v, %v", &log, want, report, err)
		}
	})
}

type fullDisk struct{}

var errFull = errors.New("the disk is full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestACostIsReadPastAnEndlessLineAFullDiskAndASecretThatLooksLikeIt(t *testing.T) {
	dir := t.TempDir()
	transcript := NewTranscript(dir, fullDisk{}, coder.NewReader("claude"), []string{"12"})
	if _, err := transcript.Stdout.Write([]byte(`{"type":"user","x":"` + strings.Repeat("x", coder.MaxLineBytes+1) + "\"}\n" + resultEvent + "\n")); err != nil {
		t.Fatal(err)
	}
	report, err := transcript.End(0, time.Time{})
	for _, cost := range []*float64{report.Usage.CostUSD, LastUsage(dir).CostUSD} {
		if cost == nil || *cost != 0.12 || !errors.Is(err, errFull) {
			t.Errorf("the report is %+v, %v, and the saved usage %+v", report, err, LastUsage(dir))
		}
	}
}

func FuzzNoSecretReachesACodersLogOrReport(f *testing.F) {
	f.Add(resultEvent+"\nnot JSON, s3cret", uint8(3))
	f.Add(`{"type":"turn.failed","error":{"message":"{\"error\":{\"message\":\"s3cr\\u0065t\"}}"}}`, uint8(0))
	f.Add(`{"type":"message","role":"assistant","delta":true,"content":"s3c"}`+"\n"+`{"type":"message","role":"assistant","delta":true,"content":"ret"}`, uint8(9))
	f.Add("s3c\xffret", uint8(1))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, printed string, size uint8) {
		for _, name := range coder.Names() {
			var log bytes.Buffer
			transcript := NewTranscript(dir, &log, coder.NewReader(name), []string{"s3cret"})
			for piece := range slices.Chunk([]byte(printed), 1+int(size)) {
				_, _ = transcript.Stdout.Write(piece)
			}
			report, err := transcript.End(1, time.Time{})
			if err != nil || strings.Contains(log.String()+"\n"+report.Answer+"\n"+report.Message, "s3cret") {
				t.Errorf("%s logs %q, and reports %+v (%v)", name, &log, report, err)
			}
		}
	})
}

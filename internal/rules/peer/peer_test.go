package peer_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still give another
	m.Run()
}

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestTheReportThatEndsAPeerDecidesItsOutcome(t *testing.T) {
	for name, c := range map[string]struct {
		was        peer.State
		report     peer.Report
		toldToStop bool
		want       peer.Outcome
	}{
		"exit 0":                    {peer.Reserved, peer.Report{ExitCode: new(0)}, false, peer.Succeeded},
		"exit 75":                   {peer.Running, peer.Report{ExitCode: new(75)}, false, peer.Postponed},
		"exit 1":                    {peer.Running, peer.Report{ExitCode: new(1)}, false, peer.Failed},
		"exit 0 on SIGTERM":         {peer.Running, peer.Report{ExitCode: new(0)}, true, peer.Stopped},
		"exit 0 after its time-out": {peer.Running, peer.Report{ExitCode: new(0), Fault: peer.FaultTimeout}, false, peer.TimedOut},
		"an exit 0 that is suspect": {peer.Running, peer.Report{ExitCode: new(0), Fault: peer.FaultLost}, false, peer.Lost},
		"the engine is down":        {peer.Starting, peer.Report{Fault: peer.FaultHost}, false, peer.HostFault},
		"an error before it ran":    {peer.Starting, peer.Report{Error: "no such image"}, false, peer.StartFailed},
		"an error once it ran":      {peer.Running, peer.Report{Error: "it is gone"}, false, peer.Lost},
	} {
		o := peer.Observed{State: c.was}
		c.report.State = peer.Removed
		if ended := o.Observe(c.report, c.toldToStop, now); !ended || o.Outcome != c.want {
			t.Errorf("%s: ended is %t with the outcome %q, want %q", name, ended, o.Outcome, c.want)
		}
	}
}

func TestAPeerOnlyMovesForwardAndEndsOnce(t *testing.T) {
	states := []peer.State{"nonsense", peer.Reserved, peer.Starting, peer.Running, peer.Stopping, peer.Exited, peer.Removed}
	rapid.Check(t, func(t *rapid.T) {
		o := peer.Observed{State: peer.Reserved}
		for i := range 10 {
			was := o
			report := peer.Report{State: rapid.SampledFrom(states).Draw(t, "state"), ExitCode: rapid.Ptr(rapid.IntRange(0, 1), true).Draw(t, "code")}
			ended := o.Observe(report, rapid.Bool().Draw(t, "stop"), now.Add(time.Duration(i)))
			switch {
			case o.State.Before(was.State), o.State == peer.Removed && o.Outcome == "":
				t.Fatalf("it went from %+v to %+v", was, o)
			case ended != (was.Outcome == "" && o.Outcome != ""):
				t.Fatalf("ended is %t as the outcome goes from %q to %q", ended, was.Outcome, o.Outcome)
			case was.Outcome != "" && (o.Outcome != was.Outcome || o.ExitCode != was.ExitCode || o.ExitedAt != was.ExitedAt):
				t.Fatalf("its end changed from %+v to %+v", was, o)
			}
		}
	})
}

func TestAPeersTimesLieAsFarApartAsItsHostMeasured(t *testing.T) {
	at := func(second int) time.Time {
		if second == 0 {
			return time.Time{}
		}
		return now.Add(time.Duration(second) * time.Second)
	}
	// It is reserved at 1 s. The times are those of starting, running, stopping and exit, and 0 is none.
	for name, c := range map[string]struct {
		heard, want [4]int
		ran         time.Duration
	}{
		"its exit was heard late":          {[4]int{2, 3, 0, 900}, [4]int{2, 3, 0, 63}, time.Minute},
		"its stop was heard late too":      {[4]int{2, 3, 899, 900}, [4]int{2, 3, 63, 63}, time.Minute},
		"its start was heard late":         {[4]int{49, 50, 0, 63}, [4]int{3, 3, 0, 63}, time.Minute},
		"only its exit was heard":          {[4]int{0, 0, 0, 900}, [4]int{0, 840, 0, 900}, time.Minute},
		"its host's clock runs fast":       {[4]int{2, 3, 0, 63}, [4]int{1, 1, 0, 63}, time.Hour},
		"its host did not measure the run": {[4]int{2, 3, 0, 900}, [4]int{2, 3, 0, 900}, 0},
	} {
		o := peer.Observed{State: peer.Reserved, ReservedAt: at(1), StartingAt: at(c.heard[0]), RunningAt: at(c.heard[1]), StoppingAt: at(c.heard[2])}
		check := func(o peer.Observed, when string) {
			for i, got := range []time.Time{o.StartingAt, o.RunningAt, o.StoppingAt, o.ExitedAt} {
				if !got.Equal(at(c.want[i])) {
					t.Errorf("%s: %s, time %d is %s, want %s", name, when, i, got, at(c.want[i]))
				}
			}
		}
		end, delayed := peer.Report{State: peer.Removed, ExitCode: new(0), Ran: c.ran}, o
		o.Observe(end, false, at(c.heard[3]))
		check(o, "at its end")
		delayed.Observe(peer.Report{State: peer.Exited, Ran: c.ran}, false, at(c.heard[3]))
		check(delayed, "at an exit that comes ahead of its end")
		delayed.Observe(end, false, at(c.heard[3]+500))
		check(delayed, "at an end that follows its exit")
	}
}

func TestOutputThatIsSentAgainIsKeptOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		printed := rapid.SliceOfN(rapid.Byte(), 1, 40).Draw(t, "printed")
		var o peer.Observed
		var kept []byte
		for range 10 {
			from := rapid.IntRange(0, len(kept)).Draw(t, "from")
			to := rapid.IntRange(from, len(printed)).Draw(t, "to")
			want := printed[:max(to, len(kept))]
			kept = append(kept, o.TakeLog(peer.Report{Log: printed[from:to], LogOffset: int64(from)}, time.Time{})...)
			if !bytes.Equal(kept, want) {
				t.Fatalf("kept %q, want %q", kept, want)
			}
		}
	})
}

func TestTailCountsAnUnendedLine(t *testing.T) {
	for output, want := range map[string]string{"": "", "a": "a", "a\nb\nc\n": "b\nc\n", "a\nb\nc": "b\nc", "a\n\n\n": "\n\n"} {
		if got := peer.Tail([]byte(output), 2); string(got) != want {
			t.Errorf("the last two lines of %q are %q, want %q", output, got, want)
		}
	}
}

func TestAResultIsReadHoweverItWasSaved(t *testing.T) {
	const clean = "{\n\"reason\": \"é\"\n}\n"
	for name, c := range map[string][2]string{
		"clean":         {clean, "é"},
		"BOM and CRLF":  {"\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), "é"},
		"UTF-16":        {testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)), "é"},
		"blank":         {" \n", ""},
		"NUL":           {"{\"reason\": \"\x00 \\u0000\"}", "\uFFFD \uFFFD"},
		"invalid UTF-8": {"{\"reason\": \"a\xffb\"}", "a\uFFFDb"},
		"text on a NUL": {`{"reason": "\\u0000"}`, `\u0000`},
	} {
		var result struct{ Reason string }
		if err := peer.DecodeResult([]byte(c[0]), &result); err != nil || result.Reason != c[1] {
			t.Errorf("%s: got %q and %v, want %q", name, result.Reason, err, c[1])
		}
	}
}

func TestAWorkerThatCouldNotStartIsRefusedByItsField(t *testing.T) {
	for text, want := range map[string]string{
		`{}`:                                 "an image, or a command",
		`{"command": ["w"], "memory": "1g"}`: "memory: only a container",
		`{"image": "Not An Image"}`:          "image:",
		`{"image": "i", "memory": "lots"}`:   "memory:",
		`{"image": "i", "mounts": [{"source": "/a", "target": "b"}]}`:                           "mounts.0.target",
		`{"image": "i", "env": {"HEDDLE_TOKEN": "x"}}`:                                          "env.HEDDLE_TOKEN",
		`{"image": "i", "secrets": ["KEY=value"]}`:                                              "secrets.0",
		`{"image": "i", "files": {"/big": "` + strings.Repeat("x", peer.MaxWorkerBytes) + `"}}`: "the limit is 256 KiB",
	} {
		var w peer.Worker
		if err := json.Unmarshal([]byte(text), &w); err != nil {
			t.Fatal(err)
		}
		if err := w.Check(false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: want an error with %q, got %v", text, want, err)
		}
	}
}

func TestAWorkerWhoseCheckoutWouldHoldSomethingElseIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"image": "i", "files": {"/workspace/TASK.md": "x"}}`:                               "files./workspace/TASK.md: it is in the checkout",
		`{"image": "i", "workdir": "/src", "mounts": [{"source": "/a", "target": "/src/"}]}`: "mounts.0.target: it is in the checkout",
		`{"image": "i", "workdir": "/heddle"}`:                                               `workdir: "/heddle" is in the way`,
		`{"command": ["w"], "workdir": "/src"}`:                                              "workdir:",
		`{"command": ["w"], "workdir": "../up"}`:                                             "workdir:",
		`{"command": ["w"], "workdir": "web"}`:                                               "",
		`{"image": "i", "files": {"/workspace2/a": "x"}}`:                                    "",
		`{"image": "i", "files": {"/workspace/a": "x"}, "checkout": false}`:                  "",
	} {
		var w peer.Worker
		if err := json.Unmarshal([]byte(text), &w); err != nil {
			t.Fatal(err)
		}
		if err := w.Check(true); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got %v", text, want, err)
		}
	}
}

func TestARefusalOfFilesIsInTheErrorHoweverThePeerEnded(t *testing.T) {
	const refused = "its output files were refused: too many"
	for want, c := range map[peer.Outcome]struct {
		report peer.Report
		cause  string
	}{
		peer.Stopped:  {peer.Report{ExitCode: new(143)}, refused},
		peer.Failed:   {peer.Report{ExitCode: new(3)}, refused},
		peer.TimedOut: {peer.Report{Fault: peer.FaultTimeout, Error: "too slow"}, "too slow; " + refused},
	} {
		o := peer.Observed{State: peer.Running}
		c.report.State, c.report.Files = peer.Removed, &peer.FilesReport{Refusal: "too many"}
		if o.Observe(c.report, want == peer.Stopped, now); o.Outcome != want || o.Error != c.cause {
			t.Errorf("want %s with %q, got %s with %q", want, c.cause, o.Outcome, o.Error)
		}
	}
}

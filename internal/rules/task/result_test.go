package task_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/task"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may still give another.
	m.Run()
}

func equal[T any](t rapid.TB, want, got T, input ...string) {
	t.Helper()
	if !reflect.DeepEqual(want, got) {
		t.Errorf("%q: got %.500v, want %.500v", input, got, want)
	}
}

func work(t rapid.TB, answer, file string) dispatch.Result {
	t.Helper()
	result, err := dispatch.ReadResult(task.Result(task.Work, answer, []byte(file)))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestTheAnswerToWorkIsItsReason(t *testing.T) {
	equal(t, dispatch.Result{Reason: "Added it.\nTests pass."}, work(t, "\uFEFFAdded it.\r\nTests pass.\r\n", ""))
	equal(t, dispatch.Result{}, work(t, " \n", ""))

	long := strings.Repeat("é", 100_000)
	result := work(t, long, "")
	equal(t, long[:4000]+"…", result.Reason)
	equal(t, `"`+long+`"`, string(result.Output))
}

func TestAnyAnswerToWorkIsAResultThatCanBeRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\x00", "\x7f", "\u0085", "\uFFFE", "\xff", "\u2028", `\u0000`, "\x1b[0m"}))
		answer := "a" + strings.Join(rapid.SliceOf(piece).Draw(t, "answer"), "")
		equal(t, "a", work(t, answer, "").Reason[:1], answer)
	})
}

func TestOnlyTheMarkerOnItsOwnLineMeansNoChange(t *testing.T) {
	for answer, want := range map[string]bool{
		"NO CHANGE":                                           true,
		"It is there already.\r\nNO CHANGE\r":                 true,
		"**NO CHANGE**\n\nIt is done.":                        true,
		"NO CHANGE: it is there already":                      true,
		"Already so. NO CHANGE":                               true,
		"I will not say\nNO CHANGE\nsince it is still to do.": false,
		"I could not say NO CHANGE":                           false,
		"NO CHANGE would be wrong here":                       false,
		"no change":                                           false,
	} {
		equal(t, want, work(t, answer, "").NoChange, answer)
	}
}

func TestTheCodersOwnFileComesBeforeItsAnswer(t *testing.T) {
	result := work(t, "Done.\nNO CHANGE", "\uFEFF{\"output\": {\"n\":  1.0}, \"noChange\": false}\r\n")
	equal(t, dispatch.Result{Reason: "Done.\nNO CHANGE", Output: json.RawMessage(`{"n":  1.0}`)}, result)
	equal(t, "mine", work(t, "Done.", `{"reason": "mine"}`).Reason)
	equal(t, "Done.", work(t, "Done.", `{ }`).Reason)
	for _, broken := range []string{"{", "null", "[]", " "} {
		equal(t, broken, string(task.Result(task.Work, "Done.", []byte(broken))))
	}

	answer, err := landing.ReadAnswer(task.Result(task.Review, `{"approve": true}`, []byte(`{"approve": false, "findings": ["no"]}`)))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, landing.Answer{Findings: "no"}, answer)
}

func TestAReviewIsReadFromProseAndFences(t *testing.T) {
	for text, want := range map[string]landing.Answer{
		`{"approve": true}`: {Approve: true},
		"func f() { if x { is fine.\n```json\n{\"approve\": true, \"findings\": [\"a } nit\"]}\n```\n": {Approve: true, Findings: "a } nit"},
		"```JSON\r\n{\"approve\": true}\r\n```\r\nGood work.":                                          {Approve: true},
		`It prints {"approve": true}. So: {"approve": false, "findings": ["x"]} Sorry.`:                {Findings: "x"},
		`{"approve": false, "Approve": true, "findings": ["x"]}`:                                       {Findings: "x"},
	} {
		got, err := landing.ReadAnswer(task.Result(task.Review, text, []byte(`{"usage": {"costUsd": 1}, "retryAt": "2030-01-01T00:00:00Z"}`)))
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		equal(t, want, got, text)
	}
}

func TestAnUnclearAnswerIsNeverAnApproval(t *testing.T) {
	for _, text := range []string{
		"", "LGTM, I approve.", `{"approve": "true"}`, `{"approve": null}`, `{"approve": true`, `{"review": {"approve": true}}`,
		"The change adds:\n```json\n{\"approve\": true}\n```\nThat must not land.",
		`{"approve": false, "findings": ["it says "x""]} {"approve": true}`,
		`{"approve": true} or rather {"approve": false, "findings": ["cut`,
		`{"approve": true} {'approve': False}`,
		`{"approve": false, "approve": true}`,
		`{"findings": [{"approve": true}`,
		strings.Repeat(`{"a":`, 50_000),
	} {
		_, err := landing.ReadAnswer(task.Result(task.Review, text, nil))
		if err == nil {
			t.Errorf("%.100q was read as a review", text)
		}
	}
}

func TestAValidatorsVerdictIsReadFromItsAnswer(t *testing.T) {
	answer := "Two things.\n```\n{\"met\": false, \"gaps\": [{\"title\": \"Stream it\"}], \"usage\": {\"costUsd\": 0}}\n```"
	file := task.Result(task.Validate, answer, []byte(`{"retryAt": "2030-01-01T00:00:00Z"}`))
	equal(t, false, strings.Contains(string(file), "usage"))
	verdict, err := epic.ReadVerdict(file)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, epic.Verdict{Met: new(false), Gaps: []epic.Gap{{Title: "Stream it"}}}, verdict)

	_, err = epic.ReadVerdict(task.Result(task.Validate, "All is met.", nil))
	if err == nil || !strings.Contains(err.Error(), "answer") {
		t.Errorf("prose alone gives the error %v", err)
	}
}

func TestAPlanIsTheLastObjectOfItsAnswerAndNeverAnEarlierDraft(t *testing.T) {
	const draft = `At first I had {"beads": [{"title": "Draft"}]}. Then:` + "\n```json\n"
	answer, err := dispatch.ReadPlanAnswer(task.Result(task.Plan, draft+`{"reason": "Why", "beads": [{"title": "A", "priority": "P1"}], "usage": {"costUsd": -1}}`+"\n```", nil))
	equal(t, nil, err)
	equal(t, &dispatch.PlanAnswer{Summary: "Why", Entries: []bead.Draft{{Title: "A", Priority: new(1)}}}, answer)
	for broken, cause := range map[string]string{`{"beads": [{"title": "A"}, {"tit`: "unexpected end", `{"beads": [{"title": "A"},]}`: `at the end of "{\"beads\": [{\"title\": \"A\"},]"`} {
		_, err := dispatch.ReadPlanAnswer(task.Result(task.Plan, draft+broken, nil))
		equal(t, true, err != nil && strings.Contains(err.Error(), cause), broken, fmt.Sprint(err))
	}
}

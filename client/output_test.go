package client_test

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/client"
)

func TestANumberInAnOutputIsAFloatUnlessThatWouldAlterIt(t *testing.T) {
	floats := map[string]float64{
		"0": 0, "42": 42, "-7": -7, "1.0": 1, "0.1": 0.1, "-0.0250": -0.025, "1E3": 1000, "0e999": 0, "1e300": 1e300, "5e-324": 5e-324,
		"0.30000000000000004": 0.30000000000000004, "9007199254740992": 1 << 53, "10000000000000000": 1e16,
	}
	wanted := map[string]any{}
	for text, f := range floats {
		wanted[text] = f
	}
	for _, text := range []string{
		"1767020000123456789", "-9007199254740993", "1767020000123456800", "1152921504606846976", "123456789012345678901234567890",
		"3.14159265358979323846", "1e400", "-1e400", "1e-400", "1e999999999999",
	} {
		wanted[text] = json.Number(text)
	}
	for text, number := range wanted {
		holder := `"id": "a", "output": {"list": [` + text + `]}`
		var bead client.Bead
		var file client.BeadFile
		if err := json.Unmarshal([]byte(`{`+holder+`}`), &bead); err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		if err := json.Unmarshal([]byte(`{`+holder+`, "results": [{`+holder+`}], "children": [{`+holder+`}]}`), &file); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		for _, got := range []any{bead.Output, file.Output, file.Results[0].Output, file.Children[0].Output} {
			if diff := cmp.Diff(map[string]any{"list": []any{number}}, got); diff != "" {
				t.Errorf("%s: %s", text, diff)
			}
		}
		if bead.ID != "a" || file.ID != "a" || file.Results[0].ID != "a" {
			t.Errorf("%s: the other fields are not decoded", text)
		}
	}
}

func TestAnEarlierSuccessKeepsItsNumbers(t *testing.T) {
	var file client.BeadFile
	if err := json.Unmarshal([]byte(`{"lastSuccess": {"attempt": 2, "output": 1767020000123456789}}`), &file); err != nil {
		t.Fatal(err)
	}
	if got := *file.LastSuccess; got.Attempt != 2 || got.Output != json.Number("1767020000123456789") {
		t.Errorf("got %+v", got)
	}
}

func TestABeadKeepsItsOutputsOrderAndSpelling(t *testing.T) {
	for sent, want := range map[string]string{
		`{"z":1.0,"a":[1E3,-0]}`:                  `{"z":1.0,"a":[1E3,-0]}`,
		`["\u003c\u00e9\"","\\u003c","\u001b\n"]`: `["<é\"","\\u003c","\u001b\n"]`,
		`0`:    `0`,
		`null`: ``,
	} {
		var bead client.Bead
		if err := json.Unmarshal([]byte(`{"output":`+sent+`}`), &bead); err != nil || string(bead.OutputJSON) != want {
			t.Errorf("%s gives %s, %v; want %s", sent, bead.OutputJSON, err, want)
		}
	}
}

func FuzzAnOutputsTextHasItsValue(f *testing.F) {
	f.Add(`{"n": [1767020000123456789, 0.1, 1e400], "s": "\u003c\u00e9\\u0041\"", "x": null}`)
	f.Fuzz(func(t *testing.T, output string) {
		if !json.Valid([]byte(output)) || !utf8.ValidString(output) {
			t.Skip()
		}
		var bead, again client.Bead
		if err := json.Unmarshal([]byte(`{"output": `+output+`}`), &bead); err != nil || bead.Output == nil {
			t.Skip() // it is null, or nested too deeply
		}
		if err := json.Unmarshal([]byte(`{"output": `+string(bead.OutputJSON)+`}`), &again); err != nil || !cmp.Equal(again.Output, bead.Output) {
			t.Errorf("its text %s gives %v, and not %v (%v)", bead.OutputJSON, again.Output, bead.Output, err)
		}
	})
}

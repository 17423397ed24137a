package api_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/heddle-run/heddle/api"
	"github.com/heddle-run/heddle/internal/support/duration"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestValuesAreJudgedAsAnotherValidatorJudgesThem(t *testing.T) {
	t.Parallel()
	anything := openapi3.NewCallbackValidator(func(string) error { return nil })
	formats := openapi3.WithStringFormatValidators(map[string]openapi3.StringFormatValidator{
		"go-duration": openapi3.NewCallbackValidator(func(text string) error { _, err := duration.Parse(text); return err }),
		"date-time":   openapi3.NewCallbackValidator(func(text string) error { _, err := time.Parse(time.RFC3339, text); return err }),
		"byte":        anything, // Decoding the body checks base64.
	})
	ours, theirs := testkit.Must(api.Spec()).Components.Schemas, controllertest.Spec().Components.Schemas
	g := &generator{Rand: rand.New(rand.NewPCG(*requestSeed, 0))}
	verdicts := map[bool]int{}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		for range 100 {
			g.mischief = []float64{0, 0.05, 0.25}[g.IntN(3)]
			text := testkit.Must(json.Marshal(g.value("", theirs[name].Value)))
			var value any
			if json.Unmarshal(text, &value) != nil {
				continue // It has a number that no float can hold.
			}
			got, want := ours.Get(name).Check(value), theirs[name].Value.VisitJSON(value, formats)
			if (got == nil) != (want == nil) {
				t.Fatalf("%s %.1000s: got %v, want %.300v", name, text, got, want)
			}
			verdicts[got == nil]++
		}
	}
	if verdicts[true] < 1000 || verdicts[false] < 1000 {
		t.Errorf("the values do not reach both verdicts: %v", verdicts)
	}
}

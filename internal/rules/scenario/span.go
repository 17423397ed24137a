package scenario

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/heddle-run/heddle/internal/support/duration"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Span is a length of time: fixed, or drawn from a distribution.
type Span struct {
	Fixed duration.Duration `json:"-"`

	Distribution string            `json:"distribution"`
	Mean         duration.Duration `json:"mean,omitempty"`
	StdDev       duration.Duration `json:"stddev,omitempty"`
	Shape        float64           `json:"shape,omitempty"`
	Scale        duration.Duration `json:"scale,omitempty"`
	Unit         duration.Duration `json:"unit,omitempty"`
	Min          duration.Duration `json:"min,omitempty"`
	Max          duration.Duration `json:"max,omitempty"`
}

// distribution lists a distribution's parameters, and draws a number of nanoseconds from it.
type distribution struct {
	required, optional []string
	draw               func(s *Span, source rand.Source) float64
}

var distributions = map[string]distribution{
	"exponential": {required: []string{"mean"}, draw: func(s *Span, source rand.Source) float64 {
		return distuv.Exponential{Rate: 1 / float64(s.Mean), Src: source}.Rand()
	}},
	"normal": {required: []string{"mean", "stddev"}, draw: func(s *Span, source rand.Source) float64 {
		return distuv.Normal{Mu: float64(s.Mean), Sigma: float64(s.StdDev), Src: source}.Rand()
	}},
	// The mean and deviation are those of the draws, not of their logarithms, so that both are durations.
	"log-normal": {required: []string{"mean", "stddev"}, draw: func(s *Span, source rand.Source) float64 {
		spread := float64(s.StdDev) / float64(s.Mean)
		variance := math.Log1p(spread * spread)
		return distuv.LogNormal{Mu: math.Log(float64(s.Mean)) - variance/2, Sigma: math.Sqrt(variance), Src: source}.Rand()
	}},
	"pareto": {required: []string{"shape", "scale"}, draw: func(s *Span, source rand.Source) float64 {
		return distuv.Pareto{Alpha: s.Shape, Xm: float64(s.Scale), Src: source}.Rand()
	}},
	"gamma": {required: []string{"shape", "scale"}, draw: func(s *Span, source rand.Source) float64 {
		return distuv.Gamma{Alpha: s.Shape, Beta: 1 / float64(s.Scale), Src: source}.Rand()
	}},
	"poisson": {required: []string{"mean"}, optional: []string{"unit"}, draw: func(s *Span, source rand.Source) float64 {
		unit := float64(cmp.Or(s.Unit.Std(), time.Second))
		return unit * distuv.Poisson{Lambda: float64(s.Mean) / unit, Src: source}.Rand()
	}},
}

const distributionList = "exponential, normal, log-normal, pareto, gamma or poisson"

// The bounds of a distribution's shape.
const (
	MinShape = 0.01
	MaxShape = 1000.0
)

// Draw returns a length of time from the span. A nil span gives 0.
func (s *Span) Draw(source rand.Source) time.Duration {
	switch {
	case s == nil:
		return 0
	case s.Distribution == "":
		return s.Fixed.Std()
	}
	drawn := distributions[s.Distribution].draw(s, source)
	// A heavy tail can overflow a Duration, so the value is clamped before the conversion.
	return time.Duration(math.Round(min(max(drawn, float64(s.Min)), float64(cmp.Or(s.Max, duration.Max)))))
}

// String describes the span for people.
func (s *Span) String() string {
	switch {
	case s.Distribution == "":
		return s.Fixed.String()
	case s.Mean != 0:
		return fmt.Sprintf("about %s (%s)", s.Mean, s.Distribution)
	default:
		return fmt.Sprintf("a drawn time (%s, scale %s)", s.Distribution, s.Scale)
	}
}

// MarshalJSON implements json.Marshaler.
func (s *Span) MarshalJSON() ([]byte, error) {
	if s.Distribution == "" {
		return json.Marshal(s.Fixed)
	}
	type fields Span
	return json.Marshal((*fields)(s))
}

// UnmarshalJSON implements json.Unmarshaler, and refuses a distribution that cannot be drawn from.
func (s *Span) UnmarshalJSON(text []byte) (err error) {
	if !bytes.HasPrefix(text, []byte("{")) {
		s.Fixed, err = duration.Parse(unquoted(text))
		return err
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal(text, &given); err != nil {
		return err
	}
	s.Distribution = unquoted(given["distribution"])
	delete(given, "distribution")
	d, known := distributions[s.Distribution]
	switch {
	case s.Distribution == "":
		return problem.Invalidf("write a duration such as 30s, or name a distribution: %s", distributionList)
	case !known:
		return problem.Invalidf("%.100q is not a distribution: use %s", s.Distribution, distributionList).At("distribution")
	}
	accepted := DistributionVariant(s.Distribution).fields()
	var mistakes []error
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(accepted, key) {
			mistakes = append(mistakes, problem.Under(s.set(key, given[key]), key))
		} else {
			mistakes = append(mistakes, problem.Invalidf("the %s distribution does not take this; it takes %s", s.Distribution, strings.Join(accepted, ", ")).At(key))
		}
	}
	if err := errors.Join(mistakes...); err != nil {
		return err
	}
	for _, key := range d.required {
		if given[key] == nil {
			return problem.Invalidf("the %s distribution needs %s", s.Distribution, strings.Join(d.required, " and "))
		}
	}
	if s.Max != 0 && s.Min > s.Max {
		return problem.Invalidf("%s is more than max, which is %s", s.Min, s.Max).At("min")
	}
	return nil
}

func (s *Span) set(key string, value json.RawMessage) (err error) {
	if key == "shape" {
		if json.Unmarshal(value, &s.Shape) != nil || s.Shape < MinShape || s.Shape > MaxShape {
			return problem.Invalidf("%.100s is not a number between %v and %v", value, MinShape, MaxShape)
		}
		return nil
	}
	field := map[string]*duration.Duration{"mean": &s.Mean, "stddev": &s.StdDev, "scale": &s.Scale, "unit": &s.Unit, "min": &s.Min, "max": &s.Max}[key]
	*field, err = duration.Parse(unquoted(value))
	if err == nil && *field == 0 && key != "min" {
		return problem.Invalidf("must be longer than 0s")
	}
	return err
}

// unquoted gives a JSON string's text, and any other value as it is written.
func unquoted(value []byte) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// purpose separates the random streams, so that adding a lifetime to a join does not change its intervals.
type purpose uint64

const (
	forInterval purpose = iota
	forLifetime
	forPlacement
	forLeaving
	forWaiting
)

// source returns the generator for one draw: the nth for a purpose in a phase. It depends on no earlier draw, so no
// generator state is stored, and a seed gives the same values however the run is split into passes and whichever
// replica makes them.
func (s *Scenario) source(phase int, p purpose, n int) *rand.Rand {
	var key [32]byte
	for i, word := range []uint64{uint64(*s.Seed), uint64(phase), uint64(p), uint64(n)} {
		binary.LittleEndian.PutUint64(key[8*i:], word)
	}
	return rand.New(rand.NewChaCha8(key))
}

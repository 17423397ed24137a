package param

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// MaxCombinations bounds one matrix.
const MaxCombinations = 10_000

// Matrix has, by name, the values to try.
type Matrix map[string][]Value

// Size is the number of combinations, or MaxCombinations+1 if there are more than that.
func (m Matrix) Size() int {
	if len(m) == 0 {
		return 0
	}
	size := 1
	for _, values := range m {
		size = min(size*len(values), MaxCombinations+1)
	}
	return size
}

// Check refuses a matrix whose combinations, each beside the fixed values, could not all be told apart or reach a worker.
// The fixed values must have passed their own check.
func (m Matrix) Check(fixed Values) error {
	if len(m) == 0 {
		return problem.Invalidf("it is empty: name a parameter and its values, as in {rate: [0.1, 0.01]}")
	}
	taken, largest := variables{}, Values{}
	for name, value := range fixed {
		taken[Variable(name)], largest[name] = name, value
	}
	var sizes []string
	for _, name := range slices.Sorted(maps.Keys(m)) {
		if err := taken.add(name); err != nil {
			return err.At(name)
		}
		if err := checkList(m[name]); err != nil {
			return err.At(name)
		}
		largest[name] = slices.MaxFunc(m[name], func(a, b Value) int { return len(a) - len(b) })
		sizes = append(sizes, strconv.Itoa(len(m[name])))
	}
	if m.Size() > MaxCombinations {
		return problem.Invalidf("%.200s combinations are more than the limit of %d", strings.Join(sizes, " × "), MaxCombinations)
	}
	return largest.Check()
}

func checkList(values []Value) *problem.Error {
	if len(values) == 0 {
		return problem.Invalidf("it has no values, so nothing would run: list at least one")
	}
	seen := make(map[string]bool, len(values))
	for i, value := range values {
		if err := value.check(); err != nil {
			return err.At(i)
		}
		if seen[value.String()] {
			return problem.Invalidf("the value %.80q is listed twice", value.String()).At(i)
		}
		seen[value.String()] = true
	}
	return nil
}

// Combinations lists those of a matrix that passed its check. The name that sorts last varies fastest.
func (m Matrix) Combinations() []Values {
	all := []Values{{}}
	for _, name := range slices.Sorted(maps.Keys(m)) {
		longer := make([]Values, 0, len(all)*len(m[name]))
		for _, start := range all {
			for _, value := range m[name] {
				next := maps.Clone(start)
				next[name] = value
				longer = append(longer, next)
			}
		}
		all = longer
	}
	return all
}

const (
	maxSlugBytes      = 100
	maxSlugValueBytes = 24
	maxShownRunes     = 40
)

var (
	// A dot before anything but a digit would read as the start of the next name.
	plainValue = lazyregexp.New(`^[a-z0-9_-]+(\.[0-9][a-z0-9_-]*)*$`)
	unplain    = lazyregexp.New(`[^a-z0-9_-]+`)
)

// Slug names a combination, as in batch-8.rate-0.1, by nothing but its own names and values. It is fit for a folder's name,
// also where case does not count. If it cannot spell a value exactly, it ends in a hash of them all.
func (v Values) Slug() string {
	var parts []string
	exact, hash := true, sha256.New()
	byVariable := make(map[string]string, len(v))
	for name, value := range v {
		byVariable[slugName(name)] = value.String()
	}
	for _, name := range slices.Sorted(maps.Keys(byVariable)) {
		text := byVariable[name]
		hash.Write([]byte(name + "\x00" + text + "\x00"))
		if len(text) > maxSlugValueBytes || !plainValue().MatchString(text) {
			text, exact = strings.Trim(unplain().ReplaceAllString(strings.ToLower(text), "_"), "_"), false
		}
		parts = append(parts, name+"-"+text[:min(len(text), maxSlugValueBytes)])
	}
	slug := strings.Join(parts, ".")
	if exact && len(slug) <= maxSlugBytes {
		return slug
	}
	return strings.TrimRight(slug[:min(len(slug), maxSlugBytes)], ".") + ".h" + hex.EncodeToString(hash.Sum(nil)[:5])
}

func slugName(name string) string {
	return strings.ToLower(strings.TrimPrefix(Variable(name), VariablePrefix))
}

// SlugMayName reports whether the slug has the parameter, or is so long that it may have been cut short of it.
func SlugMayName(slug, name string) bool {
	return len(slug) > maxSlugBytes || strings.Contains("."+slug, "."+slugName(name)+"-")
}

// Describe shows the values on one line, as in batch=8, rate=0.1.
func (v Values) Describe() string {
	var parts []string
	for _, name := range v.Names() {
		parts = append(parts, name+"="+v[name].Brief())
	}
	return strings.Join(parts, ", ")
}

// Brief shows the value in a few words. Text is quoted if it could be taken for something else.
func (v Value) Brief() string {
	text := v.String()
	if runes := []rune(text); len(runes) > maxShownRunes {
		return strconv.Quote(string(runes[:maxShownRunes]) + "…")
	}
	if quoted := strconv.Quote(text); text == "" || Bare(text) != v || quoted != `"`+text+`"` || strings.ContainsAny(text, " ,") {
		return quoted
	}
	return text
}

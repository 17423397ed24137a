// Package param owns a bead's parameters: their values, the variables that carry them to a worker,
// and the combinations of a matrix. It knows nothing of beads, SQL or HTTP.
package param

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// The limits on one bead's parameters. They keep a worker's environment well within what any host takes.
const (
	MaxCount      = 100
	MaxValueBytes = 16 << 10
	MaxSetBytes   = 64 << 10
)

// VariablePrefix begins every variable that a parameter sets.
const VariablePrefix = "HEDDLE_PARAM_"

var namePattern = lazyregexp.New(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)

// Variable names the variable that carries a parameter.
func Variable(name string) string {
	return VariablePrefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// Values are parameters by name.
type Values map[string]Value

// Names lists the names in order.
func (v Values) Names() []string { return slices.Sorted(maps.Keys(v)) }

// Check refuses parameters that could not reach a worker as they are.
func (v Values) Check() error {
	if len(v) > MaxCount {
		return problem.Invalidf("a bead may have at most %d parameters", MaxCount)
	}
	taken := variables{}
	for _, name := range v.Names() {
		if err := taken.add(name); err != nil {
			return err.At(name)
		}
		if err := v[name].check(); err != nil {
			return err.At(name)
		}
	}
	if len(v.Set()) > MaxSetBytes {
		return problem.Invalidf("a bead's parameters may have at most %d KiB in all", MaxSetBytes>>10)
	}
	return nil
}

// variables has, by variable, the name that sets it.
type variables map[string]string

func (taken variables) add(name string) *problem.Error {
	variable := Variable(name)
	switch other, clash := taken[variable]; {
	case !namePattern().MatchString(name):
		return problem.Invalidf("%.80q cannot name a parameter: use up to 64 letters, digits, _ and -, starting with a letter or _", name)
	case clash && other == name:
		return problem.Invalidf("%s is in params too: give it in one place", name)
	case clash:
		return problem.Invalidf("%s and %s would both be the variable %s: rename one", other, name, variable)
	}
	taken[variable] = name
	return nil
}

// Set is parameters in the form that is stored and compared: a JSON object with its keys in order, or "" for none.
// It is a field of its own, so that no metadata is mistaken for parameters, and it is text, so that numbers keep their spelling.
type Set string

// Set freezes the values.
func (v Values) Set() Set {
	if len(v) == 0 {
		return ""
	}
	var members []string
	for _, name := range v.Names() {
		members = append(members, string(Text(name))+":"+string(v[name]))
	}
	return Set("{" + strings.Join(members, ",") + "}")
}

// Parse reads and checks parameters that come as JSON text. An empty text has none.
func Parse(text string) (Set, error) {
	var v Values
	if text != "" && json.Unmarshal([]byte(text), &v) != nil {
		return "", problem.Invalidf("parameters must be a JSON object")
	}
	return v.Set(), v.Check()
}

// Values takes the set apart. It gives nil for none.
func (s Set) Values() (v Values) {
	if s != "" {
		_ = json.Unmarshal([]byte(s), &v) // It was checked before it was stored.
	}
	return v
}

// Env gives the variables that carry the parameters.
func (s Set) Env() map[string]string {
	if s == "" {
		return nil
	}
	env := map[string]string{}
	for name, value := range s.Values() {
		env[Variable(name)] = value.String()
	}
	return env
}

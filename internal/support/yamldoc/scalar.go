package yamldoc

import (
	"math"
	"math/big"
	"reflect"
	"strings"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// maxNumberBytes keeps arithmetic on a number cheap. Anything longer is text.
const maxNumberBytes = 100

var numberSyntax = lazyregexp.New(`^[-+]?(0x[[:xdigit:]]+|0o[0-7]+|(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d{1,3})?)$`)

// number reads a bare scalar exactly. As in YAML 1.2, 010 is ten.
func (v *value) number() (*big.Rat, bool) {
	if v.kind != bare || len(v.text) > maxNumberBytes || !numberSyntax().MatchString(v.text) {
		return nil, false
	}
	return new(big.Rat).SetString(v.text)
}

// boolean reads a bare scalar where nothing but a truth value is wanted.
func (v *value) boolean() (truth, ok bool) {
	switch strings.ToLower(v.text) {
	case "true", "yes", "on":
		return true, v.kind == bare
	case "false", "no", "off":
		return false, v.kind == bare
	}
	return false, false
}

func decodeBool(v *value, out reflect.Value) *lineError {
	truth, ok := v.boolean()
	if !ok {
		return mismatch(v, out.Type())
	}
	out.SetBool(truth)
	return nil
}

func decodeFloat(v *value, out reflect.Value) *lineError {
	n, ok := v.number()
	if !ok {
		return mismatch(v, out.Type())
	}
	f, _ := n.Float64()
	if math.IsInf(f, 0) || out.OverflowFloat(f) {
		return invalid(v.line, "%s is out of range", v.text)
	}
	out.SetFloat(f)
	return nil
}

func decodeInteger(v *value, out reflect.Value) *lineError {
	n, ok := v.number()
	if !ok || !n.IsInt() {
		return mismatch(v, out.Type())
	}
	switch whole := n.Num(); {
	case out.CanInt() && whole.IsInt64() && !out.OverflowInt(whole.Int64()):
		out.SetInt(whole.Int64())
	case out.CanUint() && whole.IsUint64() && !out.OverflowUint(whole.Uint64()):
		out.SetUint(whole.Uint64())
	case out.CanInt():
		most := int64(math.MaxInt64) >> (64 - out.Type().Bits())
		return invalid(v.line, "%s is out of range (%d to %d)", v.text, -most-1, most)
	default:
		return invalid(v.line, "%s is out of range (0 to %d)", v.text, uint64(math.MaxUint64)>>(64-out.Type().Bits()))
	}
	return nil
}

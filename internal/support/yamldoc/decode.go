package yamldoc

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// Decode fills what target points to, going by its json tags, and stops at the
// first mistake. It is encoding/json's reading, but for these rules:
//
//   - A key that no field has, to the letter, is refused.
//   - Where text is wanted, any scalar is taken as it is written.
//   - Where a truth value is wanted, yes, no, on and off will do.
//   - An empty document or a null leaves its target as it was, except that a
//     nullable.Nullable records it. In a map it gives the zero value, so that
//     the key is not lost. In a list it is refused, unless any value will do.
//
// It panics on a target that encoding/json could not fill either.
func (d *Doc) Decode(target any) error { return d.decode(target, 1).Err() }

// decoder fills a target, and notes each value that it cannot take.
type decoder struct {
	mistakes *Mistakes
	path     problem.Path // It leads to the current value.
}

// refuse notes a mistake, whose field leads from the current value.
func (d *decoder) refuse(e *lineError) {
	placed := *e.problem
	placed.Field = slices.Concat(d.path, placed.Field)
	d.mistakes.record(&lineError{e.line, &placed})
}

// markUnread notes that the current value, or the one at further keys, could not be decoded.
func (d *decoder) markUnread(keys ...string) {
	d.mistakes.unread[pathKey(slices.Concat(d.path, keys))] = true
}

// under decodes the value at a key or list index.
func (d *decoder) under(step string, decode func()) {
	if d.mistakes.full() {
		return
	}
	d.path = append(d.path, step)
	decode()
	d.path = d.path[:len(d.path)-1]
}

// nullable is nullable.Nullable[T], a map that keeps its value under true. Its
// own UnmarshalJSON would let unknown keys in T through.
type nullable interface {
	SetNull()
	SetUnspecified()
}

// scalarUnmarshaler is a type that needs a scalar as it was written, which JSON cannot always spell.
type scalarUnmarshaler interface {
	UnmarshalScalar(text string, quoted bool)
}

func (d *decoder) decode(v *value, out reflect.Value) {
	for _, e := range d.fill(v, out) {
		d.refuse(e)
		d.markUnread()
	}
}

// fill returns the mistakes in v as a whole. It notes those in a mapping's or a list's parts itself.
func (d *decoder) fill(v *value, out reflect.Value) []*lineError {
	target := out.Addr().Interface()
	if n, ok := target.(nullable); ok && out.Kind() == reflect.Map {
		return d.fillNullable(v, n, out)
	}
	if v.kind == null {
		return nil
	}
	if scalar, ok := target.(scalarUnmarshaler); ok && v.isScalar() {
		scalar.UnmarshalScalar(v.text, v.kind == quoted)
		return nil
	}
	switch target := target.(type) {
	case json.Unmarshaler:
		return decodeAsJSON(v, target.UnmarshalJSON)
	case encoding.TextUnmarshaler:
		if !v.isScalar() {
			return []*lineError{mismatch(v, out.Type())}
		}
		return unmarshalErrors(v, target.UnmarshalText([]byte(v.text)))
	case *any:
		return decodeAsJSON(v, func(data []byte) error { return json.Unmarshal(data, target) })
	}
	if out.Kind() == reflect.Pointer {
		return d.fill(v, pointee(out))
	}
	if e := d.fillByKind(v, out); e != nil {
		return []*lineError{e}
	}
	return nil
}

func (d *decoder) fillByKind(v *value, out reflect.Value) *lineError {
	switch k := out.Kind(); {
	case k == reflect.Struct && v.kind == mapping:
		d.fillStruct(v, out)
	case k == reflect.Map && v.kind == mapping:
		return d.fillMap(v, out)
	case (k == reflect.Slice || k == reflect.Array) && v.kind == list:
		return d.fillList(v, out)
	case k == reflect.String && v.isScalar():
		out.SetString(v.text)
	case k == reflect.Bool:
		return decodeBool(v, out)
	case out.CanInt() || out.CanUint():
		return decodeInteger(v, out)
	case out.CanFloat():
		return decodeFloat(v, out)
	default:
		return mismatch(v, out.Type())
	}
	return nil
}

// pointee gives what a pointer points to, making it if there is nothing yet.
func pointee(pointer reflect.Value) reflect.Value {
	if pointer.IsNil() {
		pointer.Set(reflect.New(pointer.Type().Elem()))
	}
	return pointer.Elem()
}

func (d *decoder) fillNullable(v *value, n nullable, out reflect.Value) []*lineError {
	if v.kind == null {
		n.SetNull()
		return nil
	}
	inner := reflect.New(out.Type().Elem()).Elem()
	errs := d.fill(v, inner)
	n.SetUnspecified()
	out.SetMapIndex(reflect.ValueOf(true), inner)
	return errs
}

func (d *decoder) fillStruct(v *value, out reflect.Value) {
	fields := fieldsOf(out.Type())
	var lacking map[string]bool // It is made only for a mapping with an unknown key.
	for _, e := range v.entries {
		if d.mistakes.full() {
			return
		}
		if f, ok := fields.named(e.key.text); ok {
			d.under(e.key.text, func() { d.decode(e.value, f.in(out)) })
			continue
		}
		meant, ok := fields.nearest(e.key.text)
		if !ok {
			d.refuse(invalid(e.key.line, "unknown key %s%s", quote(e.key.text), fields.hint()))
			continue
		}
		d.refuse(invalid(e.key.line, "unknown key %s (did you mean %q?)", quote(e.key.text), meant.name))
		if lacking == nil {
			lacking = fields.absentFrom(v)
		}
		if lacking[meant.name] {
			d.markUnread(meant.name)
			_ = (&Doc{root: e.value}).Decode(meant.in(out).Addr().Interface()) // The guess may be wrong, so its mistakes are not reported.
		}
	}
}

func (d *decoder) fillMap(v *value, out reflect.Value) *lineError {
	if out.IsNil() {
		out.Set(reflect.MakeMapWithSize(out.Type(), len(v.entries)))
	}
	for _, e := range v.entries {
		key, item := reflect.New(out.Type().Key()).Elem(), reflect.New(out.Type().Elem()).Elem()
		// JSON quotes every key, so quotes say nothing of a key's type.
		if errs := d.fill(&value{kind: bare, line: e.key.line, text: e.key.text}, key); len(errs) > 0 {
			return errs[0]
		}
		d.under(e.key.text, func() { d.decode(e.value, item) })
		out.SetMapIndex(key, item)
	}
	return nil
}

func (d *decoder) fillList(v *value, out reflect.Value) *lineError {
	if out.Kind() == reflect.Slice {
		out.Set(reflect.MakeSlice(out.Type(), len(v.items), len(v.items)))
	} else if out.Len() != len(v.items) {
		return invalid(v.line, "expected a list of %d, found %d", out.Len(), len(v.items))
	}
	for i, item := range v.items {
		d.under(strconv.Itoa(i), func() {
			if item.kind == null && out.Type().Elem().Kind() != reflect.Interface {
				d.refuse(invalid(item.line, "this item is empty; remove it, or put it in quotes if it is text"))
				d.markUnread()
			}
			d.decode(item, out.Index(i))
		})
	}
	return nil
}

// mismatch reports a value of the wrong shape, with the likely fix.
func mismatch(v *value, want reflect.Type) *lineError {
	hint := ""
	unquoted := &value{kind: bare, text: v.text}
	_, isNumber := unquoted.number()
	_, isBool := unquoted.boolean()
	switch zero := reflect.Zero(want); {
	case v.kind == quoted && (isBool && want.Kind() == reflect.Bool || isNumber && (zero.CanInt() || zero.CanUint() || zero.CanFloat())):
		hint = "; remove the quotes"
	case v.kind == mapping && len(v.entries) == 1 && want.Kind() == reflect.String:
		hint = `; put text that has ": " or braces in quotes`
	case v.isScalar() && want.Kind() == reflect.Slice:
		hint = "; write it as [first, second]"
	}
	return invalid(v.line, "expected %s, found %s%s", expectation(want), v.describe(), hint)
}

// expectation names a type in the words of someone who writes documents.
func expectation(t reflect.Type) string {
	switch zero, k := reflect.Zero(t), t.Kind(); {
	case k == reflect.String || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "text"
	case k == reflect.Pointer:
		return expectation(t.Elem())
	case k == reflect.Bool:
		return "true or false"
	case zero.CanInt() || zero.CanUint():
		return "a whole number"
	case zero.CanFloat():
		return "a number"
	case k == reflect.Slice || k == reflect.Array:
		return "a list"
	case k == reflect.Struct || k == reflect.Map:
		return "a mapping (key: value)"
	default:
		panic(fmt.Sprintf("yamldoc: no document can fill a %s", t))
	}
}

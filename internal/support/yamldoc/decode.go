package yamldoc

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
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
func (d *Doc) Decode(target any) error {
	if m := decode(d.root, reflect.ValueOf(target).Elem()); m != nil {
		return d.report(m)
	}
	return nil
}

// nullable is nullable.Nullable[T], a map that keeps its value under true. Its
// own UnmarshalJSON would let unknown keys in T through.
type nullable interface {
	SetNull()
	SetUnspecified()
}

func decode(v *value, out reflect.Value) *lineError {
	target := out.Addr().Interface()
	if n, ok := target.(nullable); ok && out.Kind() == reflect.Map {
		return decodeNullable(v, n, out)
	}
	if v.kind == null {
		return nil
	}
	switch target := target.(type) {
	case json.Unmarshaler:
		return decodeAsJSON(v, target.UnmarshalJSON)
	case encoding.TextUnmarshaler:
		if !v.isScalar() {
			return mismatch(v, out.Type())
		}
		return unmarshalError(v, target.UnmarshalText([]byte(v.text)))
	case *any:
		return decodeAsJSON(v, func(data []byte) error { return json.Unmarshal(data, target) })
	}
	return decodeByKind(v, out)
}

func decodeByKind(v *value, out reflect.Value) *lineError {
	switch k := out.Kind(); {
	case k == reflect.Pointer:
		return decode(v, pointee(out))
	case k == reflect.Struct && v.kind == mapping:
		return decodeStruct(v, out)
	case k == reflect.Map && v.kind == mapping:
		return decodeMap(v, out)
	case (k == reflect.Slice || k == reflect.Array) && v.kind == list:
		return decodeList(v, out)
	case k == reflect.String && v.isScalar():
		out.SetString(v.text)
		return nil
	case k == reflect.Bool:
		return decodeBool(v, out)
	case out.CanInt() || out.CanUint():
		return decodeInteger(v, out)
	case out.CanFloat():
		return decodeFloat(v, out)
	default:
		return mismatch(v, out.Type())
	}
}

// pointee gives what a pointer points to, making it if there is nothing yet.
func pointee(pointer reflect.Value) reflect.Value {
	if pointer.IsNil() {
		pointer.Set(reflect.New(pointer.Type().Elem()))
	}
	return pointer.Elem()
}

func decodeNullable(v *value, n nullable, out reflect.Value) *lineError {
	if v.kind == null {
		n.SetNull()
		return nil
	}
	inner := reflect.New(out.Type().Elem()).Elem()
	if m := decode(v, inner); m != nil {
		return m
	}
	n.SetUnspecified()
	out.SetMapIndex(reflect.ValueOf(true), inner)
	return nil
}

func decodeStruct(v *value, out reflect.Value) *lineError {
	fields := fieldsOf(out.Type())
	for _, e := range v.entries {
		f, ok := fields.named(e.key.text)
		if !ok {
			return invalid(e.key.line, "unknown key %s%s", quote(e.key.text), fields.hint(e.key.text))
		}
		if m := decode(e.value, f.in(out)); m != nil {
			return m.under(e.key.text)
		}
	}
	return nil
}

func decodeMap(v *value, out reflect.Value) *lineError {
	if out.IsNil() {
		out.Set(reflect.MakeMapWithSize(out.Type(), len(v.entries)))
	}
	for _, e := range v.entries {
		key, item := reflect.New(out.Type().Key()).Elem(), reflect.New(out.Type().Elem()).Elem()
		// JSON quotes every key, so quotes say nothing of a key's type.
		if m := decode(&value{kind: bare, line: e.key.line, text: e.key.text}, key); m != nil {
			return m
		}
		if m := decode(e.value, item); m != nil {
			return m.under(e.key.text)
		}
		out.SetMapIndex(key, item)
	}
	return nil
}

func decodeList(v *value, out reflect.Value) *lineError {
	if out.Kind() == reflect.Slice {
		out.Set(reflect.MakeSlice(out.Type(), len(v.items), len(v.items)))
	} else if out.Len() != len(v.items) {
		return invalid(v.line, "expected a list of %d, found %d", out.Len(), len(v.items))
	}
	for i, item := range v.items {
		if item.kind == null && out.Type().Elem().Kind() != reflect.Interface {
			return invalid(item.line, "this item is empty; remove it, or put it in quotes if it is text").under(i)
		}
		if m := decode(item, out.Index(i)); m != nil {
			return m.under(i)
		}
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

package yamldoc

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// field is a struct's field by its JSON name.
type field struct {
	name  string
	index []int // leads through embedded structs
}

// in returns the field of the struct v, allocating any embedded pointers on the way.
func (f field) in(v reflect.Value) reflect.Value {
	for _, i := range f.index {
		if v.Kind() == reflect.Pointer {
			v = pointee(v)
		}
		v = v.Field(i)
	}
	return v
}

type fields []field

var fieldsByType sync.Map

// fieldsOf lists a struct's own fields, then those of the structs it embeds
// that are not hidden by a shallower one.
func fieldsOf(t reflect.Type) fields {
	if known, ok := fieldsByType.Load(t); ok {
		return known.(fields)
	}
	all := declared(t, nil)
	slices.SortStableFunc(all, func(a, b field) int { return len(a.index) - len(b.index) })
	var visible fields
	for _, f := range all {
		if _, hidden := visible.named(f.name); !hidden {
			visible = append(visible, f)
		}
	}
	fieldsByType.Store(t, visible)
	return visible
}

func declared(t reflect.Type, above []int) fields {
	var all fields
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		name, _, _ := strings.Cut(tag, ",")
		index := slices.Concat(above, f.Index)
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case tag == "-":
		case f.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			all = append(all, declared(inner, index)...)
		case f.IsExported():
			all = append(all, field{cmp.Or(name, f.Name), index})
		}
	}
	return all
}

func (fs fields) named(name string) (field, bool) {
	for _, f := range fs {
		if f.name == name {
			return f, true
		}
	}
	return field{}, false
}

// absentFrom returns the names of the fields that a mapping does not give.
func (fs fields) absentFrom(v *value) map[string]bool {
	absent := map[string]bool{}
	for _, f := range fs {
		absent[f.name] = true
	}
	for _, e := range v.entries {
		delete(absent, e.key.text)
	}
	return absent
}

// nearest returns the field that an unknown key was surely meant to be, if there is one.
// Case and separators are ignored, so max_attempts matches maxAttempts.
func (fs fields) nearest(key string) (field, bool) {
	if len(fs) == 0 {
		return field{}, false
	}
	typed := shorten(key)
	distance := func(f field) int { return problem.Distance(typed, f.name) }
	f := slices.MinFunc(fs, func(a, b field) int { return distance(a) - distance(b) })
	return f, distance(f) <= min(len(f.name)/2, max(2, len(f.name)/3))
}

// hint lists the keys, for an unknown one that is near to none.
func (fs fields) hint() string {
	if len(fs) == 0 {
		return ""
	}
	names := make([]string, len(fs))
	for i, f := range fs {
		names[i] = f.name
	}
	return " (the keys here are " + strings.Join(names, ", ") + ")"
}

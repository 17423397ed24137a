// Package ptr converts between plain values and the pointers that stand for a request's optional fields.
package ptr

import (
	"cmp"

	"github.com/oapi-codegen/nullable"
)

// NilIfZero returns nil for a zero value, which leaves a field or a parameter out.
func NilIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// OrZero returns the value that p points to, or the zero value for nil.
func OrZero[T any](p *T) T { return *cmp.Or(p, new(T)) }

// Clearable makes a field of a patch: nil leaves the field alone, and a zero value clears it.
func Clearable[T comparable](p *T) nullable.Nullable[T] {
	switch {
	case p == nil:
		return nil
	case NilIfZero(*p) == nil:
		return nullable.NewNullNullable[T]()
	}
	return nullable.NewNullableWithValue(*p)
}

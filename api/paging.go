package api

import (
	"cmp"

	"github.com/oapi-codegen/nullable"

	"github.com/heddle-run/heddle/db"
)

const defaultLimit = 100

func paging(after string, limit int) db.Paging {
	return db.Paging{After: after, Limit: cmp.Or(limit, defaultLimit)}
}

// orNull gives null for a zero value, such as the cursor of the last page.
func orNull[T comparable](value T) nullable.Nullable[T] {
	var zero T
	if value == zero {
		return nullable.NewNullNullable[T]()
	}
	return nullable.NewNullableWithValue(value)
}

// given returns nil for a field that was left out, and the zero value for null.
func given[T any](field nullable.Nullable[T]) *T {
	if !field.IsSpecified() {
		return nil
	}
	value, _ := field.Get()
	return &value
}

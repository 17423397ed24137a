package reference

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
)

// inOrder yields a map's entries in the order in which the document has them.
func inOrder[T any](entries map[string]T, origin func(T) *openapi3.Origin) iter.Seq2[string, T] {
	keys := slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		first, second := origin(entries[a]).Key, origin(entries[b]).Key
		return cmp.Or(first.Line-second.Line, first.Column-second.Column)
	})
	return func(yield func(string, T) bool) {
		for _, key := range keys {
			if !yield(key, entries[key]) {
				return
			}
		}
	}
}

func schemasInOrder(schemas openapi3.Schemas) iter.Seq2[string, *openapi3.SchemaRef] {
	return inOrder(schemas, func(s *openapi3.SchemaRef) *openapi3.Origin { return s.Origin })
}

func examplesInOrder(examples openapi3.Examples) iter.Seq2[string, *openapi3.ExampleRef] {
	return inOrder(examples, func(e *openapi3.ExampleRef) *openapi3.Origin { return e.Origin })
}

func contentInOrder(content openapi3.Content) iter.Seq2[string, *openapi3.MediaType] {
	return inOrder(content, func(m *openapi3.MediaType) *openapi3.Origin { return m.Origin })
}

// Package lazyregexp owns compiling a pattern when it is first used. Every command, and the shim of every host process,
// would otherwise compile all of its program's patterns as it starts.
package lazyregexp

import (
	"regexp"
	"sync"
)

// New returns a function that gives the compiled pattern, and that panics if the pattern is invalid.
func New(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

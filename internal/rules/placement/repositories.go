package placement

import (
	"net/url"
	"slices"
	"strings"
)

// AnyRepository is the entry of HEDDLE_AGENT_REPOSITORIES that allows every URL.
const AnyRepository = "*"

// AllowsRepository reports whether a host's git may be used for the URL. Each entry is a URL, a prefix that ends in a slash, or AnyRepository.
func AllowsRepository(allowed []string, repository string) bool {
	return slices.ContainsFunc(allowed, func(entry string) bool {
		rest, hasPrefix := strings.CutPrefix(repository, entry)
		return entry == AnyRepository || entry == repository || hasPrefix && strings.HasSuffix(entry, "/") && staysBelow(rest)
	})
}

// staysBelow reports whether the rest of a URL cannot lead out of the prefix before it.
func staysBelow(rest string) bool {
	path, err := url.PathUnescape(rest)
	return err == nil && !slices.Contains(strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' }), "..")
}

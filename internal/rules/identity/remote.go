package identity

import (
	"path"
	"strings"
)

// Remote normalises a remote's URL to HOST/PATH, which is the same over SSH and HTTPS and holds no credentials. It
// returns "" if it cannot separate the credentials from the rest. For a remote that is a folder, use LocalRemote.
func Remote(url string) string {
	scheme, address, hasScheme := strings.Cut(url, "://")
	if !hasScheme {
		scheme, address = "", url
	}
	// The address of a remote helper may be a command line, with anything in it.
	if strings.ContainsAny(url, " \t") || strings.HasPrefix(scheme, "ext::") || !hasScheme && strings.Contains(url, "::") {
		return ""
	}
	if query := strings.IndexAny(address, "?#"); query >= 0 {
		if strings.Contains(address[query:], "@") {
			return ""
		}
		address = address[:query]
	}
	address = address[strings.LastIndex(address, "@")+1:]

	host, repository, _ := strings.Cut(address, ":")
	if hasScheme {
		host, repository, _ = strings.Cut(address, "/")
		if port := strings.LastIndex(host, ":"); port > strings.LastIndex(host, "]") {
			host = host[:port]
		}
	}
	repository = strings.TrimSuffix(strings.Trim(repository, "/"), ".git")
	if host == "" || repository == "" {
		return ""
	}
	return strings.ToLower(host + "/" + repository)
}

// LocalPath returns the path in a remote's URL, if git takes that URL for a folder.
func LocalPath(url string) (dir string, isLocal bool) {
	dir, isLocal = strings.CutPrefix(url, "file://")
	if isLocal {
		return dir, true
	}
	beforeColon, _, hasColon := strings.Cut(url, ":")
	return url, !hasColon || strings.Contains(beforeColon, "/")
}

// LocalRemote normalises a remote that is a folder, given by its absolute path.
func LocalRemote(host, dir string) string {
	return host + ":" + strings.TrimSuffix(path.Clean(dir), "/.git")
}

package projectfile

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/identity"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// resolveSettings takes the paths on the host from dir. It checks the repository's URL here, although the
// controller does too, so that a password in it is never sent.
func resolveSettings(s *client.Settings, dir string) (err error) {
	for name, worker := range s.Workers {
		if (&peer.Worker{Checkout: worker.Checkout}).ChecksOut(s.Repository != nil) {
			s.Workers[name] = resolveMounts(worker, dir) // Its other paths are the checkout's.
		} else {
			s.Workers[name] = ResolvePaths(worker, dir)
		}
	}
	if s.Repository == nil {
		return nil
	}
	s.Repository.Land = strings.ToLower(s.Repository.Land)
	s.Repository.URL, err = resolveURL(s.Repository.URL, dir)
	if err == nil {
		err = landing.CheckURL(s.Repository.URL)
	}
	return problem.Under(err, "repository", "url")
}

// resolveURL makes a repository's path absolute, and leaves a URL as it is.
func resolveURL(url, dir string) (string, error) {
	path, isLocal := identity.LocalPath(url)
	first, rest, _ := strings.Cut(path, "/")
	switch {
	case !isLocal || path != url || first == "":
		return url, nil
	case first == "~":
		home, err := os.UserHomeDir()
		if err != nil {
			return "", problem.Invalidf("it starts with ~, and %v", err)
		}
		return filepath.Join(home, rest), nil
	case strings.HasPrefix(first, "~"):
		return "", problem.Invalidf("only ~/ stands for a home folder: write the whole path")
	}
	return filepath.Join(dir, path), nil
}

var urlInText = regexp.MustCompile(`://[^\s"]+`)

// withoutURLs cuts short each URL that an error quotes from the file. One that is misplaced has not been checked for a password.
func withoutURLs(err error) error {
	if err == nil || !urlInText.MatchString(err.Error()) {
		return err
	}
	return errors.New(urlInText.ReplaceAllString(err.Error(), "://…"))
}

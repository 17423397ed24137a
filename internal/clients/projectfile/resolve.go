package projectfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/identity"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// resolveSettings makes the settings' relative paths on the host absolute, starting from dir. It checks the repository's
// URL here, although the controller does too, so that a password in it is never sent.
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

// ResolvePaths returns the worker with its relative paths on the host taken
// from dir: a container's mount sources, and a host process's folder and program.
//
// A process without a workdir starts in an empty folder, where the script in
// [sh, ./work.sh] cannot be. So its arguments that start with ./ or ../, and
// name something in dir, are resolved too. With an upload, they mean its copies, and stay as they are.
func ResolvePaths(w client.Worker, dir string) client.Worker {
	w = resolveMounts(w, dir)
	if w.Image != "" || len(w.Upload) > 0 || w.UploadID != "" {
		return w
	}
	w.Workdir, w.Command = resolve(w.Workdir, dir), slices.Clone(w.Command)
	for i, word := range w.Command {
		dotted := strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../")
		if i == 0 && strings.Contains(word, "/") || dotted && w.Workdir == "" && exists(resolve(word, dir)) {
			w.Command[i] = resolve(word, dir)
		}
	}
	return w
}

func resolveMounts(w client.Worker, dir string) client.Worker {
	w.Mounts = slices.Clone(w.Mounts)
	for i := range w.Mounts {
		w.Mounts[i].Source = resolve(w.Mounts[i].Source, dir)
	}
	return w
}

func resolve(path, dir string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

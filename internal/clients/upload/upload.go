// Package upload owns which files a worker's `upload` stands for, and storing them as a
// set. It knows nothing of where the worker is written, or of what is done with the set.
package upload

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/transfer"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Upload is the files that a list of paths stands for.
type Upload struct {
	files.Summary
	// LeftOut lists what git ignores, or looks secret, in the folders that were named.
	LeftOut []string

	folder *transfer.Folder
	stored bool
}

// Packer reads the uploads of one project or scenario. Workers that list the same paths share one reading.
type Packer struct {
	dir, own string
	packed   map[string]*Upload
}

// NewPacker returns a packer for the paths in a file, which are relative to its folder.
func NewPacker(dir, fileName string) *Packer {
	return &Packer{dir: dir, own: fileName, packed: map[string]*Upload{}}
}

// Pack lists and hashes the files, and stores nothing. Its refusals have the field upload.
func (p *Packer) Pack(ctx context.Context, paths []string) (*Upload, error) {
	key := strings.Join(paths, "\x00")
	if u := p.packed[key]; u != nil {
		return u, nil
	}
	var mistakes []error
	for i, named := range paths {
		if err := p.checkPath(named); err != nil {
			mistakes = append(mistakes, err.At("upload", i))
		}
	}
	if len(mistakes) > 0 {
		return nil, errors.Join(mistakes...)
	}
	filter := newFilter(p.dir, p.own)
	for i, named := range paths {
		if err := filter.name(ctx, named); err != nil {
			return nil, problem.Invalidf("git cannot say which of the files in %q it ignores: %v", named, err).At("upload", i)
		}
	}
	folder, err := transfer.Scan(ctx, p.dir, transfer.ScanOptions{Paths: paths, Limits: files.UploadLimits, Skip: filter.skip})
	slices.Sort(filter.leftOut)
	leftOut := slices.Compact(filter.leftOut)
	switch {
	case transfer.Refused(err):
		return nil, problem.Invalidf("%v", err).At("upload")
	case err != nil:
		return nil, err
	case len(folder.Notes) > 0: // The worker would not find what its author sees.
		return nil, problem.Invalidf("the files cannot be copied as they are, since %s; fix that, have git ignore it, or list narrower paths", folder.Notes[0]).At("upload")
	case len(folder.Set) == 0 && len(leftOut) > 0:
		return nil, problem.Invalidf("there is nothing to upload, since git ignores %s or it looks secret: list what is wanted by name", problem.Few(leftOut)).At("upload")
	case len(folder.Set) == 0:
		return nil, problem.Invalidf("there are no files in %s", problem.Few(paths)).At("upload")
	}
	p.packed[key] = &Upload{Summary: folder.Set.Summary(), LeftOut: leftOut, folder: folder}
	return p.packed[key], nil
}

// checkPath finds the mistakes that belong to one entry of the list, so that they can be given its line.
func (p *Packer) checkPath(named string) *problem.Error {
	full := filepath.Join(p.dir, named)
	within, err := inside(p.dir, full)
	switch {
	case named == "":
		return problem.Invalidf("a path cannot be empty: write . for the whole folder")
	case filepath.IsAbs(named) || strings.HasPrefix(named, "~/"):
		return problem.Invalidf("%q is not relative: write a path inside %s", named, p.dir)
	case slices.Contains(strings.Split(named, "/"), ".."):
		return problem.Invalidf("%q has .. in it: write a path inside %s", named, p.dir)
	case errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(named, "*?["):
		return problem.Invalidf("there is no %q in %s, and patterns are not expanded: name the folder, or each file", named, p.dir)
	case errors.Is(err, fs.ErrNotExist) && isLink(full):
		return problem.Invalidf("%q is a link that leads to nothing", named)
	case errors.Is(err, fs.ErrNotExist):
		return problem.Invalidf("there is no %q in %s", named, p.dir)
	case err != nil:
		return problem.Invalidf("%q cannot be read: %v", named, err)
	case !filepath.IsLocal(within):
		return problem.Invalidf("%q is a link that leaves %s: copy what it leads to into that folder", named, p.dir)
	}
	return nil
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// Store sends the controller what it lacks of the files. It takes an admin's token.
func (u *Upload) Store(ctx context.Context, api *client.Client) error {
	if u.stored {
		return nil
	}
	to, err := transfer.New(api.Config())
	if err != nil {
		return err
	}
	_, err = to.Store(ctx, u.folder)
	u.stored = err == nil
	return err
}

// Warning names what was left out, or is "".
func (u *Upload) Warning() string {
	if len(u.LeftOut) == 0 {
		return ""
	}
	return "leaves out what git ignores or looks secret (" + problem.Few(u.LeftOut) + "); list such a path by name to send it"
}

// Changes says in words how the upload differs from an earlier one. If that cannot be read, it gives only the size.
func (u *Upload) Changes(ctx context.Context, api *client.Client, earlier files.SetID) string {
	size := u.String()
	from, err := transfer.New(api.Config())
	if err != nil || earlier == "" {
		return size
	}
	before, err := from.Set(ctx, earlier)
	if err != nil {
		return size
	}
	var changed, added, removed []string
	for _, f := range u.folder.Set {
		if was, found := before.Find(f.Path); !found {
			added = append(added, f.Path)
		} else if was.SHA256 != f.SHA256 || was.Executable != f.Executable {
			changed = append(changed, f.Path)
		}
	}
	for _, f := range before {
		if _, found := u.folder.Set.Find(f.Path); !found {
			removed = append(removed, f.Path)
		}
	}
	return size + listed("changed", changed) + listed("added", added) + listed("removed", removed)
}

func listed(verb string, paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	return "; " + verb + " " + problem.Few(paths)
}

package files

import (
	"path"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// Check refuses a set that is over the limits, that contradicts itself, or that could not be written into a folder.
func (s Set) Check(limits Limits) error {
	tally := Tally{Limits: limits}
	for i, f := range s {
		if err := CheckPath(f.Path); err != nil {
			return err
		}
		switch {
		case i > 0 && f.Path == s[i-1].Path:
			return problem.Invalidf("the path %q is given twice", f.Path)
		case i > 0 && f.Path < s[i-1].Path:
			return problem.Invalidf("the path %q is out of order", f.Path)
		case f.Size < 0:
			return problem.Invalidf("the size of %q is negative", f.Path)
		}
		if err := tally.Add(f.Path, f.Size); err != nil {
			return err
		}
		if err := f.checkDigests(); err != nil {
			return err
		}
		for folder := path.Dir(f.Path); folder != "."; folder = path.Dir(folder) {
			if _, isFile := s[:i].Find(folder); isFile {
				return problem.Invalidf("the path %q is under %q, which is a file", f.Path, folder)
			}
		}
	}
	return nil
}

func (f File) checkDigests() error {
	if want := PartCount(f.Size); len(f.Parts) != want {
		return problem.Invalidf("%q has %d parts, and a file of %d bytes has %d", f.Path, len(f.Parts), f.Size, want)
	}
	for _, part := range f.Parts {
		if !part.Valid() {
			return problem.Invalidf("a part of %q is named %.100q, which is not a SHA-256 in lower-case hexadecimal", f.Path, part)
		}
	}
	if !f.SHA256.Valid() || len(f.Parts) == 0 && f.SHA256 != DigestOf(nil) || len(f.Parts) == 1 && f.SHA256 != f.Parts[0] {
		return problem.Invalidf("%.100q is not the SHA-256 of %q", f.SHA256, f.Path)
	}
	return nil
}

// PartSizes returns the size that the set gives to each of its parts. It refuses a part with two sizes.
func (s Set) PartSizes() (map[Digest]int64, error) {
	sizes := map[Digest]int64{}
	for _, f := range s {
		for i, part := range f.Parts {
			if size, seen := sizes[part]; seen && size != f.PartSize(i) {
				return nil, problem.Invalidf("the part %s cannot have both %d and %d bytes", part, size, f.PartSize(i))
			}
			sizes[part] = f.PartSize(i)
		}
	}
	return sizes, nil
}

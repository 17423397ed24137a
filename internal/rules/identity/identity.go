// Package identity owns the rule for which folders may share a project. It is
// given what is known of two folders, and asks neither git nor a controller.
package identity

import (
	"path"
	"slices"
)

// maxKept bounds how many of a repository's roots, and of its remotes, are stored.
const maxKept = 100

// Outside is the Subfolder of a folder that is in no known repository, once a repository has used its project. Roots
// then holds that repository's roots, which serve only to refuse unrelated repositories.
const Outside = "/"

// Folder is where a project's files are, with the facts that identify a clone of them. Every field but Path may be
// unknown.
type Folder struct {
	Host      string
	Path      string
	Remotes   []string // as Remote spells them
	Roots     []string // the ids of commits that have no parent
	Subfolder string   // within the repository; empty at its top
}

// Caller is the folder that a command takes its project from. Its Roots need not be complete, but must include each of
// the project's roots that its repository has.
type Caller struct {
	Folder
	// FullHistory is true of a repository that has a commit and is not shallow.
	FullHistory bool
}

// Verdict says whether a caller may use a project, or why not.
type Verdict int

// The verdicts.
const (
	Shares          Verdict = iota
	OtherRepository         // the histories are known, and have nothing in common
	OtherSubfolder          // it is another part of the same repository
	OtherFolder             // nothing shows that the two are related
)

// Judge decides whether a caller may use a project that is bound to a folder. explicit is true if a person gave the
// project's name, and false if it was derived from the folder's name.
func Judge(bound Folder, caller Caller, explicit bool) Verdict {
	if bound.Subfolder == Outside && (SamePlace(bound, caller.Folder) || overlap(bound.Roots, caller.Roots)) {
		bound = Own(bound)
	}
	related := SameRepository(bound, caller.Folder)
	switch {
	case !related && len(bound.Roots) > 0 && caller.FullHistory:
		return OtherRepository
	case explicit, SamePlace(bound, caller.Folder), IsClone(bound, caller.Folder):
		return Shares
	case related:
		return OtherSubfolder
	}
	return OtherFolder
}

// Own returns the folder without the roots that Lend gave it.
func Own(f Folder) Folder {
	if f.Subfolder == Outside {
		f.Subfolder, f.Roots = "", nil
	}
	return f
}

// IsPlain reports whether nothing is known of any repository for the folder.
func IsPlain(f Folder) bool { return f.Subfolder == "" && len(f.Roots)+len(f.Remotes) == 0 }

// Lend gives a plain folder the roots of the first repository that uses its project.
func Lend(plain Folder, roots []string) Folder {
	plain.Subfolder, plain.Roots = Outside, roots[:min(len(roots), maxKept)]
	return plain
}

// SamePlace reports whether both have one path on one host.
func SamePlace(a, b Folder) bool { return a.Host == b.Host && a.Path == b.Path }

// SameRepository reports whether both are known to be in clones or worktrees of one repository.
func SameRepository(a, b Folder) bool {
	return overlap(Own(a).Roots, Own(b).Roots) || overlap(a.Remotes, b.Remotes) || clonedFrom(a, b) || clonedFrom(b, a)
}

// IsClone reports whether both are the same part of one repository.
func IsClone(a, b Folder) bool { return SameRepository(a, b) && a.Subfolder == b.Subfolder }

// clonedFrom reports whether one of clone's remotes is the local repository that contains origin.
func clonedFrom(clone, origin Folder) bool {
	return slices.ContainsFunc(clone.Remotes, func(remote string) bool {
		return path.Join(remote, origin.Subfolder) == LocalRemote(origin.Host, origin.Path)
	})
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
}

// Learn returns the bound folder, updated with what the caller shows. If the caller is that folder, it may have become
// a repository, or have new roots and remotes. A clone only supplies roots if none are known. Any other caller changes
// nothing.
func Learn(bound Folder, caller Caller) Folder {
	switch {
	case SamePlace(bound, caller.Folder) && Judge(bound, caller, false) == Shares:
		if len(caller.Roots)+len(caller.Remotes) > 0 {
			bound = Own(bound)
			bound.Subfolder, bound.Remotes = caller.Subfolder, caller.Remotes
		}
		fresh := slices.DeleteFunc(slices.Clone(caller.Roots), func(root string) bool { return slices.Contains(bound.Roots, root) })
		if len(bound.Roots) < maxKept {
			bound.Roots = slices.Concat(bound.Roots, fresh)
		}
	case len(bound.Roots) == 0 && IsClone(bound, caller.Folder):
		bound.Roots = caller.Roots
	}
	bound.Roots, bound.Remotes = bound.Roots[:min(len(bound.Roots), maxKept)], bound.Remotes[:min(len(bound.Remotes), maxKept)]
	return bound
}

// Equal reports whether all the fields of the two folders are equal.
func Equal(a, b Folder) bool {
	return SamePlace(a, b) && a.Subfolder == b.Subfolder && slices.Equal(a.Roots, b.Roots) && slices.Equal(a.Remotes, b.Remotes)
}

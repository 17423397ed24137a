// Package files owns what a stored file is: its parts, the sets that files belong to and
// their ids, the paths that are safe, and the limits. It reads and stores nothing.
package files

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// PartBytes is the size of each part of a file but the last. Ids depend on it, so it never changes.
const PartBytes = 4 << 20

// Digest is a SHA-256 sum in lower-case hexadecimal, as sha256sum prints it.
type Digest string

// DigestOf returns the digest of some content.
func DigestOf(content []byte) Digest {
	sum := sha256.Sum256(content)
	return FromSum(sum[:])
}

// FromSum returns the digest for the sum of a SHA-256 hash.
func FromSum(sum []byte) Digest { return Digest(hex.EncodeToString(sum)) }

// Valid reports whether d has the form of a digest.
func (d Digest) Valid() bool {
	return len(d) == 2*sha256.Size && strings.Trim(string(d), "0123456789abcdef") == ""
}

// File is a regular file. An empty one has no parts.
type File struct {
	Path       string   `json:"path"`
	Size       int64    `json:"size"`
	SHA256     Digest   `json:"sha256"`
	Executable bool     `json:"executable,omitempty"`
	Parts      []Digest `json:"parts,omitempty"`
}

// PartCount returns the number of parts in a file of the given size.
func PartCount(size int64) int { return int((size + PartBytes - 1) / PartBytes) }

// PartSize returns the size of the file's part i, which begins at i*PartBytes.
func (f File) PartSize(i int) int64 { return min(PartBytes, f.Size-int64(i)*PartBytes) }

// ContentKey names the file's content for a cache. Unlike SHA256, which the sender of a file
// of several parts only declares, it follows from digests that the controller has verified.
func (f File) ContentKey() Digest { return DigestOf(fmt.Append(nil, f.Parts)) }

// SetID names a set by its content. It has the form of a digest. "" stands for no set.
type SetID string

// Valid reports whether id has the form of a set's id.
func (id SetID) Valid() bool { return Digest(id).Valid() }

// Set is a list of files in the order of their paths' bytes. It has no folders of its own.
type Set []File

// Sort puts the files in order.
func (s Set) Sort() {
	slices.SortFunc(s, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
}

// Find returns the file at a path.
func (s Set) Find(path string) (File, bool) {
	i, found := slices.BinarySearchFunc(s, path, func(f File, path string) int { return strings.Compare(f.Path, path) })
	if !found {
		return File{}, false
	}
	return s[i], true
}

// ID returns the digest of the set's canonical form, which has a line for each file.
// The form is unambiguous because a path holds no control character.
func (s Set) ID() SetID {
	hash := sha256.New()
	for _, f := range s {
		fmt.Fprintf(hash, "%s\t%d\t%s\t%t", f.Path, f.Size, f.SHA256, f.Executable)
		for _, part := range f.Parts {
			fmt.Fprintf(hash, "\t%s", part)
		}
		fmt.Fprintln(hash)
	}
	return SetID(FromSum(hash.Sum(nil)))
}

// Bytes returns the sum of the files' sizes.
func (s Set) Bytes() (total int64) {
	for _, f := range s {
		total += f.Size
	}
	return total
}

// Summary is a set without its files.
type Summary struct {
	ID    SetID `json:"id"`
	Count int   `json:"count"`
	Bytes int64 `json:"bytes"`
}

// Summary returns the set's id and totals.
func (s Set) Summary() Summary { return Summary{ID: s.ID(), Count: len(s), Bytes: s.Bytes()} }

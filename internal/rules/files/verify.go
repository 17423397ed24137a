package files

import (
	"crypto/sha256"
	"errors"
	"hash"
	"io"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// ErrMismatch says that content is not what its digest names.
var ErrMismatch = problem.Invalidf("the content does not match its SHA-256")

// Verify returns a reader of size bytes of content. If they do not have the digest, it gives ErrMismatch
// in place of the last of them, so that a consumer that stops at size cannot miss the error.
func Verify(content io.Reader, digest Digest, size int64) io.Reader {
	return &verifier{content: content, digest: digest, left: size, hash: sha256.New()}
}

type verifier struct {
	content io.Reader
	digest  Digest
	left    int64
	hash    hash.Hash
}

func (v *verifier) Read(p []byte) (n int, err error) {
	if v.left > 0 {
		n, err = v.content.Read(p[:min(int64(len(p)), v.left)])
		v.hash.Write(p[:n])
		v.left -= int64(n)
	}
	switch {
	case v.left > 0 && errors.Is(err, io.EOF):
		return n, io.ErrUnexpectedEOF
	case v.left > 0:
		return n, err
	case FromSum(v.hash.Sum(nil)) != v.digest:
		return 0, ErrMismatch
	}
	return n, io.EOF
}

package redact

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"math"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/support/problem"
)

const (
	// tokenSeparator separates a peer's token from its fingerprints, and names their format.
	tokenSeparator = ".fp1."
	// maxFingerprints keeps a token within the 64 KiB of headers that the controller reads.
	maxFingerprints = 4000
	// headBytes is how much of a form's start its anchor covers.
	headBytes = 8
	// maxWork bounds the bytes that a Matcher hashes, however its fingerprints were chosen.
	maxWork = 256 << 20
	// workPerDigest is the fixed cost of a digest, in bytes hashed.
	workPerDigest = 128
)

// A fingerprint is a form's length, its anchor and its digest. The anchor is a
// short, cheap hash of the form's start, which rules out nearly every position in a text.
type (
	anchor [2]byte
	digest [6]byte
)

// hasher makes anchors and digests that are keyed by one token.
type hasher struct {
	mac        hash.Hash
	multiplier uint64
}

func newHasher(token string) hasher {
	key := sha256.Sum256([]byte(token))
	return hasher{mac: hmac.New(sha256.New, []byte(token)), multiplier: binary.BigEndian.Uint64(key[:]) | 1}
}

func (h hasher) anchor(form []byte) anchor {
	var head [headBytes]byte
	copy(head[:], form)
	product := binary.LittleEndian.Uint64(head[:]) * h.multiplier
	return anchor{byte(product >> 56), byte(product >> 48)}
}

func (h hasher) digest(form []byte) digest {
	h.mac.Reset()
	h.mac.Write(form)
	return digest(h.mac.Sum(nil))
}

// AddFingerprints returns a peer's token with the fingerprints of the secrets after it.
// With no secrets, that is the token itself.
func AddFingerprints(token string, secrets []string) (string, error) {
	forms := Forms(secrets)
	if len(forms) == 0 {
		return token, nil
	}
	if len(forms) > maxFingerprints {
		return "", fmt.Errorf("its secrets have too many lines to be masked: %d with their spellings in JSON, and the limit is %d", len(forms), maxFingerprints)
	}
	h := newHasher(token)
	var packed []byte
	for _, form := range forms {
		start, sum := h.anchor([]byte(form)), h.digest([]byte(form))
		packed = binary.AppendUvarint(packed, uint64(len(form)))
		packed = append(append(packed, start[:]...), sum[:]...)
	}
	return token + tokenSeparator + base64.RawURLEncoding.EncodeToString(packed), nil
}

// BareToken returns a token without its fingerprints.
func BareToken(sent string) string {
	token, _, _ := strings.Cut(sent, tokenSeparator)
	return token
}

// Matcher masks a peer's token, and the secrets whose fingerprints came with it. It serves one request.
type Matcher struct {
	hasher  hasher
	heads   []int // the distinct lengths that anchors cover, longest first
	lengths map[head][]int
	digests map[digest]bool
	work    int
}

// head is an anchor, with the number of bytes that it covers.
type head struct {
	anchor anchor
	size   uint16
}

var errDamaged = errors.New("the fingerprints at the end of the token are damaged: send HEDDLE_TOKEN whole")

// NewMatcher reads a token as the peer sent it.
func NewMatcher(sent string) (*Matcher, error) {
	token, encoded, _ := strings.Cut(sent, tokenSeparator)
	packed, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return nil, errDamaged
	}
	m := &Matcher{hasher: newHasher(token), lengths: map[head][]int{}, digests: map[digest]bool{}}
	for count := 0; len(packed) > 0; count++ {
		length, size := binary.Uvarint(packed)
		end := size + len(anchor{}) + len(digest{})
		if size <= 0 || end > len(packed) || length == 0 || length > math.MaxInt32 || count == maxFingerprints {
			return nil, errDamaged
		}
		m.add(int(length), anchor(packed[size:]), digest(packed[end-len(digest{}):]))
		packed = packed[end:]
	}
	for _, form := range [][]byte{[]byte(token), []byte(sent)} {
		if len(form) > 0 {
			m.add(len(form), m.hasher.anchor(form), m.hasher.digest(form))
		}
	}
	return m, nil
}

func (m *Matcher) add(length int, start anchor, sum digest) {
	size := min(length, headBytes)
	key := head{start, uint16(size)}
	m.heads = insertDescending(m.heads, size)
	m.lengths[key] = insertDescending(m.lengths[key], length)
	m.digests[sum] = true
}

func insertDescending(set []int, n int) []int {
	at, found := slices.BinarySearchFunc(set, n, func(a, b int) int { return b - a })
	if found {
		return set
	}
	return slices.Insert(set, at, n)
}

// Mask replaces each match with Stars, the longest first. The result is fully masked only if Err is nil afterwards.
func (m *Matcher) Mask(text []byte) []byte {
	var masked []byte
	for len(text) > 0 {
		length := m.match(text)
		if length > 0 {
			masked, text = append(masked, Stars...), text[length:]
		} else {
			masked, text = append(masked, text[0]), text[1:]
		}
	}
	return masked
}

// Find returns each secret that occurs in the text, once. The result is complete only if Err is nil afterwards.
func (m *Matcher) Find(text []byte) []string {
	var found []string
	for i := range text {
		if length := m.match(text[i:]); length > 0 && !slices.Contains(found, string(text[i:i+length])) {
			found = append(found, string(text[i:i+length]))
		}
	}
	return found
}

// match returns the length of the longest secret that the text starts with, or 0.
func (m *Matcher) match(text []byte) int {
	for _, size := range m.heads {
		if size > len(text) {
			continue
		}
		for _, length := range m.lengths[head{m.hasher.anchor(text[:size]), uint16(size)}] {
			m.work += workPerDigest + min(length, len(text))
			if m.work > maxWork {
				return 0
			}
			if length <= len(text) && m.digests[m.hasher.digest(text[:length])] {
				return length
			}
		}
	}
	return 0
}

// Err returns an error if Mask exceeded maxWork and gave up. The request must then be refused.
func (m *Matcher) Err() error {
	if m.work > maxWork {
		return problem.New(problem.TooLarge, "too_large", "too much of the body resembles this worker's secrets for it to be searched for them: send less text")
	}
	return nil
}

package auth

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
)

const (
	peerPrefix = "hp_"
	// cacheTTL is how long a revoked or expired token may still be accepted.
	cacheTTL = time.Second
)

type digest = [sha256.Size]byte

var adminCaller = Caller{ID: "admin", Name: "admin", Role: Admin}

// Authority checks tokens, and makes them.
type Authority struct {
	db    *db.DB
	admin digest
	key   []byte

	mu       sync.Mutex
	cache    map[digest]Caller
	cachedAt time.Time
}

// New makes an authority that also accepts adminToken, which is never stored. The key belongs to the installation, so
// every replica makes the same signatures.
func New(database *db.DB, adminToken string, key []byte) *Authority {
	return &Authority{db: database, admin: sha256.Sum256([]byte(adminToken)), key: key}
}

// PeerToken returns a peer's token, which is the same each time. The nonce stops it from being accepted for a later
// peer with the same id, after the database is restored to an earlier point.
func (a *Authority) PeerToken(id peer.ID, nonce string) string {
	return peerPrefix + id.String() + "_" + sign(a.key, strings.TrimSpace("peer "+id.String()+" "+nonce))
}

func sign(key []byte, message string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(message))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// Authenticate returns the caller that a token stands for.
func (a *Authority) Authenticate(ctx context.Context, secret string) (Caller, error) {
	hash := sha256.Sum256([]byte(secret))
	switch {
	case secret == "":
		return Caller{}, unauthenticated("this needs a token: send the header Authorization: Bearer TOKEN")
	case hmac.Equal(hash[:], a.admin[:]):
		return adminCaller, nil
	case strings.HasPrefix(secret, peerPrefix):
		return a.findPeer(ctx, secret)
	}
	cache, caller, known := a.cached(hash)
	if known {
		return caller, nil
	}
	var err error
	if strings.HasPrefix(secret, sessionPrefix) || strings.HasPrefix(secret, linkPrefix) {
		caller, err = a.findPass(ctx, secret)
	} else {
		caller, err = a.findToken(ctx, hash)
	}
	if err == nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		// This is the map from before the look-up, so a result that raced with dropCache is not cached.
		cache[hash] = caller
	}
	return caller, err
}

func (a *Authority) cached(hash digest) (cache map[digest]Caller, caller Caller, known bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.cachedAt) > cacheTTL {
		a.cache, a.cachedAt = map[digest]Caller{}, time.Now()
	}
	caller, known = a.cache[hash]
	return a.cache, caller, known
}

func (a *Authority) dropCache() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cachedAt = time.Time{}
}

func (a *Authority) findToken(ctx context.Context, hash digest) (Caller, error) {
	var row *db.TokenFindRow
	err := a.db.Single(func(q *db.Queries) (err error) {
		row, err = q.TokenFind(ctx, hash[:])
		return err
	})
	switch {
	case errors.Is(err, db.ErrNoRows):
		return Caller{}, errUnknownToken
	case err != nil:
		return Caller{}, err
	case row.Expired:
		return Caller{}, unauthenticated("this token expired at %s", problem.Time(row.Token.ExpiresAt))
	}
	t := row.Token
	return Caller{ID: "token " + t.ID, Name: t.Name, Role: Role(t.Role), Project: t.Project, AgentID: t.AgentID, tokenID: t.ID}, nil
}

func (a *Authority) findPeer(ctx context.Context, secret string) (Caller, error) {
	text, _, _ := strings.Cut(strings.TrimPrefix(secret, peerPrefix), "_")
	id := peer.ParseID(text)
	var row *db.PeerGetRow
	err := a.db.Read(ctx, func(tx *db.Tx) (err error) {
		row, err = tx.PeerGet(ctx, id)
		return err
	})
	switch {
	case errors.Is(err, db.ErrNoRows):
		return Caller{}, errUnknownToken
	case err != nil:
		return Caller{}, err
	case !hmac.Equal([]byte(secret), []byte(a.PeerToken(id, row.Peer.Nonce))):
		return Caller{}, errUnknownToken
	case row.Peer.Outcome != "":
		return Caller{}, unauthenticated("this token was peer %s's, which has ended or was lost", id)
	}
	p, name := row.Peer, "peer "+id.String()
	if p.RunID != 0 {
		return Caller{ID: name, Name: name, Role: RunPeer, RunID: p.RunID}, nil
	}
	return Caller{ID: name, Name: name, Role: Worker, Project: row.Project, Peer: id, Nonce: p.Nonce, BeadID: p.BeadID, Attempt: p.Attempt, Kind: p.Kind, Params: p.Params}, nil
}

var errUnknownToken = unauthenticated("this controller does not know the token; it may have been revoked")

func unauthenticated(format string, args ...any) error {
	return problem.New(problem.Unauthenticated, "unauthenticated", format, args...)
}

package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"strings"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/support/problem"
)

const (
	sessionPrefix = "hs_"
	linkPrefix    = "hl_"

	sessionTTL = 7 * 24 * time.Hour
	linkTTL    = time.Hour
)

// Pass is a secret that stands for a token until it expires: a session's, or a sign-in link's code.
type Pass struct {
	Secret    string
	ExpiresAt time.Time
}

var errNoSession = unauthenticated("this session or sign-in link has ended: it expired, was used or signed out, or its token was revoked")

// CreateLink makes a code that can be exchanged, once, for a session of the caller's token.
func (a *Authority) CreateLink(ctx context.Context) (Pass, error) {
	return a.issue(ctx, linkPrefix, linkTTL)
}

// CreateSession makes a session of the caller's token. If the caller used a sign-in link, the link is consumed.
func (a *Authority) CreateSession(ctx context.Context) (Pass, error) {
	return a.issue(ctx, sessionPrefix, sessionTTL)
}

func (a *Authority) issue(ctx context.Context, prefix string, ttl time.Duration) (Pass, error) {
	caller := From(ctx)
	if caller.pass != "" && caller.Role != Link {
		return Pass{}, Forbid("a session cannot be made to outlive itself: sign in with a token")
	}
	pass := Pass{Secret: prefix + rand.Text()}
	err := a.db.Write(ctx, db.Short, func(tx *db.Tx) (err error) {
		if caller.Role == Link {
			deleted, err := tx.SessionDelete(ctx, []byte(caller.pass))
			if err != nil {
				return err
			}
			if deleted == 0 {
				return errNoSession
			}
		}
		pass.ExpiresAt, err = tx.SessionInsert(ctx, a.passHash(pass.Secret, caller.tokenID == ""), caller.tokenID, ttl.Seconds())
		return err
	})
	return pass, err
}

// passHash returns the key under which a pass is stored. The admin token has no row whose deletion would end its
// passes, so it is mixed into their hashes: once it is changed, none of them is found.
func (a *Authority) passHash(secret string, ofAdminToken bool) []byte {
	if ofAdminToken {
		secret = sign(a.admin[:], secret)
	}
	hash := sha256.Sum256([]byte(secret))
	return hash[:]
}

// findPass returns the caller of the token that a pass stands for.
func (a *Authority) findPass(ctx context.Context, secret string) (Caller, error) {
	var row *db.SessionFindRow
	err := a.db.Single(func(q *db.Queries) (err error) {
		row, err = q.SessionFind(ctx, [][]byte{a.passHash(secret, false), a.passHash(secret, true)})
		return err
	})
	caller := adminCaller
	switch {
	case errors.Is(err, db.ErrNoRows):
		return Caller{}, errNoSession
	case err != nil:
		return Caller{}, err
	case row.TokenHash != nil:
		caller, err = a.findToken(ctx, digest(row.TokenHash))
	}
	caller.pass = string(row.Hash)
	if strings.HasPrefix(secret, linkPrefix) {
		caller.Role = Link
	}
	return caller, err
}

// EndSession deletes the caller's session. Other replicas notice within cacheTTL.
func (a *Authority) EndSession(ctx context.Context) error {
	pass := From(ctx).pass
	if pass == "" {
		return problem.New(problem.Conflict, "not_a_session", "this is a token, not a session: revoke it to end it")
	}
	defer a.dropCache()
	return a.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		_, err := tx.SessionDelete(ctx, []byte(pass))
		return err
	})
}

package auth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/support/duration"
	"github.com/heddle-run/heddle/internal/support/problem"
)

const tokenPrefix = "ht_"

// Grant is what a new token may do, and for how long.
type Grant struct {
	Role      Role
	Name      string
	Project   string
	AgentID   string
	ExpiresIn *duration.Duration // nil: never
}

func (g *Grant) check() error {
	switch {
	case g.Project != "" && g.Role != Member && g.Role != Reader:
		return problem.Invalidf("only a member's or a reader's token can be for one project").At("project")
	case g.AgentID != "" && g.Role != Agent:
		return problem.Invalidf("only an agent's token can be for one agent").At("agentId")
	case g.ExpiresIn != nil && *g.ExpiresIn == 0:
		return problem.Invalidf("must be above 0s; leave it out for a token that never expires").At("expiresIn")
	case g.Project != "":
		return problem.Under(problem.CheckName("project", g.Project), "project")
	}
	return nil
}

// CreateToken stores a token's hash, and returns its secret. The secret is derived from the creator's own, so that a
// retried request gets the same one although it cannot be recovered from the database.
func (a *Authority) CreateToken(ctx context.Context, g Grant, key db.Key, creatorSecret string) (token db.Token, secret string, err error) {
	if err := g.check(); err != nil {
		return token, "", err
	}
	type created struct {
		Token db.Token
		Salt  string
	}
	derive := func(salt string) string { return tokenPrefix + sign([]byte(creatorSecret), salt) }
	var result created
	err = a.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		result, err = db.Once(ctx, tx, key, func() (created, error) {
			now, err := tx.Now(ctx)
			if err != nil {
				return created{}, err
			}
			id, salt := strings.ToLower(rand.Text()[:10]), rand.Text()
			hash := sha256.Sum256([]byte(derive(salt)))
			row := db.TokenInsertParams{
				ID: id, Hash: hash[:], Name: cmp.Or(g.Name, string(g.Role)+"-"+id), Role: string(g.Role),
				Project: g.Project, AgentID: g.AgentID, CreatedAt: now,
			}
			if g.ExpiresIn != nil {
				row.ExpiresAt = now.Add(g.ExpiresIn.Std())
			}
			stored, err := tx.TokenInsert(ctx, row)
			return created{*stored, salt}, err
		})
		return err
	})
	secret = derive(result.Salt)
	if hash := sha256.Sum256([]byte(secret)); err == nil && !bytes.Equal(hash[:], result.Token.Hash) {
		err = problem.New(problem.Conflict, "idempotency_key_reused", "this Idempotency-Key made token %s, and only the secret that asked then can have it again", result.Token.ID)
	}
	return result.Token, secret, err
}

// Tokens lists the stored tokens, by id.
func (a *Authority) Tokens(ctx context.Context, paging db.Paging) (page db.Page[*db.Token], err error) {
	var after string
	if err := paging.Position(&after); err != nil {
		return page, err
	}
	err = a.db.Read(ctx, func(tx *db.Tx) error {
		rows, err := tx.TokenList(ctx, after, paging.Fetch())
		page = db.PageOf(paging, rows, func(t *db.Token) string { return t.ID })
		return err
	})
	return page, err
}

// Revoke deletes a token. Other replicas notice within cacheTTL.
func (a *Authority) Revoke(ctx context.Context, id string) error {
	err := a.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		deleted, err := tx.TokenDelete(ctx, id)
		if err == nil && deleted == 0 {
			// The id is not echoed: it may be a secret, given by mistake.
			return problem.New(problem.NotFound, "token_not_found", "there is no token with that id")
		}
		return err
	})
	a.dropCache()
	return err
}

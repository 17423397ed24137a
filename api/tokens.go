package api

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func (s *Server) ListTokens(ctx context.Context, req ListTokensRequestObject) (ListTokensResponseObject, error) {
	page, err := s.Auth.Tokens(ctx, paging(req.Params.After, req.Params.Limit))
	return ListTokens200JSONResponse{Items: lists.Map(page.Items, tokenOf), Next: orNull(page.Next)}, err
}

func (s *Server) CreateToken(ctx context.Context, req CreateTokenRequestObject) (CreateTokenResponseObject, error) {
	b, c := req.Body, requestInfoOf(ctx)
	grant := auth.Grant{Role: b.Role, Name: b.Name, Project: b.Project, AgentID: b.AgentID, ExpiresIn: b.ExpiresIn}
	row, secret, err := s.Auth.CreateToken(ctx, grant, c.key, c.secret)
	token := tokenOf(&row)
	token.Secret = secret
	return CreateToken201JSONResponse(token), err
}

func (s *Server) RevokeToken(ctx context.Context, req RevokeTokenRequestObject) (RevokeTokenResponseObject, error) {
	return RevokeToken204Response{}, s.Auth.Revoke(ctx, req.Token)
}

func tokenOf(t *db.Token) Token {
	return Token{ID: t.ID, Name: t.Name, Role: auth.Role(t.Role), Project: t.Project, AgentID: t.AgentID, CreatedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt}
}

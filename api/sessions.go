package api

import (
	"context"

	"github.com/heddle-run/heddle/internal/server/auth"
)

func (s *Server) CreateSignInLink(ctx context.Context, _ CreateSignInLinkRequestObject) (CreateSignInLinkResponseObject, error) {
	code, err := s.Auth.CreateLink(ctx)
	return CreateSignInLink201JSONResponse{Path: "/login?code=" + code.Secret, Code: code.Secret, ExpiresAt: code.ExpiresAt}, err
}

func (s *Server) CreateSession(ctx context.Context, _ CreateSessionRequestObject) (CreateSessionResponseObject, error) {
	session, err := s.Auth.CreateSession(ctx)
	return CreateSession201JSONResponse{Secret: session.Secret, ExpiresAt: session.ExpiresAt}, err
}

func (s *Server) GetCaller(ctx context.Context, _ GetCallerRequestObject) (GetCallerResponseObject, error) {
	c := auth.From(ctx)
	return GetCaller200JSONResponse{Name: c.Name, Role: c.Role, Project: c.Project}, nil
}

func (s *Server) EndSession(ctx context.Context, _ EndSessionRequestObject) (EndSessionResponseObject, error) {
	return EndSession204Response{}, s.Auth.EndSession(ctx)
}

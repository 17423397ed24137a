package api

import (
	"context"
	"errors"
)

func (s *Server) AskQuestion(context.Context, AskQuestionRequestObject) (AskQuestionResponseObject, error) {
	return nil, errors.ErrUnsupported
}

func (s *Server) AnswerQuestion(context.Context, AnswerQuestionRequestObject) (AnswerQuestionResponseObject, error) {
	return nil, errors.ErrUnsupported
}

func (s *Server) NudgeBead(context.Context, NudgeBeadRequestObject) (NudgeBeadResponseObject, error) {
	return nil, errors.ErrUnsupported
}

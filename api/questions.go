package api

import "context"

func (s *Server) AskQuestion(ctx context.Context, req AskQuestionRequestObject) (AskQuestionResponseObject, error) {
	b, err := beadReply(s.Graph.Ask(ctx, ref(req.Project, req.ID), req.Body.Text, requestInfoOf(ctx).key))
	return AskQuestion200JSONResponse{b}, err
}

func (s *Server) AnswerQuestion(ctx context.Context, req AnswerQuestionRequestObject) (AnswerQuestionResponseObject, error) {
	b, err := beadReply(s.Graph.Answer(ctx, ref(req.Project, req.ID), req.Body.Text, requestInfoOf(ctx).key))
	return AnswerQuestion200JSONResponse{b}, err
}

func (s *Server) NudgeBead(ctx context.Context, req NudgeBeadRequestObject) (NudgeBeadResponseObject, error) {
	b, err := beadReply(s.Graph.Nudge(ctx, ref(req.Project, req.ID), req.Body.Text, requestInfoOf(ctx).key))
	return NudgeBead200JSONResponse{b}, err
}

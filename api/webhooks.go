package api

import (
	"cmp"
	"context"

	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/webhook"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/webhooks"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// PresentEvent gives an event as the API shows it, for the body of a delivery.
func PresentEvent(e events.Entry) any { return eventOf(e) }

func (s *Server) ListWebhooks(ctx context.Context, req ListWebhooksRequestObject) (ListWebhooksResponseObject, error) {
	page, err := s.Webhooks.List(ctx, paging(req.Params.After, req.Params.Limit))
	return ListWebhooks200JSONResponse{Items: lists.Map(page.Items, webhookOf), Next: orNull(page.Next)}, err
}

func (s *Server) CreateWebhook(ctx context.Context, req CreateWebhookRequestObject) (CreateWebhookResponseObject, error) {
	b, info := req.Body, requestInfoOf(ctx)
	request := webhook.Request{URL: b.URL, Kinds: b.Kinds, Project: b.Project, Format: b.Format, DashboardURL: cmp.Or(b.DashboardURL, info.origin)}
	created, secret, err := s.Webhooks.Create(ctx, request, info.key)
	reply := webhookOf(created)
	reply.Secret = secret
	return CreateWebhook201JSONResponse(reply), err
}

func (s *Server) DeleteWebhook(ctx context.Context, req DeleteWebhookRequestObject) (DeleteWebhookResponseObject, error) {
	return DeleteWebhook204Response{}, s.Webhooks.Remove(ctx, req.Webhook)
}

func (s *Server) TestWebhook(ctx context.Context, req TestWebhookRequestObject) (TestWebhookResponseObject, error) {
	call, cancel := s.withShutdown(ctx)
	defer cancel()
	result, err := s.Webhooks.Test(call, req.Webhook)
	return TestWebhook200JSONResponse{ID: req.Webhook, Delivered: result.Failure == "", Status: result.Status, Error: result.Failure}, err
}

func webhookOf(w webhooks.Webhook) Webhook {
	s, h := w.Subscription, w.Health
	return Webhook{
		ID: w.ID, URL: webhook.WithoutPassword(s.URL), Kinds: lists.Map(s.Kinds, func(kind event.Kind) string { return string(kind) }),
		Project: s.Project, Format: string(s.Format), DashboardURL: s.DashboardURL, CreatedAt: w.CreatedAt,
		State: string(h.State()), Pending: w.Pending, Dropped: h.Dropped, LastError: h.LastError, DeliveredAt: h.DeliveredAt, NextTryAt: w.NextTryAt,
	}
}

package dashboard

import (
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
)

func loadWebhooks(v *visit) ([]client.Webhook, error) {
	return client.Collect(v.api.Webhooks(v.Context(), client.ListWebhooksParams{Limit: new(client.MaxLimit)}), 0)
}

func webhooks(v *visit) (view.Page, error) {
	hooks, err := loadWebhooks(v)
	return view.Webhooks(hooks), err
}

func addWebhook(v *visit) (outcome, error) {
	reply, err := v.api.CreateWebhookWithResponse(v.Context(), &client.CreateWebhookParams{IdempotencyKey: v.key()}, client.NewWebhook{
		URL: v.text("url"), Kinds: split(v.text("kinds"), ", "), Project: v.text("project"), Format: v.text("format"), DashboardURL: origin(v.Request),
	})
	if client.Code(err) == "project_not_found" {
		return outcome{}, invalid("project", "%v", err)
	}
	if err != nil {
		return outcome{}, err
	}
	return noticef("Added webhook %s. Copy its secret now, since it cannot be shown again: %s", reply.JSON201.ID, reply.JSON201.Secret), nil
}

func testWebhook(v *visit) (outcome, error) {
	reply, err := v.api.TestWebhookWithResponse(v.Context(), v.PathValue("webhook"))
	if err != nil {
		return outcome{}, err
	}
	if !reply.JSON200.Delivered {
		return outcome{}, &client.Problem{Status: http.StatusConflict, Code: "not_delivered", Detail: "not delivered: " + reply.JSON200.Error}
	}
	return noticef("Delivered: the receiver answered %d", reply.JSON200.Status), nil
}

func removeWebhookDialog(v *visit) (templ.Component, error) {
	hooks, err := loadWebhooks(v)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(hooks, func(w client.Webhook) bool { return w.ID == v.PathValue("webhook") })
	if i < 0 {
		return nil, errNoPage
	}
	return view.WebhookRemove(hooks[i]), nil
}

func removeWebhook(v *visit) (outcome, error) {
	_, err := v.api.DeleteWebhookWithResponse(v.Context(), v.PathValue("webhook"))
	return noticef("Removed webhook %s", v.PathValue("webhook")), err
}

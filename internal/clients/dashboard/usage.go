package dashboard

import (
	"cmp"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
	"github.com/heddle-run/heddle/internal/support/duration"
)

// since reads the start of a page's period, which is a time or a length of time before now. It is nil if there is none.
func (v *visit) since() (*time.Time, error) {
	text := v.text("since")
	if text == "" {
		return nil, nil
	}
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return &at, nil
	}
	length, err := duration.Parse(text)
	if err != nil {
		return nil, invalid("since", "since is %.100q: write a length of time such as 8h, or a time such as 2030-01-31T08:00:00Z", text)
	}
	return new(time.Now().Add(-length.Std())), nil
}

func loadUsage(v *visit, params client.GetUsageParams) (client.Usage, error) {
	found, err := v.api.GetUsageWithResponse(v.Context(), v.project(), &params)
	if err != nil {
		return client.Usage{}, err
	}
	return *found.JSON200, nil
}

func usage(v *visit) (view.Page, error) {
	project, err := loadProject(v)
	if err != nil {
		return view.Page{}, err
	}
	since, err := v.since()
	if err != nil {
		return view.Page{}, err
	}
	by := client.GetUsageParamsBy(cmp.Or(v.text("by"), "bead"))
	sums, err := loadUsage(v, client.GetUsageParams{Bead: v.optional("bead"), Since: since, By: &by})
	return view.Usage(project, sums, string(by)), err
}

func digest(v *visit) (view.Page, error) {
	project, err := loadProject(v)
	if err != nil {
		return view.Page{}, err
	}
	since, err := v.since()
	if err != nil {
		return view.Page{}, err
	}
	found, err := v.api.GetDigestWithResponse(v.Context(), v.project(), &client.GetDigestParams{Since: since})
	if err != nil {
		return view.Page{}, err
	}
	return view.Digest(project, *found.JSON200), nil
}

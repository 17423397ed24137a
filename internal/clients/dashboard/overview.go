package dashboard

import (
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
)

func overview(v *visit) (view.Page, error) {
	work, err := loadWork(v)
	if err != nil {
		return view.Page{}, err
	}
	fleet, err := loadFleet(v)
	if err != nil {
		return view.Page{}, err
	}
	needs, err := loadInbox(v, inboxParams(v, nil, inboxOnOverview))
	return view.Overview(work, fleet, needs), err
}

// projects lists them, or opens the only one.
func projects(v *visit) (view.Page, error) {
	first, err := client.Collect(v.api.Projects(v.Context(), client.ListProjectsParams{Limit: new(2)}), 2)
	if err != nil {
		return view.Page{}, err
	}
	if len(first) == 1 {
		return view.Page{}, redirectTo(view.ProjectPath(first[0].Name))
	}
	work, err := loadWork(v)
	return view.Projects(work), err
}

func loadWork(v *visit) (view.Work, error) {
	all, err := v.api.GetOverviewWithResponse(v.Context())
	if err != nil {
		return view.Work{}, err
	}
	work := view.Work{Overview: *all.JSON200, Settings: map[string]client.Project{}}
	for p, err := range v.api.Projects(v.Context(), client.ListProjectsParams{Limit: new(client.MaxLimit)}) {
		if err != nil {
			return view.Work{}, err
		}
		work.Settings[p.Name] = p
	}
	return work, nil
}

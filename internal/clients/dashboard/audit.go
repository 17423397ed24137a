package dashboard

import (
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
)

func audit(v *visit) (view.Page, error) {
	frame, err := loadFrame(v)
	if err != nil {
		return view.Page{}, err
	}
	found, err := v.api.GetAuditWithResponse(v.Context(), v.project(), &client.GetAuditParams{Epic: v.optional("epic")})
	if err != nil {
		return view.Page{}, err
	}
	return view.Audit(frame, *found.JSON200), nil
}

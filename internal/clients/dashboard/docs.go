package dashboard

import (
	"net/http"

	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
)

// docs is open to all, as /openapi.yaml is.
func (d *dashboard) docs(w http.ResponseWriter, r *http.Request) {
	v, _ := d.identify(r) // only to show who is signed in
	render(w, v, http.StatusOK, view.Document(view.Docs(d.reference())))
}

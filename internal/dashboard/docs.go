package dashboard

import (
	"net/http"
	"sync"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/internal/dashboard/reference"
	"github.com/heddle-run/heddle/internal/dashboard/view"
)

var apiReference = sync.OnceValues(func() (*reference.API, error) { return reference.Read(heddle.OpenAPI) })

// docs is open to all, as /openapi.yaml is.
func (d *dashboard) docs(w http.ResponseWriter, r *http.Request) {
	v, _ := d.identify(r) // only to show who is signed in
	api, err := apiReference()
	if err != nil {
		d.refuse(w, v, err)
		return
	}
	render(w, v, http.StatusOK, view.Document(view.Docs(api)))
}

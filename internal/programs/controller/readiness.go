package controller

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/heddle-run/heddle/db"
)

// When /readyz fails because of the database, its reply has UnreadyHeader with the value UnreadyDatabase.
const (
	UnreadyHeader   = "Heddle-Unready"
	UnreadyDatabase = "database"
)

// serveReadiness serves /readyz. That needs no token, so it gives only the kind of failure and never the error, which
// may name a host or a user.
func (c *Controller) serveReadiness(w http.ResponseWriter, r *http.Request) {
	cause := "shutting down"
	if c.api.Serving.Err() == nil {
		err := c.db.Check(r.Context())
		if err == nil {
			fmt.Fprintln(w, "ok")
			return
		}
		cause = "the check was cut short"
		if trouble, ok := errors.AsType[*db.Trouble](err); ok {
			cause = string(trouble.Cause)
			w.Header().Set(UnreadyHeader, UnreadyDatabase)
		}
	}
	w.Header().Set("Retry-After", "1")
	http.Error(w, cause, http.StatusServiceUnavailable)
}

package dashboard

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
)

// visit is a browser's request, with an API client that acts as its user.
type visit struct {
	*http.Request
	api    *client.Client
	caller client.Caller
}

func (v *visit) project() string { return v.PathValue("project") }
func (v *visit) bead() string    { return v.PathValue("bead") }

// text returns a field of the query or the form, trimmed, with CRLF turned into LF.
func (v *visit) text(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(v.FormValue(name), "\r\n", "\n"))
}

// optional is nil for a field that is empty.
func (v *visit) optional(name string) *string {
	if v.text(name) == "" {
		return nil
	}
	return new(v.text(name))
}

// number returns a field clamped between least and most, or fallback if it is not a number.
func (v *visit) number(name string, fallback, least, most int) int {
	n, err := strconv.Atoi(v.text(name))
	if err != nil {
		return fallback
	}
	return min(max(n, least), most)
}

// list splits a field at commas and line ends.
func (v *visit) list(name string) []string {
	return split(v.text(name), ",\n")
}

func split(text, separators string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// key returns the form's idempotency key, so that a form that is sent twice, as after a lost reply, acts once.
func (v *visit) key() *string { return v.optional("key") }

// scripted reports whether the dashboard's script sent the request, and so wants errors as JSON.
func (v *visit) scripted() bool { return v.Header.Get("Heddle-Script") != "" }

// narrow reports whether the script found its window narrow and upright.
func (v *visit) narrow() bool { return v.Header.Get("Heddle-Script") == "narrow" }

// redirectTo, returned as an error, sends the browser to another page.
type redirectTo string

func (e redirectTo) Error() string { return "see " + string(e) }

// outcome is what a form did.
type outcome struct {
	Notice   string `json:"notice,omitempty"`
	Location string `json:"location,omitempty"` // where to go; without one, the page stays
}

func noticef(format string, args ...any) outcome {
	return outcome{Notice: fmt.Sprintf(format, args...)}
}

func (d *dashboard) page(load func(*visit) (view.Page, error)) http.HandlerFunc {
	return d.signedIn(func(w http.ResponseWriter, v *visit) error {
		page, err := load(v)
		if err == nil {
			render(w, v, http.StatusOK, view.Document(page))
		}
		return err
	})
}

// dialog serves a form that the script shows over the page, where the page's live updates do not touch it.
func (d *dashboard) dialog(load func(*visit) (templ.Component, error)) http.HandlerFunc {
	return d.signedIn(func(w http.ResponseWriter, v *visit) error {
		dialog, err := load(v)
		if err == nil {
			render(w, v, http.StatusOK, dialog)
		}
		return err
	})
}

func (d *dashboard) action(act func(*visit) (outcome, error)) http.HandlerFunc {
	return d.signedIn(func(w http.ResponseWriter, v *visit) error {
		if err := v.ParseForm(); err != nil {
			if _, large := errors.AsType[*http.MaxBytesError](err); large {
				return &client.Problem{Status: http.StatusRequestEntityTooLarge, Code: "too_large", Detail: "a form may hold at most 1 MiB of text"}
			}
			return invalid("", "the form cannot be read: %v", err)
		}
		done, err := act(v)
		if err == nil {
			reply(w, http.StatusOK, done)
		}
		return err
	})
}

func (d *dashboard) signedIn(serve func(http.ResponseWriter, *visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v, err := d.identify(r)
		if err == nil {
			err = serve(w, v)
		}
		if err != nil {
			d.refuse(w, v, err)
		}
	}
}

func (d *dashboard) notFound(w http.ResponseWriter, r *http.Request) {
	v, _ := d.identify(r) // only to show who is signed in
	d.refuse(w, v, errNoPage)
}

var errNoPage = &client.Problem{Status: http.StatusNotFound, Code: "not_found", Detail: "there is no such page"}

// invalid returns an error to show beside a form's field.
func invalid(field, format string, args ...any) error {
	return &client.Problem{Status: http.StatusBadRequest, Code: "invalid", Detail: fmt.Sprintf(format, args...), Field: strings.Fields(field)}
}

// atField attaches the API's refusal of some input to the form's field that it came from.
func atField(field string, err error) error {
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Status == http.StatusBadRequest {
		return invalid(field, "%s", p.Detail)
	}
	return err
}

// refuse is the only place where an error becomes a reply.
func (d *dashboard) refuse(w http.ResponseWriter, v *visit, err error) {
	if to, ok := errors.AsType[redirectTo](err); ok {
		http.Redirect(w, v.Request, string(to), http.StatusSeeOther)
		return
	}
	p := d.problem(v, err)
	conflict, isConflict := errors.AsType[*editConflict](err)
	switch {
	case v.scripted() && isConflict:
		reply(w, p.Status, conflict)
	case v.scripted():
		reply(w, p.Status, p)
	case p.Status == http.StatusUnauthorized && v.Method != http.MethodPost:
		http.Redirect(w, v.Request, "/login?next="+url.QueryEscape(v.URL.RequestURI()), http.StatusSeeOther)
	default:
		render(w, v, p.Status, view.Document(view.Trouble(p)))
	}
}

// problem converts err to what the user is shown. It logs an unexpected error, and hides its text.
func (d *dashboard) problem(v *visit, err error) *client.Problem {
	if p, ok := errors.AsType[*client.Problem](err); ok {
		return p
	}
	if v.Context().Err() == nil {
		d.log.Error("dashboard request failed", "path", v.URL.Path, "error", err)
	}
	return &client.Problem{Status: http.StatusInternalServerError, Code: "internal", Detail: "the controller could not do this; its log has the cause"}
}

// origin is the address by which the browser knows the controller.
func origin(r *http.Request) string {
	if encrypted(r) {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func render(w http.ResponseWriter, v *visit, status int, c templ.Component) {
	viewer := view.Viewer{Caller: v.caller, URL: v.URL, Origin: origin(v.Request)}
	if theme, err := v.Cookie("heddle_theme"); err == nil {
		viewer.Theme = theme.Value
	}
	templ.Handler(c, templ.WithStatus(status)).ServeHTTP(w, v.WithContext(view.With(v.Context(), viewer)))
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the browser has gone
}

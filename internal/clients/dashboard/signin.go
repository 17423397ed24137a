package dashboard

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
)

const sessionCookie = "heddle_session"

// identify asks the API whose session the cookie holds. Even with an error it returns a usable visit, which is
// anonymous.
func (d *dashboard) identify(r *http.Request) (*visit, error) {
	v := &visit{Request: r}
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return v, &client.Problem{Status: http.StatusUnauthorized, Code: "unauthenticated", Detail: "sign in first"}
	}
	v.api = d.client(cookie.Value)
	caller, err := v.api.GetCallerWithResponse(r.Context())
	if err != nil {
		return v, err
	}
	v.caller = *caller.JSON200
	return v, nil
}

// signInPage shows the form, or follows a link that signs in once.
func (d *dashboard) signInPage(w http.ResponseWriter, r *http.Request) {
	v, err := d.identify(r)
	form := view.SignInForm{Next: localPath(v.text("next"))}
	code := v.text("code")
	switch {
	case code == "":
	case r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Site") == "cross-site":
		// Another site must not be able to choose whom a visitor is signed in as, so a cross-site link needs a click.
		form.Code = code
	case d.openSession(w, v, code) == nil || err == nil: // a used link still leads a signed-in user in
		http.Redirect(w, r, form.Next, http.StatusSeeOther)
		return
	default:
		form.Error = "That link has been used, or has expired. Sign in with a token instead."
	}
	render(w, &visit{Request: r}, http.StatusOK, view.Document(view.SignIn(form)))
}

func (d *dashboard) signIn(w http.ResponseWriter, r *http.Request) {
	v := &visit{Request: r}
	form := view.SignInForm{Next: localPath(v.text("next"))}
	err := d.openSession(w, v, strings.TrimSpace(r.PostFormValue("token")))
	if err == nil {
		http.Redirect(w, r, form.Next, http.StatusSeeOther)
		return
	}
	p := d.problem(v, err)
	form.Error = p.Detail
	render(w, v, p.Status, view.Document(view.SignIn(form)))
}

func (d *dashboard) openSession(w http.ResponseWriter, v *visit, token string) error {
	session, err := d.client(token).CreateSessionWithResponse(v.Context())
	if err != nil {
		return err
	}
	// The cookie gets a Max-Age and not an expiry time, because the browser's clock may be wrong.
	setSession(w, v.Request, session.JSON201.Secret, int(time.Until(session.JSON201.ExpiresAt).Seconds()))
	return nil
}

func (d *dashboard) signOut(w http.ResponseWriter, r *http.Request) {
	v, err := d.identify(r)
	if err == nil {
		_, err = v.api.EndSessionWithResponse(r.Context())
	}
	if client.Transient(err) { // the session may still be valid, so do not show the user as signed out
		d.refuse(w, v, err)
		return
	}
	setSession(w, r, "", -1)
	http.Redirect(w, r, "/login", http.StatusSeeOther)
}

func setSession(w http.ResponseWriter, r *http.Request, secret string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie, Value: secret, Path: "/", MaxAge: maxAge, HttpOnly: true, Secure: encrypted(r),
		SameSite: http.SameSiteLaxMode, // so that a link to a bead opens it; no GET changes anything
	})
}

// encrypted reports whether the browser speaks HTTPS, to us or to a proxy.
func encrypted(r *http.Request) bool {
	return r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
}

// localPath returns target if it is a path on this site, and otherwise "/". It refuses backslashes, which browsers read
// as slashes.
func localPath(target string) string {
	if _, err := url.Parse(target); err != nil || !strings.HasPrefix(target, "/") || strings.HasPrefix(target, "//") || strings.Contains(target, `\`) {
		return "/"
	}
	return target
}

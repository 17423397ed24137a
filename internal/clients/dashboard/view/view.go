// Package view owns the dashboard's HTML and SVG, and its wording. The API's
// values go in and markup comes out; it calls nothing and decides no access:
// a button that a role may not use is merely left out.
package view

//go:generate go tool -modfile=../../../../tools/go.mod templ generate -log-level=warn

import (
	"context"
	"net/url"

	"github.com/a-h/templ"

	"github.com/heddle-run/heddle/client"
)

// Page is what goes inside the frame that all pages share.
type Page struct {
	title   string
	section string // the path of the tab that it belongs under
	live    bool   // the script keeps it current
	wide    bool
	body    templ.Component
}

// Viewer is the user who requested a page, and the page's address.
type Viewer struct {
	client.Caller // zero for nobody
	URL           *url.URL
	Origin        string // as the browser knows the controller
	Theme         string // "light", "dark", or anything else for the system's
}

type viewerKey struct{}

// With returns a context in which components render for the viewer.
func With(ctx context.Context, v Viewer) context.Context {
	return context.WithValue(ctx, viewerKey{}, v)
}

func viewer(ctx context.Context) Viewer { return ctx.Value(viewerKey{}).(Viewer) }

func isAdmin(ctx context.Context) bool { return viewer(ctx).Role == client.RoleAdmin }
func mayEdit(ctx context.Context) bool { return isAdmin(ctx) || viewer(ctx).Role == client.RoleMember }

func query(ctx context.Context, name string) string { return viewer(ctx).URL.Query().Get(name) }

// here is this page's address with the given names set to the given values; an empty one is removed.
func here(ctx context.Context, pairs ...string) string {
	u := *viewer(ctx).URL
	q := u.Query()
	for i := 0; i < len(pairs); i += 2 {
		q.Del(pairs[i])
		if pairs[i+1] != "" {
			q.Set(pairs[i], pairs[i+1])
		}
	}
	u.RawQuery = q.Encode()
	return u.RequestURI()
}

// ProjectPath is the address of a project's board.
func ProjectPath(project string) string { return "/projects/" + url.PathEscape(project) }

// BeadPath is the address of a bead's page.
func BeadPath(project, id string) string {
	return ProjectPath(project) + "/beads/" + url.PathEscape(id)
}

// GraphPath is the address of the graph of a bead's "family", or "around" it.
func GraphPath(project, part, id string) string {
	return ProjectPath(project) + "/graph?" + part + "=" + url.QueryEscape(id)
}

// ChangePath is the address of a change's page.
func ChangePath(project, id string) string {
	return ProjectPath(project) + "/changes/" + url.PathEscape(id)
}

func queuePath(project string) string { return ProjectPath(project) + "/queue" }

// RunPath is the address of a run's page.
func RunPath(id string) string { return "/runs/" + url.PathEscape(id) }

func agentPath(id string) string { return "/agents/" + url.PathEscape(id) }
func peerPath(id string) string  { return "/peers/" + url.PathEscape(id) }

package events_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestACursorBeyondTheEndIsRefused(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put("/projects/p", `{}`).OK()
	end := c.Get("/events").OK().Get("cursor")
	c.Get("/events?after="+end.Str).Has("items", []string{}, "cursor", end.Str)
	var position int64
	testkit.Must(fmt.Sscanf(end.Str, "%d.0", &position))
	for _, cursor := range []string{fmt.Sprint(position, ".1"), fmt.Sprint(position+1, ".0")} {
		c.Get("/events?after="+cursor).Refused(http.StatusConflict, "cursor_unknown", cursor)
		c.Call(http.MethodGet, "/events", nil, "Accept", "text/event-stream", "Last-Event-ID", cursor).Refused(http.StatusConflict, "cursor_unknown")
	}
}

func TestACursorFromBeforeARestoreSkipsNothingThatFollowsIt(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put("/projects/p", `{}`).OK()
	inBackup := c.Get("/events").OK().Get("cursor").Str

	c.Replicas[0].Stop()
	backup := testkit.Must(url.Parse(c.DatabaseURL))
	original := backup.Path[1:]
	backup.Path += "_backup"
	conn := testkit.Must(pgx.Connect(t.Context(), c.DatabaseURL))
	testkit.Must(conn.Exec(t.Context(), fmt.Sprintf("CREATE DATABASE %s_backup TEMPLATE %[1]s", original)))
	conn.Close(t.Context())
	c.Replicas[0].Start()
	for range 2 {
		c.Post("/projects/p/beads", `{"title": "lost"}`).OK()
	}
	lost := c.Get("/events").OK().Get("cursor").Str

	restored := controllertest.Start(t, controllertest.Options{DatabaseURL: backup.String()})
	titles := []string{"1", "2", "3", "4"}
	for _, title := range titles {
		restored.Post("/projects/p/beads", map[string]string{"title": title}).OK()
	}
	for _, cursor := range []string{inBackup, lost} {
		restored.Get("/events?after="+cursor).Has("items.#.detail", titles)
	}
}

func TestTheEventsOfAProjectThatNeverExistedAreNotFound(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put("/projects/p", `{}`).OK()
	c.Get("/events?project=p&after=now").Has("items", []string{})
	c.Get("/events?project=q").Refused(http.StatusNotFound, "project_not_found", "q")
	c.Get("/events?project=q&bead=q-1").Refused(http.StatusNotFound, "project_not_found")

	c.Delete("/projects/p").OK()
	end := c.Get("/events?project=p").Has("items.#.kind", []string{"project.deleted"}).Get("cursor").Str
	c.Get("/events?project=p&after="+end).Has("items", []string{})
}

package api_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func sessionOf(c *controllertest.Cluster, caller *controllertest.Caller) *controllertest.Caller {
	return c.As(caller.Post("/sessions", nil).Is(http.StatusCreated).Get("secret").String())
}

func awaitEnded(t *testing.T, c *controllertest.Cluster, session *controllertest.Caller) {
	t.Helper()
	testkit.Eventually(t, func() error {
		for range c.Replicas {
			if r := session.Get("/session"); r.Status != http.StatusUnauthorized {
				return fmt.Errorf("the session still gets %d", r.Status)
			}
		}
		return nil
	})
}

func TestASessionStandsForItsTokenUntilEitherEnds(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{Replicas: 2})
	token := c.Post("/tokens", `{"role": "reader", "name": "wall", "project": "shop"}`).OK()
	reader := c.As(token.Get("secret").String())
	first, second := sessionOf(c, reader), sessionOf(c, reader)

	for range c.Replicas {
		first.Get("/session").Has("name", "wall", "role", "reader", "project", "shop")
	}
	first.Put("/projects/shop", `{}`).Refused(http.StatusForbidden, "forbidden")
	first.Post("/sessions", nil).Refused(http.StatusForbidden, "forbidden")
	first.Post("/sign-in-links", nil).Refused(http.StatusForbidden, "forbidden")
	reader.Delete("/session").Refused(http.StatusConflict, "not_a_session")

	first.Delete("/session").Is(http.StatusNoContent)
	awaitEnded(t, c, first)
	second.Get("/session").OK()

	c.Delete("/tokens/" + token.Get("id").String()).OK()
	awaitEnded(t, c, second)

	c.Grant(`{"role": "agent"}`).Post("/sessions", nil).Refused(http.StatusForbidden, "forbidden")
}

func TestASignInLinkOpensOneSessionAndNothingElse(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{Replicas: 2})
	link := c.As(c.Post("/sign-in-links", nil).Is(http.StatusCreated).Get("code").String())
	link.Get("/projects").Refused(http.StatusForbidden, "forbidden")
	link.Post("/sign-in-links", nil).Refused(http.StatusForbidden, "forbidden")

	replies := make([]*controllertest.Reply, 10)
	var racing sync.WaitGroup
	for i := range replies {
		racing.Go(func() { replies[i] = link.Post("/sessions", nil) })
	}
	racing.Wait()
	opened := 0
	for _, r := range replies {
		if r.Status != http.StatusCreated {
			r.Refused(http.StatusUnauthorized, "unauthenticated")
			continue
		}
		opened++
		c.As(r.Get("secret").String()).Get("/session").Has("role", "admin")
	}
	if opened != 1 {
		t.Errorf("the link opened %d sessions", opened)
	}
}

func TestAnAdminsSessionEndsWithTheAdminTokenOrItsOwnTime(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	session := sessionOf(c, c.Caller)
	database := testkit.Must(db.Open(t.Context(), c.DatabaseURL))
	defer database.Close()

	if _, err := auth.New(database, "quite-another-admin-token", nil).Authenticate(t.Context(), session.Token); problem.Code(err) != "unauthenticated" {
		t.Errorf("with another admin token, the session gives %v", err)
	}
	session.Get("/session").OK()

	testkit.Must(database.Pool().Exec(t.Context(), "UPDATE sessions SET expires_at = now()"))
	awaitEnded(t, c, session)
}

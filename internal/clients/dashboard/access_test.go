package dashboard_test

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// visitor asks each replica in turn, and follows no redirect.
type visitor struct {
	t       testing.TB
	cluster *controllertest.Cluster
	cookie  *http.Cookie
}

type page struct {
	status int
	header http.Header
	body   string
}

// ask posts the form, if there is one. Headers come as names and values in turn.
func (v *visitor) ask(path string, form url.Values, wantStatus int, headers ...string) page {
	v.t.Helper()
	req := testkit.Must(http.NewRequest(http.MethodGet, v.cluster.URL()+path, strings.NewReader(form.Encode())))
	req.Close = true
	if form != nil {
		req.Method = http.MethodPost
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	if v.cookie != nil {
		req.AddCookie(v.cookie)
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		v.t.Fatal(err)
	}
	defer resp.Body.Close()
	if set := resp.Cookies(); len(set) > 0 {
		v.cookie = set[0]
	}
	p := page{resp.StatusCode, resp.Header, string(testkit.Must(io.ReadAll(resp.Body)))}
	if p.status != wantStatus {
		v.t.Fatalf("%s %s: status %d, want %d", req.Method, path, p.status, wantStatus)
	}
	return p
}

func signedIn(tb testing.TB, c *controllertest.Cluster, token string) *visitor {
	tb.Helper()
	v := &visitor{t: tb, cluster: c}
	v.ask("/login", url.Values{"token": {token}}, http.StatusSeeOther)
	return v
}

func TestTheCookieHoldsASessionThatAnyReplicaKnows(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{Replicas: 2})
	v := signedIn(t, c, " "+controllertest.AdminToken+"\n")
	if k := v.cookie; !k.HttpOnly || k.SameSite != http.SameSiteLaxMode || k.Secure || strings.Contains(k.Value, controllertest.AdminToken) {
		t.Errorf("the cookie is %s", k)
	}
	for range c.Replicas {
		if policy := v.ask("/", nil, http.StatusOK).header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("the policy is %q", policy)
		}
	}

	copied := v.cookie.Value
	v.ask("/logout", url.Values{}, http.StatusSeeOther)
	testkit.Eventually(t, func() error {
		if c.As(copied).Get("/session").Status != http.StatusUnauthorized {
			return errors.New("a copy of the cookie outlives signing out")
		}
		return nil
	})

	v.ask("/login", url.Values{"token": {controllertest.AdminToken}}, http.StatusSeeOther, "X-Forwarded-Proto", "https")
	if !v.cookie.Secure {
		t.Errorf("behind TLS the cookie is %s", v.cookie)
	}
}

func TestALinkSignsInOnceAndLeadsOnlyWithinTheSite(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{Replicas: 2})
	link := c.Post("/sign-in-links", nil).OK().Get("path").String()
	first, second := &visitor{t: t, cluster: c}, &visitor{t: t, cluster: c}

	first.ask(link, nil, http.StatusOK, "Sec-Fetch-Site", "cross-site")
	if first.cookie != nil {
		t.Error("another site signed the visitor in")
	}
	first.ask(link, nil, http.StatusSeeOther)
	first.ask("/agents", nil, http.StatusOK)
	if !strings.Contains(second.ask(link, nil, http.StatusOK).body, "That link has been used") || second.cookie != nil {
		t.Error("the link worked twice")
	}
	second.ask("/agents", nil, http.StatusSeeOther)
	second.ask("/docs", nil, http.StatusOK)
	second.ask("/favicon.ico", nil, http.StatusOK)

	for next, want := range map[string]string{
		"/agents?q=a": "/agents?q=a", "//example.invalid": "/", `/\example.invalid`: "/", "/\t/example.invalid": "/", "https://example.invalid": "/",
	} {
		if got := first.ask(link+"&next="+url.QueryEscape(next), nil, http.StatusSeeOther).header.Get("Location"); got != want {
			t.Errorf("next=%q leads to %q, want %q", next, got, want)
		}
	}
}

func TestRolesApplyAsInTheAPI(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	plan(c, task("a"))
	c.Put("/projects/secret", `{}`).OK()
	c.Agent("lab", 4)
	reader := signedIn(t, c, c.Grant(`{"role": "reader"}`).Token)
	member := signedIn(t, c, c.Grant(`{"role": "member", "name": "night-shift", "project": "shop"}`).Token)

	reader.ask("/projects/shop/beads/a/close", url.Values{}, http.StatusForbidden)
	if strings.Contains(reader.ask("/projects/shop", nil, http.StatusOK).body, "New bead") || !strings.Contains(member.ask("/projects/shop", nil, http.StatusOK).body, "New bead") {
		t.Error("New bead is not offered to the member alone")
	}
	member.ask("/projects/shop/new", url.Values{"title": {"Mine"}}, http.StatusOK)
	c.Get("/projects/shop/beads?q=Mine").Has("items.#.createdBy", []string{"night-shift"})
	member.ask("/agents/lab/settings", url.Values{"capacity": {"9"}}, http.StatusForbidden)
	member.ask("/projects/secret", nil, http.StatusForbidden)
	if strings.Contains(member.ask("/", nil, http.StatusOK).body, "secret") {
		t.Error("the overview names another project")
	}
	(&visitor{t: t, cluster: c}).ask("/login", url.Values{"token": {c.Grant(`{"role": "agent"}`).Token}}, http.StatusForbidden)
}

func TestAFormThatIsSentTwiceActsOnce(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{Replicas: 2})
	plan(c)
	v := signedIn(t, c, controllertest.AdminToken)
	for range 2 {
		v.ask("/projects/shop/new", url.Values{"title": {"Once"}, "description": {"one\r\ntwo"}, "labels": {"a, b,"}, "key": {"k"}}, http.StatusOK)
	}
	c.Get("/projects/shop/beads").Has("items.#.description", []string{"one\ntwo"}, "items.0.labels", []string{"a", "b"})
}

func TestCrossSiteAndMalformedRequestsChangeNothing(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Agent("lab", 4)
	plan(c, task("a"))
	v := signedIn(t, c, controllertest.AdminToken)

	nine := url.Values{"capacity": {"9"}}
	v.ask("/agents/lab/settings", nine, http.StatusForbidden, "Sec-Fetch-Site", "cross-site")
	v.ask("/agents/lab/settings", nine, http.StatusForbidden, "Sec-Fetch-Site", "same-site")
	v.ask("/agents/lab/settings", nine, http.StatusForbidden, "Origin", "https://example.invalid")
	v.ask("/agents/lab/disable", nil, http.StatusNotFound)
	for _, capacity := range []string{"", "0", "-1", "1.5", "many", "2000000"} {
		if p := v.ask("/agents/lab/settings", url.Values{"capacity": {capacity}}, http.StatusBadRequest, "Heddle-Script", "1"); !strings.Contains(p.body, `"field":["capacity"]`) {
			t.Errorf("capacity %q is refused with %s", capacity, p.body)
		}
	}
	c.Get("/agents/lab").Has("enabled", true, "capacityOverride", nil)

	v.ask("/projects/shop/new", url.Values{"title": {"a\x00b"}}, http.StatusBadRequest)
	v.ask("/projects/shop/new", url.Values{"title": {"Big"}, "description": {strings.Repeat("x", 2<<20)}}, http.StatusRequestEntityTooLarge)
	c.Get("/projects/shop/beads").Has("items.#", 1)
	for _, path := range []string{"/nowhere", "/projects/none", "/projects/shop/beads/none", "/agents/none", "/runs/none", "/peers/none"} {
		v.ask(path, nil, http.StatusNotFound)
	}
	for _, path := range []string{"/projects/shop?q=%00", "/projects/shop/graph?around=%ff", "/runs?after=nonsense"} {
		v.ask(path, nil, http.StatusBadRequest)
	}
}

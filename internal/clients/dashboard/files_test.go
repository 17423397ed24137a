package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func (p page) has(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.body, text) {
			t.Errorf("the page lacks %q:\n%.6000s", text, p.body)
		}
	}
}

func TestFilesAreListedAsTextAndDownloadedAsAttachments(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	plan(c, task("a"))
	host := c.Agent("host", 1)
	left := controllertest.Files{"<b>&.html": "<script>alert(1)</script>"}
	for i := range 20 {
		left[fmt.Sprint("plots/", i)] = "x"
	}
	p := host.Begin("a")
	host.Sync(p.Leave(0, c.Store(left), "a <i>link</i> was left out"))
	c.Await("/projects/shop/beads/a", "status", "closed")
	v, peer := signedIn(t, c, c.Grant(`{"role": "reader"}`).Token), "/peers/"+p.ID
	content := peer + "/files/content?path=%3Cb%3E%26.html"

	for _, owner := range []string{"/projects/shop/beads/a", peer} {
		v.ask(owner, nil, http.StatusOK).has(t, "&lt;b&gt;&amp;.html", content, "A &lt;i&gt;link", "All 21 files, 45 B", owner+"/files/archive")
		v.ask(owner+"/files", nil, http.StatusOK).has(t, "plots/9")
		v.ask(owner+"/files/archive", nil, http.StatusOK).has(t, "plots/9", "<script>")
	}
	file := v.ask(content, nil, http.StatusPartialContent, "Range", "bytes=8-")
	if file.body != "alert(1)</script>" || !strings.HasPrefix(file.header.Get("Content-Disposition"), "attachment") || file.header.Get("Content-Type") != "application/octet-stream" {
		t.Errorf("got %q with %v", file.body, file.header)
	}
	v.ask(peer+"/files/content?path=absent", nil, http.StatusNotFound).has(t, "<html", "absent")
	(&visitor{t: t, cluster: c}).ask(content, nil, http.StatusSeeOther)
	c.Put("/projects/q", `{}`).OK()
	signedIn(t, c, c.Grant(`{"role": "reader", "project": "q"}`).Token).ask(content, nil, http.StatusForbidden)

	c.ExpireFiles(p.ID)
	v.ask("/projects/shop/beads/a", nil, http.StatusOK).has(t, "Retention has deleted its files", "heddle rerun a")
}

func TestARunsPageOfFilesHasAFolderForEachPeerAndNamesThoseThatKeptNone(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	host, older := c.Agent("host", 1), c.Agent("older", 1, controllertest.Older)
	run := c.Run("{action: join, group: g, count: 2, parallel: true, peer: {image: x}}")
	unkept := older.AwaitCount(1)[0]
	older.Sync(unkept.Exit(0))
	host.Sync(host.AwaitCount(1)[0].Leave(0, c.Store(controllertest.Files{"trace": "t"})))
	v := signedIn(t, c, controllertest.AdminToken)
	v.ask(run+"/files", nil, http.StatusOK).has(t, "g-0", "1 file, 1 B", "g-1", "its agentd is an older one", run+"/files/archive")
	v.ask(run+"/files/archive", nil, http.StatusOK).has(t, "g-0/trace")
	v.ask("/peers/"+unkept.ID, nil, http.StatusOK).has(t, "its agentd is an older one")
}

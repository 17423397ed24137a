package peerfiles_test

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestAFileIsAnAttachmentWhateverItIsCalledAndTakesRanges(t *testing.T) {
	c, host := start(t, chain)
	const odd, page = `d/"; x=é <b>.html`, "<script>alert(1)</script>"
	left := files{odd: page, "empty": "", "z": "z"}
	p := host.Begin("a")
	host.Sync(p.Leave(0, c.Store(left)))
	list, content := "/peers/"+p.ID+"/files", "/peers/"+p.ID+"/files/content?path="

	first := c.Get(list+"?limit=2").Has("items.#.path", []string{odd, "empty"}, "items.#.size", []int{len(page), 0}, "folder.files.count", 3)
	c.Get(list+"?limit=2&after="+first.Get("next").String()).Has("items.#.path", []string{"z"}, "next", nil)

	reply := c.Get(content + url.QueryEscape(odd)).Is(http.StatusOK)
	kind, params, err := mime.ParseMediaType(reply.Header.Get("Content-Disposition"))
	if err != nil || kind != "attachment" || len(params) != 1 || params["filename"] != strings.TrimPrefix(odd, "d/") || reply.Body != page ||
		reply.Header.Get("Content-Type") != "application/octet-stream" || reply.Header.Get("X-Content-Type-Options") != "nosniff" ||
		reply.Header.Get("ETag") != `"`+first.Get("items.0.sha256").String()+`"` {
		t.Errorf("got %q with %v (%v)", reply.Body, reply.Header, err)
	}
	ranged := func(ranges string) *controllertest.Reply {
		return c.Call(http.MethodGet, content+url.QueryEscape(odd), nil, "Range", ranges)
	}
	if part := ranged("bytes=8-12").Is(http.StatusPartialContent); part.Body != "alert" {
		t.Errorf("the range is %q", part.Body)
	}
	ranged("bytes=0-0,2-2").Is(http.StatusOK)
	ranged("bytes=900-").Refused(http.StatusRequestedRangeNotSatisfiable, "bad_range")
	c.Get(content + "empty").Is(http.StatusOK)
	for _, absent := range []string{"d", "../z", "/z", "y"} {
		c.Get(content+url.QueryEscape(absent)).Refused(http.StatusNotFound, "file_not_found")
	}
	expectArchive(t, c.Get(list+"/archive"), left)
	c.Await(a, "status", "closed")
	expectArchive(t, c.Get(a+"/files/archive"), left)
}

func TestARunsFilesAreByGroupAndIndexAndOnlyForThoseWhoMayReadIt(t *testing.T) {
	c := newCluster(t)
	host := c.Agent("host", 3)
	run := c.Run("{action: join, group: g, count: 3, parallel: true, peer: {image: x}}", "{action: wait, duration: 1h}") + "/files"
	peers := host.AwaitCount(3)
	host.Sync(peers[0].Leave(0, c.Store(files{"out": "0"})), peers[1].Exit(0), peers[2].Leave(0, c.Store(files{"out": "2"})))

	reader := c.Grant(`{"role": "reader"}`)
	first := reader.Get(run+"?limit=1").Has("items.#.name", []string{"g-0"})
	reader.Get(run+"?limit=1&after="+first.Get("next").String()).Has("items.#.name", []string{"g-2"}, "next", nil)
	expectArchive(t, reader.Get(run+"/archive"), files{"g-0/out": "0", "g-2/out": "2"})
	reader.Get("/runs/99/files").Refused(http.StatusNotFound, "run_not_found")

	c.Put("/projects/p", settings).OK()
	scoped, peer := c.Grant(`{"role": "member", "project": "p"}`), "/peers/"+peers[0].ID+"/files"
	for _, path := range []string{run, run + "/archive", peer, peer + "/archive", peer + "/content?path=out"} {
		scoped.Get(path).Is(http.StatusForbidden)
	}
}

func TestADownloadThatIsNotReadHoldsNoConnectionToTheDatabase(t *testing.T) {
	c, host := start(t, chain)
	large := strings.Repeat("0123456789abcdef", 2<<20) // It is more than the sockets' buffers take.
	p := host.Begin("a")
	host.Sync(p.Leave(0, c.Store(files{"large": large})))
	api := testkit.Must(client.New(client.Config{URL: c.URL(), Token: controllertest.AdminToken}))
	file := testkit.Must(api.OpenPeerFile(t.Context(), p.ID, "large", 5))
	defer file.Close()
	archive := testkit.Must(api.GetPeerArchive(t.Context(), p.ID)) //nolint:bodyclose // on the next line
	defer archive.Body.Close()

	db := c.Connect()
	testkit.Eventually(t, func() error {
		var busy int
		err := db.QueryRow(t.Context(), "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' AND state <> 'idle' AND pid <> pg_backend_pid()").Scan(&busy)
		if err == nil && busy > 0 {
			err = errors.New("a connection is in use")
		}
		return err
	})
	if got := string(testkit.Must(io.ReadAll(file))); got != large[5:] {
		t.Errorf("got %d bytes, which are not the file's from the sixth on", len(got))
	}
}

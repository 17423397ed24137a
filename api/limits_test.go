package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/api"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

const (
	mib   = 1 << 20
	beadA = "/projects/p/beads/a"
)

// tracker is a cluster with the project p and its bead a.
func tracker(t *testing.T, configure func(*controller.Config)) *controllertest.Cluster {
	t.Helper()
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{Configure: configure})
	c.Post("/projects/p/apply", `{"settings": {}, "beads": [{"id": "a", "title": "A"}]}`).OK()
	return c
}

// announce sends an admin's POST without its body, which the test then sends as it likes.
func announce(t *testing.T, c *controllertest.Cluster, path string, length int) net.Conn {
	t.Helper()
	conn := testkit.Must(net.Dial("tcp", strings.TrimPrefix(c.URL(), "http://")))
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(90 * time.Second)) // only so that a failure is not a hang
	framing := fmt.Sprintf("Content-Length: %d", length)
	if length < 0 {
		framing = "Transfer-Encoding: chunked"
	}
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n", path, c.Token, framing)
	return conn
}

func expectReply(t *testing.T, conn net.Conn, status int, text string) {
	t.Helper()
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); resp.StatusCode != status || !strings.Contains(string(body), text) {
		t.Errorf("want %d with %q, got %d %s", status, text, resp.StatusCode, body)
	}
}

func TestABodyOverItsRoutesLimitIsRefusedBeforeItIsSent(t *testing.T) {
	c := tracker(t, nil)
	for path, limit := range map[string]int{
		"/projects/p/beads": 1, "/runs": 1, "/runs/validate": 1, "/agents/host/sync": 16, "/projects/p/apply": 256, "/projects/p/import": 512,
	} {
		conn := announce(t, c, api.Prefix+path, limit*mib+1)
		expectReply(t, conn, http.StatusRequestEntityTooLarge, fmt.Sprintf("limit of %d MiB", limit))
	}
}

func TestABodyOfUnknownLengthIsRefusedAtTheLimit(t *testing.T) {
	c := tracker(t, nil)
	conn := announce(t, c, api.Prefix+"/projects/p/beads", -1)
	fmt.Fprintf(conn, "%x\r\n%s\r\n0\r\n\r\n", mib+1, strings.Repeat(" ", mib+1))
	expectReply(t, conn, http.StatusRequestEntityTooLarge, "limit of 1 MiB")
}

func TestInputPastALimitIsRefusedByName(t *testing.T) {
	c := tracker(t, nil)
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	aliases := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d %s\n", i, list(fmt.Sprint("*a", i-1), 9))
	}
	c.Post("/runs", aliases).Refused(413, "too_large", "alias")
	c.Get("/projects/p/beads?limit=1001").Refused(400, "invalid", "limit", "1000")
	c.Get("/projects/p/beads?q=" + strings.Repeat("k", 1000)).OK()
	c.Get("/projects/p/beads?q="+strings.Repeat("k", 1001)).Refused(400, "invalid", "q", "1000")
	c.Get("/projects/p/beads?q=" + strings.Repeat("q", 80<<10)).Is(http.StatusRequestHeaderFieldsTooLarge)
	c.Post("/projects/p/apply", `{"beads": `+list(`0`, 100_001)+`}`).Refused(400, "invalid", "beads", "100000")
	c.Post("/projects/p/apply", `{"beads": `+list(`{}`, 2_600_000)+`}`).Refused(413, "too_large", "5000000 JSON values")
	c.Post("/projects/p/apply", strings.Repeat("[", 20_000)).Refused(400, "invalid", "depth")
	c.Post("/projects/p/import", strings.Repeat("\n", 1_000_001)).Refused(413, "too_large", "1000000 lines")
	c.Post("/projects/p/import", strings.Repeat("x", 16*mib+3)).Refused(413, "too_large", "line 1", "16 MiB")
	c.Post("/agents/host/sync", `{"instance": "i", "seq": 1, "peers": `+list(`{}`, 10_001)+`}`).Refused(400, "invalid", "peers", "10000")
	c.Post("/agents/register", `{"id": "h", "instance": "i", "defaultCapacity": 1, "runtimes": [], "labels": ["`+strings.Repeat("l", 256)+`"]}`).
		Refused(400, "invalid", "labels", "255")
	c.Post("/projects/p/beads", `{"title": "`+strings.Repeat("t", 4097)+`"}`).Refused(400, "invalid", "title", "4096")
	c.Post("/projects/p/beads", `{"title": "t", "labels": `+list(`"l"`, 1001)+`}`).Refused(400, "invalid", "labels", "1000")
	c.Put(beadA+"/dependencies/external:x", `{"metadata": "`+strings.Repeat("1", 4097)+`"}`).Refused(400, "invalid", "metadata", "4096")
	c.Get("/projects/p/stats").Has("total", 1)

	if reply := c.Put("/projects/p/dispatch/lease", `{"ttl": "`+strings.Repeat("x", mib/2)+`"}`).Is(400); len(reply.Body) > 20<<10 {
		t.Errorf("an error that quotes its input has %d bytes", len(reply.Body))
	}
}

func TestCommasInTextAreNotCountedAsValues(t *testing.T) {
	c := tracker(t, nil)
	c.Post("/projects/p/apply", `{"beads": [{"title": "B", "notes": "\\\"`+strings.Repeat(",", 5_000_001)+`"}]}`).Has("created.#", 1)
}

func TestRepeatedRequestsCannotGrowABeadWithoutBound(t *testing.T) {
	c := tracker(t, nil)
	text := strings.Repeat("x", 1_000_000)
	for range 4 {
		c.Patch(beadA, map[string]string{"appendNotes": text}).OK()
	}
	c.Patch(beadA, map[string]string{"appendNotes": text}).Refused(413, "too_large", "notes of a", "4 MiB")
	c.Patch(beadA, `{"notes": ""}`).OK()
	for range 8 {
		c.Post(beadA+"/comments", map[string]string{"text": text}).OK()
	}
	c.Post(beadA+"/comments", map[string]string{"text": text}).Refused(413, "too_large", "comments", "8 MiB")

	var edges, comments []string
	for i := range 10_000 {
		edges = append(edges, fmt.Sprintf(`{"issue_id": "b", "depends_on_id": "external:%d", "type": "related"}`, i))
		comments = append(comments, fmt.Sprintf(`{"id": %d, "text": "c"}`, i))
	}
	c.Post("/projects/p/import", `{"id": "b", "title": "B", "dependencies": [`+strings.Join(edges, ",")+`], "comments": [`+strings.Join(comments, ",")+`]}`).OK()
	c.Post("/projects/p/beads/b/comments", `{"text": "c"}`).Refused(413, "too_large", "10000 comments")
	c.Put("/projects/p/beads/b/dependencies/a", nil).Refused(413, "too_large", "10000 edges")
}

func TestAPeerKeepsTheEndOfItsLogAndNoHugeResult(t *testing.T) {
	w := newTown(t, controllertest.Options{})
	p := w.peers["p-worker"]
	w.print(p, 0, strings.Repeat("a", mib/2))
	w.print(p, mib/2, strings.Repeat("b", mib/2))
	w.print(p, peer.MaxLogBytes, strings.Repeat("c", mib/2))
	want := "[heddle: 524288 bytes of output dropped here: only the end of a log is kept; the next line may lack its start]\n" + strings.Repeat("b", mib/2) +
		"\n[heddle: 133169152 bytes of output dropped here: it was printed faster than it could be sent; the next line may lack its start]\n" + strings.Repeat("c", mib/2)
	if log := w.Get("/peers/" + p.ID + "/logs").OK().Body; log != want {
		t.Errorf("the log has %d bytes, from %.200q", len(log), log)
	}
	var stored int
	if err := connect(t, w.Cluster).QueryRow(t.Context(), "SELECT sum(length(data)) FROM peer_logs").Scan(&stored); err != nil || stored != mib {
		t.Errorf("%d bytes are stored (%v)", stored, err)
	}
	w.host.Sync(p.Result(`{"reason": "` + strings.Repeat("r", mib) + `"}`))
	w.Get("/peers/"+p.ID).Has("state", "removed", "result", nil)
	testkit.Eventually(t, func() error {
		if history := w.Get("/events?project=p&bead=p-1").Body; !strings.Contains(history, "limit of 1 MiB") {
			return fmt.Errorf("the bead's history does not name the limit: %s", history)
		}
		return nil
	})
}

func TestUploadsShareABudgetThatLeavesSmallCallsAndReportsAlone(t *testing.T) {
	c := tracker(t, func(cfg *controller.Config) { cfg.UploadMiB = 4 })
	host := c.Agent("host", 1)
	blank := strings.Repeat(strings.Repeat(" ", 1023)+"\n", 4<<10)
	expectReply(t, announce(t, c, api.Prefix+"/projects/p/import", len(blank)+1), http.StatusRequestEntityTooLarge, "limit of 4 MiB")

	// Each of these needs 2.5 of the four mebibytes, so they cannot both be held. Their last 512 KiB are never sent:
	// with under 256 KiB to come, net/http would wait for it before it sent the refusal.
	replies := make(chan *http.Response, 2)
	var conns []net.Conn
	for range 2 {
		conn := announce(t, c, api.Prefix+"/projects/p/import", len(blank))
		conns = append(conns, conn)
		go func() { _, _ = io.WriteString(conn, blank[mib/2:]) }() // the loser's is cut off
		go func() {
			resp, _ := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // with the connection
			replies <- resp
		}()
	}
	if resp := <-replies; resp == nil || resp.StatusCode != http.StatusServiceUnavailable || resp.Header.Get("Retry-After") == "" {
		t.Fatalf("want 503 with Retry-After, got %+v", resp)
	}
	c.Post("/projects/p/beads", map[string]string{"title": "B", "notes": strings.Repeat("n", mib-100)}).OK()
	host.Sync(client.PeerReport{ID: "1", State: client.PeerStateRunning, Log: make([]byte, 4*mib)})

	for _, conn := range conns {
		conn.Close()
	}
	testkit.Eventually(t, func() error {
		if reply := c.Post("/projects/p/import", blank); reply.Status != http.StatusOK {
			return fmt.Errorf("the budget has not come back: %s", reply.Body)
		}
		return nil
	})
}

func TestOneTokenCannotTakeAllOfAReplicasStreams(t *testing.T) {
	c := tracker(t, nil)
	reader, replica := c.Grant(`{"role": "reader"}`), c.Replicas[0]
	var last io.Closer
	for i := range 200 {
		var status int
		status, last = open(t, replica, "/events?after=now", reader.Token)
		if status != http.StatusOK {
			t.Fatalf("stream %d: got %d", i, status)
		}
	}
	reader.Call(http.MethodGet, "/events", nil, "Accept", "text/event-stream").Refused(503, "too_many_streams", "200")
	if status, _ := open(t, replica, "/events", c.Grant(`{"role": "reader"}`).Token); status != http.StatusOK {
		t.Errorf("another token got %d", status)
	}
	last.Close()
	testkit.Eventually(t, func() error {
		if status, _ := open(t, replica, "/events", reader.Token); status != http.StatusOK {
			return fmt.Errorf("the closed stream's place is not free: %d", status)
		}
		return nil
	})
}

func TestAClientThatStallsOrDripsIsCutOff(t *testing.T) {
	c := tracker(t, func(cfg *controller.Config) { cfg.ClientTimeout = 2 * time.Second })
	headless := testkit.Must(net.Dial("tcp", strings.TrimPrefix(c.URL(), "http://")))
	defer headless.Close()
	_ = headless.SetDeadline(time.Now().Add(90 * time.Second))
	fmt.Fprint(headless, "GET /healthz HTTP/1.1\r\n")
	stalled := announce(t, c, api.Prefix+"/projects/p/beads", 100)
	unread := announce(t, c, api.Prefix+"/nothing", 100)
	dripping := announce(t, c, api.Prefix+"/projects/p/import", 512*mib)
	go func() {
		for err := error(nil); err == nil; time.Sleep(50 * time.Millisecond) {
			_, err = io.WriteString(dripping, "\n")
		}
	}()
	_, stream := open(t, c.Replicas[0], "/events?after=now", c.Token)

	expectReply(t, stalled, http.StatusBadRequest, "too slowly")
	expectReply(t, dripping, http.StatusBadRequest, "too slowly")
	for name, conn := range map[string]net.Conn{"its head": headless, "a body that no handler reads": unread} {
		if _, err := io.ReadAll(conn); err != nil {
			t.Errorf("a request that never ends %s was not closed: %v", name, err)
		}
	}

	// A stream that was only quiet for all that time goes on.
	c.Post("/projects/p/beads", `{"title": "Still there"}`).OK()
	for lines := bufio.NewScanner(stream); !strings.Contains(lines.Text(), "Still there"); {
		if !lines.Scan() {
			t.Fatalf("the stream ended: %v", lines.Err())
		}
	}
}

package api_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// transactionCounter counts the transactions that pass through a proxy on their way to PostgreSQL.
type transactionCounter struct{ atomic.Int64 }

func (c *transactionCounter) Write(sent []byte) (int, error) {
	c.Add(int64(bytes.Count(sent, []byte("BEGIN "))))
	return len(sent), nil
}

// countTransactions makes a database, and returns a URL that reaches it through a counting proxy.
func countTransactions(t *testing.T) (string, *transactionCounter) {
	t.Helper()
	config := testkit.Must(pgconn.ParseConfig(controllertest.Migrated.URL(t)))
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	counter := &transactionCounter{}
	go func() {
		for {
			replica, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer replica.Close()
				server, err := net.Dial(network, address)
				if err != nil {
					return
				}
				go func() {
					defer server.Close()
					_, _ = io.Copy(server, io.TeeReader(replica, counter))
				}()
				_, _ = io.Copy(replica, server)
			}()
		}
	}()
	proxied := url.URL{Scheme: "postgres", User: url.UserPassword(config.User, config.Password), Host: listener.Addr().String(), Path: config.Database, RawQuery: "sslmode=disable"}
	return proxied.String(), counter
}

// streamReader is a stream that stays open for as long as its test runs. Only each wait on it has a time limit.
type streamReader struct {
	body  *bufio.Reader
	abort context.CancelCauseFunc
}

// limitWait breaks the stream off, unless the timer is stopped in time.
func (s *streamReader) limitWait() *time.Timer {
	return time.AfterFunc(testkit.Timeout, func() { s.abort(fmt.Errorf("one wait took %s", testkit.Timeout)) })
}

// openStream returns once the reply has begun.
func openStream(t *testing.T, c *controllertest.Cluster, token, path string) *streamReader {
	t.Helper()
	ctx, abort := context.WithCancelCause(t.Context())
	stream := &streamReader{abort: abort}
	defer stream.limitWait().Stop()
	request := testkit.Must(http.NewRequestWithContext(ctx, http.MethodGet, c.URL()+"/api/v1"+path, nil))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Accept": {"text/event-stream"}}
	reply, err := http.DefaultClient.Do(request)
	if err != nil || reply.StatusCode != http.StatusOK {
		t.Fatalf("%s: got %v, %v", path, reply, err)
	}
	t.Cleanup(func() { reply.Body.Close() })
	stream.body = bufio.NewReader(reply.Body)
	return stream
}

// readUntil returns what a stream gives, up to the end of the first line that contains the text.
func readUntil(t *testing.T, stream *streamReader, text string) string {
	t.Helper()
	defer stream.limitWait().Stop()
	var read strings.Builder
	for {
		line, err := stream.body.ReadString('\n')
		if err != nil {
			t.Fatalf("the stream ended before %q, having given %q: %v", text, read.String(), err)
		}
		read.WriteString(line)
		if strings.Contains(line, text) {
			return read.String()
		}
	}
}

func readToEnd(stream *streamReader) string {
	defer stream.limitWait().Stop()
	return string(testkit.Must(io.ReadAll(stream.body)))
}

// Each round waits for a busy stream's next poll, during which every idle stream polls too.
const idleStreams, pollRounds = 300, 6

func TestIdleEventStreamsShareTheirTransactions(t *testing.T) {
	t.Parallel()
	databaseURL, transactions := countTransactions(t)
	c := controllertest.Start(t, controllertest.Options{DatabaseURL: databaseURL})
	c.Put("/projects/quiet", `{}`).OK()
	c.Put("/projects/busy", `{}`).OK()
	busy := openStream(t, c, c.Token, "/events?after=now")
	// This stream names no project, and its token chooses one.
	idle := []*streamReader{openStream(t, c, c.Grant(`{"role": "reader", "project": "quiet"}`).Token, "/events?after=now")}
	for len(idle) < idleStreams {
		idle = append(idle, openStream(t, c, c.Token, "/events?after=now&project=quiet"))
	}
	round := func(i int) {
		title := fmt.Sprint("Round ", i)
		c.Post("/projects/busy/beads", `{"title": "`+title+`"}`).OK()
		readUntil(t, busy, title)
	}
	round(-2) // A new stream may read once by itself.
	round(-1)
	before := transactions.Load()
	for i := range pollRounds {
		round(i)
	}
	if used := transactions.Load() - before; used == 0 || used >= idleStreams {
		t.Errorf("%d idle streams took %d transactions in %d polls", idleStreams, used, pollRounds)
	}

	c.Post("/projects/quiet/beads", `{"title": "At last"}`).OK()
	for _, stream := range idle {
		if text := readUntil(t, stream, "At last"); strings.Count(text, "data:") != 1 {
			t.Fatalf("a stream of the quiet project gave %s", text)
		}
	}
}

func TestIdleLogStreamsShareTheirTransactions(t *testing.T) {
	databaseURL, transactions := countTransactions(t)
	w := newTown(t, controllertest.Options{DatabaseURL: databaseURL})
	busyPeer, quietPeer := w.peers["p-worker"], w.peers["q-worker"]
	busy := openStream(t, w.Cluster, w.Token, "/peers/"+busyPeer.ID+"/logs?follow=true")
	var idle []*streamReader
	for range idleStreams {
		idle = append(idle, openStream(t, w.Cluster, w.Token, "/peers/"+quietPeer.ID+"/logs?follow=true"))
	}
	before := transactions.Load()
	for i := range pollRounds {
		line := fmt.Sprintln("round", i)
		w.print(busyPeer, int64(i*len(line)), line)
		readUntil(t, busy, line)
	}
	if used := transactions.Load() - before; used == 0 || used >= idleStreams {
		t.Errorf("%d idle streams took %d transactions in %d polls", idleStreams, used, pollRounds)
	}

	w.print(quietPeer, 0, "at last\n")
	w.host.Sync(quietPeer.Exit(0))
	for _, stream := range idle {
		if text := readToEnd(stream); text != "at last\n" {
			t.Fatalf("a follower got %q", text)
		}
	}
}

func TestAStreamKeepsOnlyItsKinds(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put("/projects/p", `{}`).OK()
	stream := openStream(t, c, c.Token, "/events?kind=bead.closed")
	for _, id := range []string{"first", "second"} {
		c.Post("/projects/p/beads", `{"id": "`+id+`", "title": "Task"}`).OK()
		c.Post("/projects/p/beads/"+id+"/close", `{}`).OK()
		if text := readUntil(t, stream, id); strings.Count(text, "data:") != 1 || !strings.Contains(text, "bead.closed") {
			t.Fatalf("the stream gave %s", text)
		}
	}
}

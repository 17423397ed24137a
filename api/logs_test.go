package api_test

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func (w *town) print(p controllertest.Peer, offset int64, text string) {
	w.host.Sync(client.PeerReport{ID: p.ID, State: client.PeerStateRunning, Log: []byte(text), LogOffset: offset})
}

func TestALogSaysWhereOutputNeverArrivedAndThatItWasPruned(t *testing.T) {
	w := newTown(t, controllertest.Options{})
	p := w.peers["p-worker"]
	w.print(p, 0, "one\ntw")
	w.print(p, 1000, "rn\nthree\nfour\n")
	for query, want := range map[string]string{
		"":                    "one\ntw\n[heddle: 997 bytes of output dropped here: it was printed faster than it could be sent]\nthree\nfour\n",
		"?tail=2":             "three\nfour\n",
		"?tailBytes=10":       "four\n",
		"?tail=2&tailBytes=3": "ur\n",
	} {
		if got := w.Get("/peers/" + p.ID + "/logs" + query).OK().Body; got != want {
			t.Errorf("logs%s: got %q, want %q", query, got, want)
		}
	}

	w.host.Sync(p.Exit(0))
	testkit.Must(connect(t, w.Cluster).Exec(t.Context(), "DELETE FROM peer_logs"))
	if got := w.Get("/peers/" + p.ID + "/logs").OK().Body; got != "[heddle: 1014 bytes of output dropped here: the log has outlived its retention]\n" {
		t.Errorf("once it is pruned: %q", got)
	}
}

func TestAFollowerGetsEveryPageOfABurstAndIsToldWhatItMissed(t *testing.T) {
	w := newTown(t, controllertest.Options{})
	p := w.peers["p-worker"]
	w.print(p, 0, "first\nsec")
	request := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, w.URL()+"/api/v1/peers/"+p.ID+"/logs?follow=true", nil))
	request.Header.Set("Authorization", "Bearer "+controllertest.AdminToken)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	stream := bufio.NewReader(reply.Body)
	testkit.Must(stream.ReadString('\n'))

	burst := strings.Repeat("123456789\n", 200_000)
	w.print(p, 9, "ond\n"+burst)
	w.print(p, 3_000_000, "\nlast\n")
	w.host.Sync(p.Exit(0))
	want := "second\n" + burst + "[heddle: 999988 bytes of output dropped here: it was printed faster than it could be sent]\nlast\n"
	if got := string(testkit.Must(io.ReadAll(stream))); got != want {
		t.Errorf("it went on with %d bytes: %.120q", len(got), got)
	}
	if got := w.Get("/peers/" + p.ID + "/logs?tail=100001").OK().Body; !strings.HasPrefix(got, burst[:999_990]+"[heddle: ") {
		t.Errorf("its tail has %d bytes: %.120q", len(got), got)
	}
}

package filestore_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestContentIsStoredOnceHoweverManySendIt(t *testing.T) {
	inBothPlaces(t, func(s *site) {
		t := s.t
		small, large := "small", noise(700_000)
		var senders sync.WaitGroup
		for range 4 {
			for _, content := range []string{small, large} {
				senders.Go(func() {
					if reply := s.Put(partPath(content), content); reply.Status != http.StatusNoContent {
						t.Errorf("got %d %s", reply.Status, reply.Body)
					}
				})
			}
		}
		senders.Wait()
		absent := files.DigestOf([]byte("absent"))
		s.Post("/parts/missing", map[string]any{"parts": []files.Digest{files.DigestOf([]byte(large)), absent}}).Has("parts", []files.Digest{absent})
		id := s.createSet(s.send("b", large), s.send("a", small)).Has("count", 2, "bytes", 700_005).Get("id").String()
		s.createSet(s.send("a", small), s.send("b", large)).Has("id", id)
		s.Put("/projects/p", `{"workers": {"default": {"command": ["work"], "upload": ["."], "uploadId": "`+id+`"}}}`).OK()

		s.collectAll()
		s.expectBytes(700_005)
		s.expectPart(small)
		s.expectPart(large)
		req := testkit.Must(http.NewRequest(http.MethodGet, s.URL()+"/metrics", nil))
		req.Header.Set("Authorization", "Bearer "+s.Token)
		resp := testkit.Must(http.DefaultClient.Do(req)) //nolint:bodyclose // on the next line
		defer resp.Body.Close()
		_, place, _ := strings.Cut(t.Name(), "/")
		if want := fmt.Sprintf("heddle_stored_bytes{location=%q} 700005\n", place); !strings.Contains(string(testkit.Must(io.ReadAll(resp.Body))), want) {
			t.Errorf("the metrics lack %s", want)
		}
	})
}

func TestAPartThatIsNotWhatItsDigestSaysIsRefusedAndLeavesNothing(t *testing.T) {
	inBothPlaces(t, func(s *site) {
		for _, content := range []string{"small", noise(700_000)} {
			s.Put(partPath(content), content[1:]+"x").Refused(http.StatusBadRequest, "invalid", "does not match")
			s.Get(partPath(content)).Refused(http.StatusNotFound, "part_not_found")
		}
		s.Put("/parts/xyz", "small").Refused(http.StatusBadRequest, "invalid", "not a SHA-256")
		s.Put(partPath(""), "").Refused(http.StatusBadRequest, "invalid", "Content-Length")
		s.collectAll()
		s.expectBytes(0)
	})
}

func TestASetIsAcceptedOnlyWholeAndSafe(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	good := s.send("a", "content")
	with := func(change func(*files.File)) files.File {
		f := good
		change(&f)
		return f
	}
	absent := files.DigestOf([]byte("absent"))
	s.createSet(good, files.File{Path: "b", Size: 6, SHA256: absent, Parts: []files.Digest{absent}}).Refused(http.StatusConflict, "parts_missing", "1 of")
	s.createSet(with(func(f *files.File) { f.Size++ })).Refused(http.StatusBadRequest, "invalid", "has 7 bytes")
	s.createSet(good, with(func(f *files.File) { f.Path, f.Size = "b", 8 })).Refused(http.StatusBadRequest, "invalid", "both 7 and 8")
	s.createSet(with(func(f *files.File) { f.Path = "../a" })).Refused(http.StatusBadRequest, "invalid", `"../a"`)
	s.createSet(with(func(f *files.File) { f.Path = "a/b" }), good).Refused(http.StatusBadRequest, "invalid", "which is a file")
	s.createSet(with(func(f *files.File) { f.Size = files.MaxBytes + 1 })).Refused(http.StatusRequestEntityTooLarge, "too_large", "64 GiB")
	s.Post("/file-sets", `{"files": [{"name": "a"}]}`).Refused(http.StatusBadRequest, "invalid", `"name"`)
	many := make([]files.File, files.MaxFiles+1)
	for i := range many {
		many[i] = with(func(f *files.File) { f.Path = fmt.Sprint(i) })
	}
	s.createSet(many...).Refused(http.StatusRequestEntityTooLarge, "too_large", "20000 files")
	if n := s.number("SELECT count(*) FROM file_sets"); n != 0 {
		t.Errorf("%d sets were stored", n)
	}
	s.createSet(many[1:]...).Has("count", files.MaxFiles)
}

func TestAFileIsReadFromAnyOffset(t *testing.T) {
	inBothPlaces(t, func(s *site) {
		t := s.t
		content := noise(files.PartBytes + 300_000)
		r := s.store().Open(t.Context(), s.send("a", content))
		defer r.Close()
		for _, offset := range []int{files.PartBytes - 1, 0, 300_001, files.PartBytes, len(content) - 1, len(content)} {
			testkit.Must(r.Seek(int64(offset-len(content)), io.SeekEnd))
			if got, err := io.ReadAll(r); err != nil || string(got) != content[offset:] {
				t.Errorf("from %d it gives %d bytes, and %v", offset, len(got), err)
			}
		}
	})
}

// stall begins to send a part, and stops after its first chunks until the returned connection is closed.
func (s *site) stall(token string) net.Conn {
	conn := testkit.Must(net.Dial("tcp", strings.TrimPrefix(s.URL(), "http://")))
	s.t.Cleanup(func() { conn.Close() })
	go fmt.Fprintf(conn, "PUT /api/v1%s HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		partPath("never"), token, files.PartBytes, make([]byte, 300_000))
	return conn
}

func TestAStalledHostTakesNoConnectionAndOnlyItsShareOfTheReplica(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	const share = 32
	slow := s.Grant(`{"role": "agent"}`)
	for range 3 * share { // That is more than the replica's slots, and far more than its connections.
		s.stall(slow.Token)
	}
	testkit.Eventually(t, func() error {
		if n := s.number("SELECT count(*) FROM blob_chunks"); n < share {
			return fmt.Errorf("%d parts have begun", n)
		}
		return nil
	})
	s.Agent("host", 1).Sync()
	content := noise(700_000)
	s.send("a", content)
	s.expectPart(content)
	if n := s.number("SELECT count(*) FROM loose_blobs"); n != share {
		t.Errorf("the slow host has %d parts in flight", n)
	}
}

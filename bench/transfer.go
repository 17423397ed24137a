package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/transfer"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/testkit/s3test"
)

// transfers sends a large file to the store and back, beside a plain HTTP copy. It does the same with many small files, and from many hosts at once.
func transfers(l *lab) figures {
	size := int64(l.sized(2000)) * 1_000_000
	large, got := l.randomFiles(1, size), figures{}
	record := func(name string, up, down float64) {
		mb := float64(size) / 1e6
		got[name+" up"], got[name+" down"], got[name+" transfer"] = mb/up, mb/down, 2*mb/(up+down)
	}
	mark := len(l.cleanups)
	up, down := l.plainCopy(filepath.Join(large, "0"), size)
	record("plain", up, down)
	l.unwind(mark)

	for _, place := range []string{"bucket", "database"} {
		r := l.newDatabase().serve(l.storageEnv(place)...)
		stop := r.watch()
		up, down := r.roundTrip(large)
		stop()
		record(place, up, down)

		small := l.sized(10_000)
		up, down = r.roundTrip(l.randomFiles(small, 1000))
		got[place+" small files"] = 2 * float64(small) / (up + down)

		r.transferFromManyHosts(40, 4*files.PartBytes)
		got[place+" transfer memory"] = r.memory("VmHWM")
		l.unwind(mark)
	}
	return got
}

func (l *lab) folder() string {
	dir := must(os.MkdirTemp(l.dir, "files-"))
	l.later(func() { _ = os.RemoveAll(dir) })
	return dir
}

// randomFiles returns a folder of files that share no content with any other.
func (l *lab) randomFiles(count int, size int64) string {
	dir := l.folder()
	random := rand.NewChaCha8([32]byte([]byte(files.DigestOf([]byte(dir)))))
	for i := range count {
		f := must(os.Create(filepath.Join(dir, fmt.Sprint(i))))
		must(io.CopyN(f, random, size))
		check(f.Close())
	}
	return dir
}

func (l *lab) storageEnv(place string) []string {
	if place != "bucket" {
		return nil
	}
	s3 := must(s3test.Launch(l.folder()))
	l.later(s3.Stop)
	return []string{
		"HEDDLE_S3_BUCKET=" + s3.Config.Bucket, "HEDDLE_S3_ENDPOINT=" + s3.Config.Endpoint,
		"HEDDLE_S3_ACCESS_KEY_ID=" + s3.Config.AccessKeyID, "HEDDLE_S3_SECRET_ACCESS_KEY=" + s3.Config.SecretAccessKey,
	}
}

// untilOnDisk returns the seconds that fn takes, with the time for what it wrote to reach the disk.
func (l *lab) untilOnDisk(fn func()) float64 {
	dir := must(os.Open(l.dir))
	defer dir.Close()
	check(unix.Syncfs(int(dir.Fd())))
	began := time.Now()
	fn()
	check(unix.Syncfs(int(dir.Fd())))
	return time.Since(began).Seconds()
}

// plainCopy puts a file on a bare HTTP server and gets it back, with no hashing, and returns the seconds of each way.
func (l *lab) plainCopy(source string, size int64) (up, down float64) {
	kept, back := must(os.Create(filepath.Join(l.folder(), "kept"))), must(os.Create(filepath.Join(l.folder(), "back")))
	defer kept.Close()
	defer back.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.ServeFile(w, r, kept.Name())
		} else if _, err := io.Copy(kept, r.Body); err != nil {
			l.fail(err)
		}
	}))
	defer server.Close()
	up = l.untilOnDisk(func() {
		req := must(http.NewRequest(http.MethodPut, server.URL, must(os.Open(source))))
		req.ContentLength = size
		check(must(web.Do(req)).Body.Close()) //nolint:bodyclose // it is closed here
	})
	down = l.untilOnDisk(func() {
		reply := must(web.Get(server.URL)) //nolint:bodyclose // on the next line
		defer reply.Body.Close()
		expect(must(io.Copy(back, reply.Body)) == size, "the plain copy is short")
	})
	return up, down
}

func (r *replica) transferClient(token string) *transfer.Client {
	return must(transfer.New(client.Config{URL: r.address, Token: token, RetryFor: time.Minute}))
}

func (r *replica) storeFolder(c *transfer.Client, dir string) (files.Summary, error) {
	folder, err := transfer.Scan(r.ctx, dir, transfer.ScanOptions{})
	if err != nil {
		return files.Summary{}, err
	}
	return c.Store(r.ctx, folder)
}

func (r *replica) fetchFolder(c *transfer.Client, id files.SetID, dir string) error {
	set, err := c.Set(r.ctx, id)
	if err != nil {
		return err
	}
	return c.Fetch(r.ctx, set, dir, nil)
}

// roundTrip stores a folder and fetches it, as two hosts do, and returns the seconds of each way. Both include the hashing.
func (r *replica) roundTrip(dir string) (up, down float64) {
	c, back := r.transferClient(r.agentToken()), r.folder()
	var stored files.Summary
	up = r.untilOnDisk(func() { stored = must(r.storeFolder(c, dir)) })
	down = r.untilOnDisk(func() { check(r.fetchFolder(c, stored.ID, back)) })
	return up, down
}

func (r *replica) transferFromManyHosts(hosts int, size int64) {
	var all errgroup.Group
	var trips []func() error
	for range hosts {
		c, dir, back := r.transferClient(r.agentToken()), r.randomFiles(1, size), r.folder()
		trips = append(trips, func() error {
			stored, err := r.storeFolder(c, dir)
			if err != nil {
				return err
			}
			return r.fetchFolder(c, stored.ID, back)
		})
	}
	for _, trip := range trips {
		all.Go(trip)
	}
	check(all.Wait())
}

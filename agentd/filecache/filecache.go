// Package filecache owns a host's cache of the files that peers are given: which are kept, within what bound, and
// whether one is still whole. It fetches nothing itself, and no worker is ever given one of its files, only a copy.
package filecache

import (
	"container/list"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/heddle-run/heddle/internal/rules/files"
)

// maxEntries bounds the memory that the index takes, however small the files are.
const maxEntries = 50_000

// Cache is a folder of files, each named by its content. It is safe for concurrent use.
type Cache struct {
	dir   string
	limit int64

	mu sync.Mutex
	// order has each entry, the least recently used first.
	order   list.List
	entries map[files.Digest]*list.Element
	// used counts the entries, and the downloads that are under way.
	used int64
	// downloads has a channel for each of those, which closes at its end.
	downloads map[files.Digest]chan struct{}
}

type entry struct {
	key  files.Digest
	size int64
}

// New returns the cache in dir, which holds at most limit bytes. It removes what is past that, and unfinished downloads.
func New(dir string, limit int64) *Cache {
	c := &Cache{dir: dir, limit: limit, entries: map[files.Digest]*list.Element{}, downloads: map[files.Digest]chan struct{}{}}
	listed, _ := os.ReadDir(dir) // a folder that cannot be read is an empty cache
	var found []fs.FileInfo
	for _, file := range listed {
		if info, err := file.Info(); err == nil && info.Mode().IsRegular() && files.Digest(file.Name()).Valid() {
			found = append(found, info)
		} else {
			_ = os.RemoveAll(filepath.Join(dir, file.Name()))
		}
	}
	slices.SortFunc(found, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range found {
		key := files.Digest(info.Name())
		c.entries[key] = c.order.PushBack(entry{key, info.Size()})
		c.used += info.Size()
	}
	c.evictUntil(func() bool { return c.used <= limit })
	return c
}

func (c *Cache) path(key files.Digest) string { return filepath.Join(c.dir, string(key)) }

// View is the cache for one set of files.
type View struct {
	cache *Cache
	adds  bool
}

// Open returns a file with f's content, and calls download if the cache has none that is whole. Callers that want the
// same content wait for one download. It returns nil, nil if the file cannot be cached.
func (v View) Open(ctx context.Context, f files.File, download func(io.WriterAt) error) (*os.File, error) {
	c := v.cache
	if f.Size == 0 || f.Size > c.limit {
		return nil, nil
	}
	key := f.ContentKey()
	for ctx.Err() == nil {
		c.mu.Lock()
		element, underWay := c.entries[key], c.downloads[key]
		admitted := element == nil && underWay == nil && v.adds && c.admit(key, f.Size)
		c.mu.Unlock()
		switch {
		case element != nil:
			if file := c.openIntact(ctx, element, f); file != nil {
				return file, nil
			}
		case underWay != nil:
			select {
			case <-underWay:
			case <-ctx.Done():
			}
		case admitted:
			return c.add(entry{key, f.Size}, download)
		default:
			return nil, nil
		}
	}
	return nil, context.Cause(ctx)
}

// admit begins a download, unless others take up the room. The caller holds mu.
func (c *Cache) admit(key files.Digest, size int64) bool {
	if !c.evictUntil(func() bool { return c.used+size <= c.limit && len(c.entries) < maxEntries }) {
		return false
	}
	c.used += size
	c.downloads[key] = make(chan struct{})
	return true
}

// add makes a download that was admitted. Nothing is synced to disk, since each later use checks the content.
func (c *Cache) add(e entry, download func(io.WriterAt) error) (*os.File, error) {
	kept := false
	defer func() { c.endDownload(e, kept) }()
	_ = os.MkdirAll(c.dir, 0o700)
	file, err := os.CreateTemp(c.dir, "download-")
	if err != nil {
		return nil, nil // the file can still be fetched past the cache
	}
	if err := download(file); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	kept = os.Rename(file.Name(), c.path(e.key)) == nil
	if !kept {
		_ = os.Remove(file.Name())
	}
	return file, nil
}

func (c *Cache) endDownload(e entry, kept bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.downloads[e.key])
	delete(c.downloads, e.key)
	if kept {
		c.entries[e.key] = c.order.PushBack(e)
	} else {
		c.used -= e.size
	}
}

// openIntact opens an entry and marks it as used. If it is missing or damaged, it drops the entry and returns nil. A file
// that is open can still be read after its eviction.
func (c *Cache) openIntact(ctx context.Context, element *list.Element, f files.File) *os.File {
	key := element.Value.(entry).key
	file, err := os.Open(c.path(key))
	whole := err == nil && hasContent(ctx, file, f)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case whole:
		c.order.MoveToBack(element)
		_ = os.Chtimes(file.Name(), time.Time{}, time.Now()) // the next agentd orders the entries by this
		return file
	case c.entries[key] == element && ctx.Err() == nil:
		c.drop(element)
	}
	if err == nil {
		file.Close()
	}
	return nil
}

func hasContent(ctx context.Context, file *os.File, f files.File) bool {
	if info, err := file.Stat(); err != nil || info.Size() != f.Size {
		return false
	}
	buffer := make([]byte, min(f.Size, 128<<10))
	for i, part := range f.Parts {
		sum := sha256.New()
		_, err := io.CopyBuffer(sum, io.NewSectionReader(file, int64(i)*files.PartBytes, files.PartBytes), buffer)
		if err != nil || ctx.Err() != nil || files.FromSum(sum.Sum(nil)) != part {
			return false
		}
	}
	return true
}

// evictUntil drops the least recently used entries until enough is true, and reports whether it is. The caller holds mu.
func (c *Cache) evictUntil(enough func() bool) bool {
	for !enough() {
		if c.order.Len() == 0 {
			return false
		}
		c.drop(c.order.Front())
	}
	return true
}

func (c *Cache) drop(element *list.Element) {
	e := c.order.Remove(element).(entry)
	delete(c.entries, e.key)
	c.used -= e.size
	_ = os.Remove(c.path(e.key)) // the next agentd finds a file that is left
}

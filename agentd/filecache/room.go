package filecache

import (
	"fmt"
	"math"
	"path/filepath"
	"syscall"

	"github.com/heddle-run/heddle/internal/rules/files"
)

// spareBytes is how much of its disk the cache leaves free for the peers.
const spareBytes = 1 << 30

// MakeRoom evicts entries until the cache's disk has room for size more bytes, and fails if it cannot. A copy that filled
// the disk would harm the running peers, so as much again must stay free, up to spareBytes. The view that it returns is
// for fetching those bytes. It adds entries only if the disk can hold three copies: the cache's, the peer's and a container's.
func (c *Cache) MakeRoom(size int64) (View, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	margin := min(size, spareBytes)
	if free := c.freeBytes(); free+c.used < size+margin || !c.evictUntil(func() bool { return c.freeBytes() >= size+margin }) {
		return View{}, fmt.Errorf("%s are needed in the state folder %s, with %s to spare, and it has %s free: %w",
			files.Size(size), filepath.Dir(c.dir), files.Size(margin), files.Size(free), syscall.ENOSPC)
	}
	return View{cache: c, adds: (c.freeBytes()-spareBytes)/3 >= size}, nil
}

// Clear evicts every entry, for when the disk is full.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evictUntil(func() bool { return false })
}

// freeBytes is very large if the file system does not report its size.
func (c *Cache) freeBytes() int64 {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(filepath.Dir(c.dir), &stat); err != nil || stat.Blocks == 0 {
		return math.MaxInt64 / 2
	}
	return int64(stat.Bavail * uint64(stat.Bsize))
}

package api

import (
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// These bound the memory that transfers take on one replica. Each request streams through a buffer of 256 KiB at most.
const (
	maxPartRequests = 64
	// maxDownloads is a limit of its own, because a person's download may hold its slot for hours.
	maxDownloads = 32
	// Lists of files are decoded whole. Those over smallListBytes wait until they fit in maxListBytes together.
	smallListBytes = 128 << 10
	maxListBytes   = 12 << 20
)

// slotsInUse counts for all of the process's replicas, since they share its heap.
var slotsInUse atomic.Int64

// Transferring reports whether this process is moving the content of files.
func Transferring() bool { return slotsInUse.Load() > 0 }

// transferLimiter admits requests that have x-transfer.
type transferLimiter struct {
	parts, downloads *fairSlots
	listBytes        *semaphore.Weighted
}

func newTransferLimiter() transferLimiter {
	return transferLimiter{newFairSlots(maxPartRequests), newFairSlots(maxDownloads), semaphore.NewWeighted(maxListBytes)}
}

var errTransfersBusy = problem.New(problem.Unavailable, "busy", "this replica is transferring as many files as it may at once: try again")

func (t *transferLimiter) acquire(r *http.Request, op *operation, caller *auth.Caller) (release func(), err error) {
	if !op.transfer {
		return func() {}, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), slotTimeout)
	defer cancel()
	if size := r.ContentLength; r.Method == http.MethodPost && (size < 0 || size > smallListBytes) {
		if size < 0 || size > op.maxBody {
			size = op.maxBody
		}
		if t.listBytes.Acquire(ctx, size) != nil {
			return nil, errTransfersBusy
		}
		return func() { t.listBytes.Release(size) }, nil
	}
	// A fleet often shares one token, so the address tells its hosts apart.
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	if op.storage {
		return t.parts.acquire(ctx, caller.ID+" "+host)
	}
	return t.downloads.acquire(ctx, caller.ID+" "+host)
}

// fairSlots gives out slots in the order of arrival, and no more than half of them to one client.
type fairSlots struct {
	all   *semaphore.Weighted
	share int64

	mu      sync.Mutex
	clients map[string]*clientSlots
}

type clientSlots struct {
	slots    *semaphore.Weighted
	requests int // It counts those that wait as well.
}

func newFairSlots(n int64) *fairSlots {
	return &fairSlots{all: semaphore.NewWeighted(n), share: n / 2, clients: map[string]*clientSlots{}}
}

func (f *fairSlots) acquire(ctx context.Context, client string) (release func(), err error) {
	own := f.count(client, 1)
	if own.Acquire(ctx, 1) != nil {
		f.count(client, -1)
		return nil, errTransfersBusy
	}
	releaseOwn := func() {
		own.Release(1)
		f.count(client, -1)
	}
	if f.all.Acquire(ctx, 1) != nil {
		releaseOwn()
		return nil, errTransfersBusy
	}
	slotsInUse.Add(1)
	return func() {
		slotsInUse.Add(-1)
		f.all.Release(1)
		releaseOwn()
	}, nil
}

// count changes the number of a client's requests, and returns its slots. A client with no request is forgotten.
func (f *fairSlots) count(client string, change int) *semaphore.Weighted {
	f.mu.Lock()
	defer f.mu.Unlock()
	c := f.clients[client]
	if c == nil {
		c = &clientSlots{slots: semaphore.NewWeighted(f.share)}
		f.clients[client] = c
	}
	c.requests += change
	if c.requests == 0 {
		delete(f.clients, client)
	}
	return c.slots
}

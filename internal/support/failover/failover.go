// Package failover owns the list of a controller's replicas: how it is written, which
// replica is in use, and when the next takes its place. It sends no requests, and leaves
// it to its callers to say what counts as a failure and how long to go on.
package failover

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
)

// Replicas is a list of addresses, of which one is in use. It is safe for concurrent use.
type Replicas struct {
	urls []*url.URL
	// position only rises. The replica in use is at position modulo the list's length.
	position atomic.Uint64
}

// Parse reads one address, or several with commas between. The first is in use to begin with.
func Parse(list string) (*Replicas, error) {
	r := &Replicas{}
	for address := range strings.SplitSeq(list, ",") {
		u, err := url.Parse(strings.TrimRight(strings.TrimSpace(address), "/"))
		if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
			return nil, fmt.Errorf("%q is not a controller's URL, such as http://127.0.0.1:7420", address)
		}
		r.urls = append(r.urls, u)
	}
	return r, nil
}

// Len returns the number of replicas.
func (r *Replicas) Len() int { return len(r.urls) }

// Current returns the replica in use. The caller must not change the URL.
func (r *Replicas) Current() *url.URL { return r.at(r.position.Load()) }

func (r *Replicas) at(position uint64) *url.URL { return r.urls[position%uint64(len(r.urls))] }

// Try calls up to n replicas in turn, beginning with the one in use, and returns the last
// call's error. It stops at a success, at an error that isFailure does not blame on the
// replica, or when ctx has ended. After each failure the next replica is the one in use.
func (r *Replicas) Try(ctx context.Context, n int, isFailure func(error) bool, call func(*url.URL) error) error {
	var err error
	first := r.position.Load()
	for position := first; position < first+uint64(n); position++ {
		err = call(r.at(position))
		if err == nil || !isFailure(err) {
			break
		}
		// Calls that fail on one replica at the same time advance the position only once.
		r.position.CompareAndSwap(position, position+1)
		if ctx.Err() != nil {
			break
		}
	}
	return err
}

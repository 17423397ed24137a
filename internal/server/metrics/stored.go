package metrics

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/heddle-run/heddle/db"
)

var storedBytes = describe("heddle_stored_bytes", "The content of files, counted once, by where it is kept: database or bucket.", "location")

// slowSum is how long adding up the parts may take before its result is reused, for sumReuse.
const (
	slowSum  = time.Second
	sumReuse = 10 * time.Minute
)

// storedGauge adds up the stored parts, which takes a large store too long for every scrape.
type storedGauge struct{ last atomic.Pointer[storedSum] }

type storedSum struct {
	bytes   *db.MetricStoredBytesRow
	expires time.Time
}

func (s *storedGauge) read(ctx context.Context, tx *db.Tx, g *gauges) error {
	sum, began := s.last.Load(), time.Now()
	if sum == nil || began.After(sum.expires) {
		bytes, err := tx.MetricStoredBytes(ctx)
		if err != nil {
			return err
		}
		sum = &storedSum{bytes: bytes, expires: began.Add(sumReuse)}
		if time.Since(began) > slowSum {
			s.last.Store(sum)
		}
	}
	g.add(storedBytes, int(sum.bytes.InDatabase), "database")
	g.add(storedBytes, int(sum.bytes.InBucket), "bucket")
	return nil
}

package db

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgerrcode"
)

const (
	// checkTimeout is how long the database has to pass a check.
	checkTimeout = 2 * time.Second
	// checkInterval is how often Watch checks during an outage, and how often at most the disks are checked outside one.
	checkInterval = time.Second
	// watchDuration is how long Watch goes on after the last use, so that an idle replica lets its database sleep.
	watchDuration = time.Minute
)

// Check returns a *Trouble unless the database would take a write. It stores nothing, and
// callers that come together share one check. Any other error is that of ctx.
func (d *DB) Check(ctx context.Context) error {
	defer d.health.noteUse()
	return d.check(ctx, false)
}

// Watch finds the end of each outage, even if no request comes, until ctx ends. While all is well it sends nothing.
func (d *DB) Watch(ctx context.Context) {
	var lastUse time.Time
	for {
		if d.health.causes() == nil || time.Since(lastUse) > watchDuration {
			select {
			case <-ctx.Done():
				return
			case <-d.health.used:
				lastUse = time.Now()
			}
		}
		_ = d.check(ctx, false) // The check logs what it finds.
		select {
		case <-ctx.Done():
			return
		case <-time.After(checkInterval):
		}
	}
}

// check implements Check. refused says that a session has just refused a write as read-only.
func (d *DB) check(ctx context.Context, refused bool) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case result := <-d.checks.DoChan(strconv.FormatBool(refused), func() (any, error) { return nil, d.runCheck(refused) }):
		return result.Err
	}
}

func (d *DB) runCheck(refused bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	causes := d.health.causes()
	wasReadOnly := slices.Contains(causes, causeReadOnly)
	err := d.checkWritable(ctx, refused || wasReadOnly)
	if err == nil && (causes != nil || time.Since(time.Unix(0, d.diskChecked.Load())).Abs() > checkInterval) {
		err = d.checkDisks(ctx)
	}
	if err != nil {
		fallback := causeCheckFails
		if ctx.Err() != nil {
			fallback = causeNoAnswer
		}
		trouble := cmp.Or(troubleOf(err), &Trouble{fallback, err})
		d.health.checkFailed(trouble)
		return trouble
	}
	if standing := d.health.checkPassed(); standing != nil {
		return standing
	}
	if wasReadOnly && d.health.causes() == nil {
		d.pool.Reset() // Busy connections may still be read-only, or lead to a standby.
	}
	return nil
}

var errReadOnly = errors.New("a new session has transaction_read_only on: the server is a standby, or default_transaction_read_only is set")

// checkWritable asks a session whether it may write. A session keeps the default that it began with, so
// only a new one is believed if it says no, or if there is doubt. Older ones are discarded until one comes.
func (d *DB) checkWritable(ctx context.Context, doubt bool) error {
	began := time.Now()
	for {
		var readOnly, isNew bool
		err := d.try(ctx, txOptions{readCommitted, Short, planEachTime}, func(tx *Tx) (err error) {
			readOnly, err = tx.SessionReadOnly(ctx)
			if err != nil {
				return err
			}
			doubt = doubt || readOnly
			if !doubt {
				return nil
			}
			if err := tx.RoleReset(ctx); err != nil {
				return err
			}
			age, err := tx.SessionAgeSeconds(ctx)
			isNew = age <= time.Since(began).Seconds()
			if err == nil && (readOnly || !isNew) {
				return errDiscardSession
			}
			return err
		})
		switch {
		case !errors.Is(err, errDiscardSession):
			return err
		case isNew:
			return &Trouble{causeReadOnly, errReadOnly}
		}
	}
}

// checkDisks writes a temporary file in each tablespace.
func (d *DB) checkDisks(ctx context.Context) error {
	err := d.try(ctx, txOptions{snapshot, Short, planEachTime}, func(tx *Tx) error {
		names, err := tx.TablespaceList(ctx)
		if err != nil {
			return err
		}
		for _, name := range names {
			if err := cmp.Or(tx.TablespaceSpillTo(ctx, name), tx.TablespaceSpill(ctx)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil && sqlState(err) != pgerrcode.ConfigurationLimitExceeded { // Exceeding temp_file_limit says nothing about the disk.
		return err
	}
	d.diskChecked.Store(time.Now().UnixNano())
	return nil
}

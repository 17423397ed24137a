package db

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// Cause says what is wrong with the database. It names no host, user or file, so anyone may be told it.
type Cause string

const (
	causeNoAnswer     Cause = "the database does not answer"
	causeLogin        Cause = "the database refuses the controller's login"
	causeMissing      Cause = "the database does not exist"
	causeReadOnly     Cause = "the database is read-only"
	causeDiskFull     Cause = "the database's disk is full: no space is left for writes"
	causeDiskFails    Cause = "the database's disk gives I/O errors"
	causeNoConnection Cause = "the database has too many connections"
	causeNoResources  Cause = "the database is out of memory or another resource"
	causeCheckFails   Cause = "the database fails the controller's check, whose log has the error"
)

// refusesWrites reports whether the cause outlasts the connection that met it, even where a check cannot see it.
func (c Cause) refusesWrites() bool { return c == causeReadOnly || c == causeDiskFull }

// Trouble is a failure that lies with the database, and not with what was asked of it.
// A commit that fails this way may have happened all the same.
type Trouble struct {
	Cause Cause
	err   error
}

func (t *Trouble) Error() string { return fmt.Sprintf("%s: %v", t.Cause, t.err) }

// Unwrap gives the problem that a caller of the API is told, and the error behind it.
func (t *Trouble) Unwrap() []error {
	return []error{problem.New(problem.Unavailable, "database_unavailable", "the controller cannot use its database just now: %s", t.Cause), t.err}
}

// IsTrouble reports whether an error, from inside a transaction or from its end, lies with
// the database. This package logs such trouble once, so the caller need not.
func IsTrouble(err error) bool { return troubleOf(err) != nil }

// IsTransient reports whether an error says nothing about the work that met it: the database had trouble, a lock could not be acquired, or the caller left.
func IsTransient(err error) bool {
	return IsTrouble(err) || errors.Is(err, ErrBusy) || errors.Is(err, context.Canceled)
}

// troubleOf returns nil for an error that does not lie with the database.
func troubleOf(err error) *Trouble {
	if trouble, ok := errors.AsType[*Trouble](err); ok {
		return trouble
	}
	if cause := causeOf(err); cause != "" {
		return &Trouble{cause, err}
	}
	return nil
}

func causeOf(err error) Cause {
	_, network := errors.AsType[net.Error](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	switch code := sqlState(err); {
	case err == nil, errors.Is(err, context.Canceled), ranOutOfTime(err) && !connecting:
		return ""
	case code == pgerrcode.ReadOnlySQLTransaction, errors.Is(err, pgconn.ErrReadOnlyConnection), errors.Is(err, pgconn.ErrStandbyConnection):
		return causeReadOnly
	case code == pgerrcode.DiskFull:
		return causeDiskFull
	case code == pgerrcode.IOError:
		return causeDiskFails
	case code == pgerrcode.TooManyConnections:
		return causeNoConnection
	case pgerrcode.IsInsufficientResources(code):
		return causeNoResources
	case pgerrcode.IsInvalidAuthorizationSpecification(code):
		return causeLogin
	case code == pgerrcode.InvalidCatalogName:
		return causeMissing
	case network, connecting, errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, pgconn.ErrConnClosed),
		pgerrcode.IsConnectionException(code), pgerrcode.IsOperatorIntervention(code), code == pgerrcode.IdleInTransactionSessionTimeout:
		return causeNoAnswer
	}
	return ""
}

// ranOutOfTime reports whether work was cut short, which may as well be due to its size as to the database.
func ranOutOfTime(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || sqlState(err) == pgerrcode.QueryCanceled
}

// outcome takes note of how a use of the database ended, and returns the error for its caller.
func (d *DB) outcome(began time.Time, err error) error {
	defer d.health.noteUse()
	if trouble := troubleOf(err); trouble != nil {
		d.health.failed(began, trouble)
		return trouble
	}
	if ranOutOfTime(err) {
		return fmt.Errorf("%w: %w", problem.New(problem.Unavailable, "database_unavailable", "the database did not finish in time: try again"), err)
	}
	return err
}

// FailureLog logs the failure of a job that repeats: once, until the job has succeeded again.
type FailureLog struct {
	Logger  *slog.Logger
	Message string

	failing atomic.Bool
}

// Record takes the result of one run. It leaves out a run that ctx ended, and Trouble, which is logged already.
func (l *FailureLog) Record(ctx context.Context, err error) {
	if ctx.Err() != nil || IsTrouble(err) {
		return
	}
	wasFailing := l.failing.Swap(err != nil)
	if err != nil && !wasFailing {
		l.Logger.Warn(l.Message, "error", err)
	}
}

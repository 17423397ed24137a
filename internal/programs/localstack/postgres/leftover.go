package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// claimData returns the data folder, open and locked, once no earlier server
// is left in it.
//
// The postmaster inherits that descriptor and passes it to all its children,
// so the lock is held exactly as long as any of them lives. postmaster.pid
// cannot tell us that: after a kill or a reboot its pid may be anyone's.
func (s *Server) claimData(ctx context.Context) (*os.File, error) {
	data, err := os.Open(s.folder.data())
	if err != nil {
		return nil, err
	}
	if err := s.stopLeftover(ctx, data); err != nil {
		data.Close()
		return nil, err
	}
	if err := s.removeStalePID(ctx); err != nil {
		data.Close()
		return nil, err
	}
	return data, nil
}

// stopLeftover takes the lock on data, stopping the server of a killed owner
// if that is what holds it.
func (s *Server) stopLeftover(ctx context.Context, data *os.File) error {
	ctx, cancel := context.WithTimeoutCause(ctx, stopTimeout,
		fmt.Errorf("processes of an earlier PostgreSQL still use %s after %s; end them and try again", data.Name(), stopTimeout))
	defer cancel()
	return poll(ctx, func() (bool, error) {
		err := syscall.Flock(int(data.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return true, os.NewSyscallError("flock", err)
		}
		if pid, ok := s.livePID(ctx); ok {
			s.cfg.notify("stopping the PostgreSQL that an earlier run left behind")
			if err := syscall.Kill(pid, syscall.SIGINT); err != nil && !errors.Is(err, syscall.ESRCH) {
				return false, fmt.Errorf("stop the earlier PostgreSQL (pid %d): %w", pid, err)
			}
		}
		return false, nil
	})
}

// removeStalePID deletes postmaster.pid, unless it belongs to a server that
// was started by hand and so holds no lock.
func (s *Server) removeStalePID(ctx context.Context) error {
	if pid, ok := s.livePID(ctx); ok {
		return problem.New(problem.Conflict, CodeInUse,
			"a PostgreSQL that Heddle did not start (pid %d) is running in %s; stop it first", pid, s.folder.data())
	}
	if ctx.Err() != nil {
		return context.Cause(ctx) // The check was interrupted, so a server may be running.
	}
	if err := os.Remove(s.folder.path("data", "postmaster.pid")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// livePID gives the pid in postmaster.pid if the file is shown to be current:
// the port in it is served, and by a server that knows this data's password.
func (s *Server) livePID(ctx context.Context) (pid int, ok bool) {
	file := s.folder.pidFile()
	if file.pid <= 0 || !file.ready {
		return 0, false
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	conn, err := pgconn.Connect(ctx, databaseURL(file.port, s.password, "postgres"))
	if err != nil {
		return 0, false
	}
	_ = conn.Close(ctx)
	return file.pid, true
}

// Remove deletes a folder that Start made, data and all. It refuses one that
// another process owns.
func Remove(dir string) error {
	unlock, err := folder(dir).lock()
	if err != nil {
		return err
	}
	defer unlock()
	return os.RemoveAll(dir)
}

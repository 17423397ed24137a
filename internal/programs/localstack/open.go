// Package localstack owns the stack that needs no set-up: a PostgreSQL, a
// controller and two agents, in one process and one folder. The first command
// that needs it becomes its owner; others find it and are its guests. It knows
// nothing of projects, commands' flags or terminals.
package localstack

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/heddle-run/heddle"
)

// Purpose is what a command wants of the stack.
type Purpose string

// The purposes.
const (
	// Command only calls the API. A stack that starts for it has no agents, so that it starts no work.
	Command Purpose = "command"
	// Run needs agents.
	Run Purpose = "run"
	// Up must be the owner.
	Up Purpose = "up"
)

const (
	pollEvery = 20 * time.Millisecond
	// notifyAfter is how long a wait lasts before the user is told what it is for.
	notifyAfter = 2 * time.Second
	// commandGrace is how long an owner that has finished waits for other commands, some of which never end.
	commandGrace = 5 * time.Second
)

// Options say which stack to open, and what for.
type Options struct {
	Home    Home
	Purpose Purpose
	// Listen is the controller's address. Empty means the last one on loopback, or else any free port.
	Listen string
	// LeasesOnly keeps a stack that starts for a planner from starting projects' other work.
	LeasesOnly bool
	// Notify is called with a message for each step that takes noticeably long.
	Notify func(string)
	// Log, if set, gets what goes to the stack's log.
	Log slog.Handler
}

// Stack is a running stack, as its owner or a guest sees it.
type Stack struct {
	Options
	URL, Token string
	Owner      Owner

	lock  *flock.Flock
	parts *parts // nil for a guest
}

// Owned reports whether the stack runs in this process.
func (s *Stack) Owned() bool { return s.parts != nil }

// Open joins the stack that runs in the home, or else starts it, without agents.
// ctx bounds the opening, not the stack's life.
func Open(ctx context.Context, options Options) (*Stack, error) {
	if err := os.MkdirAll(string(options.Home), 0o700); err != nil {
		return nil, options.Home.unusable(err)
	}
	s := &Stack{Options: options}
	waiting := flock.New(s.Home.path("waiting.lock"))
	defer waiting.Close()
	err := s.await(ctx, func() (string, error) {
		s.lock = flock.New(s.Home.path("owner.lock"))
		if s.yields(waiting) {
			return s.join()
		}
		switch won, err := s.lock.TryLock(); {
		case err != nil:
			return "", s.Home.unusable(err)
		case won:
			return "", s.start(ctx)
		}
		return s.join()
	})
	if err != nil {
		_ = s.lock.Unlock()
		return nil, err
	}
	return s, nil
}

// yields reports whether a command must leave the stack to a `run` or an `up` that waits for it. Commands that follow
// each other closely, as an MCP server's calls may, would otherwise keep it for ever.
func (s *Stack) yields(waiting *flock.Flock) bool {
	if s.Purpose != Command {
		_, _ = waiting.TryLock() // If another has it, that has the same effect.
		return false
	}
	free, err := waiting.TryRLock()
	_ = waiting.Unlock()
	return !free && err == nil // The owner's lock reports a folder that cannot be used.
}

// guestLock is shared by the guests of one purpose, so that the owner can wait for them.
func (h Home) guestLock(purpose Purpose) *flock.Flock {
	return flock.New(h.path(string(purpose) + "s.lock"))
}

// join becomes a guest, or says what it would have to wait for.
func (s *Stack) join() (waitingFor string, err error) {
	const otherCommand = "another heddle command to start or stop the local stack"
	if s.Purpose != Up {
		// The lock is taken before the record is read, because a stopping owner clears its record and then waits for
		// the lock.
		s.lock = s.Home.guestLock(s.Purpose)
		if held, err := s.lock.TryRLock(); !held {
			return otherCommand, err
		}
	}
	found := s.Home.read()
	s.Owner, s.URL = found.Owner, urlOf(found.Address)
	switch {
	case s.Owner.PID == 0 || syscall.Kill(s.Owner.PID, 0) == syscall.ESRCH:
		waitingFor = otherCommand
	case s.Purpose == Up && s.Owner.Purpose == Up:
		return "", fmt.Errorf("the local stack is already running at %s, in %s; HEDDLE_HOME names another", s.URL, s.Owner)
	case s.Purpose == Up || s.Purpose == Run && !s.Owner.Working:
		waitingFor = s.Owner.String() + ", which has the local stack"
	default:
		if s.Purpose == Run && s.Owner.Version != heddle.Version() {
			s.Notify(fmt.Sprintf("the local stack runs in %s, of another version of heddle: restart that if it refuses a setting, such as repository", s.Owner))
		}
		s.Token, err = s.Home.token()
		return "", err
	}
	return waitingFor, s.lock.Unlock()
}

// Close lets go of the stack. Its owner first waits for its guests, unless ctx
// has ended, then removes the local agents' peers and stops everything.
func (s *Stack) Close(ctx context.Context) error {
	defer s.lock.Unlock() //nolint:errcheck // the process is about to end
	if !s.Owned() {
		return nil
	}
	runs, commands := s.Home.guestLock(Run), s.Home.guestLock(Command)
	defer runs.Close()
	defer commands.Close()
	s.awaitGuests(ctx, runs, "another `heddle run` that uses this local stack (Ctrl-C stops both)")
	err := s.Home.update(func(r *record) { r.Owner = Owner{} })
	grace, cancel := context.WithTimeout(ctx, commandGrace)
	defer cancel()
	s.awaitGuests(grace, commands, "other commands that use this local stack")
	return s.stop(err)
}

func (s *Stack) awaitGuests(ctx context.Context, lock *flock.Flock, who string) {
	ctx, cancel := s.Watch(ctx)
	defer cancel()
	// However the wait ends, the stack stops next.
	_ = s.await(ctx, func() (string, error) {
		if alone, err := lock.TryLock(); !alone {
			return who, err
		}
		return "", nil
	})
}

// await polls check until it returns nothing to wait for. It tells the user about a wait that exceeds notifyAfter.
func (s *Stack) await(ctx context.Context, check func() (waitingFor string, err error)) error {
	for began, notified := time.Now(), ""; ; {
		waitingFor, err := check()
		if waitingFor == "" || err != nil {
			return err
		}
		if waitingFor != notified && time.Since(began) > notifyAfter {
			notified = waitingFor
			s.Notify("waiting for " + waitingFor)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollEvery):
		}
	}
}

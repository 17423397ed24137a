// Package postgres owns a real PostgreSQL that lives in one folder and runs as
// a child of this process: finding or downloading its programs, making its
// data, starting it and stopping it. It knows nothing of Heddle's schema.
//
// The server listens on loopback only, and asks for a random password that is
// kept with the data. It takes nothing from the caller's locale or PG*
// variables. On Linux it shuts down when this process dies; elsewhere the next
// Start stops it.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	loopback  = "127.0.0.1"
	superuser = "heddle"

	pollEvery = 5 * time.Millisecond
	// startTimeout leaves room for recovery after a crash.
	startTimeout = 5 * time.Minute
	stopTimeout  = time.Minute
	portTries    = 5
)

// Config says where a server lives and where its programs may come from.
type Config struct {
	// Dir holds the data and the log. It is made if it is missing.
	Dir string
	// Settings are PostgreSQL's own, such as max_connections.
	Settings map[string]string

	// CacheDir keeps downloaded programs. The default is under the user's
	// cache folder.
	CacheDir string
	// Mirror is the Maven repository to download from, in place of Maven Central.
	Mirror string
	// Offline forbids a download.
	Offline bool

	// Notify, if set, is told of each step that is slow enough for a user to notice.
	Notify func(string)

	// For tests: where to look for installed programs, and a stand-in for
	// systemCache.
	searchPath  func(context.Context) []string
	systemCache string
}

func (c Config) notify(format string, args ...any) {
	if c.Notify != nil {
		c.Notify(fmt.Sprintf(format, args...))
	}
}

// Server is a PostgreSQL that this process started. Its methods may be called
// from any goroutine.
type Server struct {
	cfg      Config
	folder   folder
	account  account
	programs programs
	password string
	port     int

	postmaster atomic.Pointer[process]
}

// Start starts the server in cfg.Dir, making its data if there is none, and
// returns once it takes connections. ctx bounds the start, not the server's
// life. If no programs can be found or downloaded, the error is ErrNotInstalled.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	dir, err := openFolder(cfg.Dir)
	if err != nil {
		return nil, err
	}
	s := &Server{cfg: cfg, folder: dir}
	if err := s.startLocked(func() error { return s.firstStart(ctx) }); err != nil {
		return nil, err
	}
	return s, nil
}

// Restart starts the server again at the same address, after Stop, Crash or
// its own death. A server that still runs is stopped first.
func (s *Server) Restart(ctx context.Context) error {
	_ = s.Stop() // An error from the last run does not prevent the next.
	return s.startLocked(func() error { return s.launch(ctx) })
}

// startLocked calls start with the folder locked, and keeps the lock for as long as
// the postmaster that it started lives.
func (s *Server) startLocked(start func() error) error {
	unlock, err := s.folder.lock()
	if err != nil {
		return err
	}
	if err := start(); err != nil {
		unlock()
		return err
	}
	p := s.postmaster.Load()
	go func() {
		<-p.exited
		unlock()
		close(p.released)
	}()
	return nil
}

func (s *Server) firstStart(ctx context.Context) error {
	major, err := s.folder.dataVersion()
	if err != nil {
		return err
	}
	s.account, err = accountFor(s.folder.data())
	if err != nil {
		return err
	}
	s.programs, err = s.findPrograms(ctx, major)
	if err != nil {
		return err
	}
	if major == noData {
		if err := s.initData(ctx); err != nil {
			return err
		}
	}
	s.password, err = s.folder.password()
	if err != nil {
		return err
	}
	// Another program may take the port after it is chosen and before PostgreSQL binds it.
	for try := 1; ; try++ {
		s.port, err = freePort(0)
		if err != nil {
			return err
		}
		err = s.launch(ctx)
		if err == nil {
			return nil
		}
		if _, taken := freePort(s.port); taken == nil || try == portTries {
			return err
		}
	}
}

// launch starts the postmaster on s.port and waits until it is ready.
func (s *Server) launch(ctx context.Context) error {
	data, err := s.claimData(ctx)
	if err != nil {
		return err
	}
	defer data.Close()
	log, err := s.folder.newLog()
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := s.account.command(context.WithoutCancel(ctx), s.programs.postgres())
	cmd.Args = append(cmd.Args, "-D", s.account.passDir(cmd, data))
	cmd.Args = append(cmd.Args, s.settings()...)
	cmd.Stdout, cmd.Stderr = log, log
	p, err := spawn(cmd)
	if err != nil {
		return fmt.Errorf("start PostgreSQL: %w", err)
	}

	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("not ready after %s", startTimeout))
	defer cancel()
	err = poll(ctx, func() (bool, error) {
		if p.hasExited() {
			return false, errors.New(cmd.ProcessState.String())
		}
		file := s.folder.pidFile()
		return file.pid == cmd.Process.Pid && file.ready, nil
	})
	if err != nil {
		p.end(syscall.SIGQUIT)
		return s.folder.withLog(fmt.Errorf("PostgreSQL did not start: %w", err))
	}
	s.postmaster.Store(p)
	return nil
}

// settings gives the postmaster's flags. The last value of a setting wins, so
// the address cannot be overridden.
func (s *Server) settings() []string {
	flags := []string{"-c", "log_checkpoints=off"}
	for _, name := range slices.Sorted(maps.Keys(s.cfg.Settings)) {
		flags = append(flags, "-c", name+"="+s.cfg.Settings[name])
	}
	return append(flags, "-h", loopback, "-p", strconv.Itoa(s.port), "-c", "unix_socket_directories=")
}

// URL gives the address of a database, with the superuser's password in it.
// The database "postgres" always exists. The query is for pgx; psql takes the
// URL without it.
func (s *Server) URL(database string) string {
	return databaseURL(s.port, s.password, database)
}

// Stop ends every session and shuts the server down cleanly. It returns what
// Err then does, and may be called again.
func (s *Server) Stop() error {
	s.end(syscall.SIGINT)
	return s.Err()
}

// Crash ends the server with no checkpoint, so that its next start has to
// recover from the write-ahead log.
func (s *Server) Crash() { s.end(syscall.SIGQUIT) }

func (s *Server) end(signal syscall.Signal) {
	p := s.postmaster.Load()
	p.end(signal)
	<-p.released
}

// Done is closed once the server has ended, for whatever reason. Restart makes
// a new channel.
func (s *Server) Done() <-chan struct{} { return s.postmaster.Load().released }

// Err says why the server ended, with the end of its log. It is nil while the
// server runs, and after an end that Stop or Crash asked for.
func (s *Server) Err() error {
	p := s.postmaster.Load()
	if !p.hasExited() || p.signaled.Load() && p.cmd.ProcessState.Success() {
		return nil
	}
	return s.folder.withLog(fmt.Errorf("PostgreSQL stopped unexpectedly: %s", p.cmd.ProcessState))
}

// pinnedOptions overrides what a client would otherwise take from PG* variables
// that are meant for some other server.
const pinnedOptions = "sslmode=disable&sslrootcert=&sslnegotiation=postgres&channel_binding=disable" +
	"&require_auth=scram-sha-256&target_session_attrs=any&options=&timezone=UTC"

func databaseURL(port int, password, database string) string {
	u := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(superuser, password),
		Host:     net.JoinHostPort(loopback, strconv.Itoa(port)),
		Path:     "/" + database,
		RawQuery: pinnedOptions,
	}
	return u.String()
}

// freePort checks that nothing listens on a port. Given 0, it picks one.
func freePort(port int) (int, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback), Port: port})
	if err != nil {
		return 0, fmt.Errorf("find a port for PostgreSQL: %w", err)
	}
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port, nil
}

// poll calls check until it is done or fails, or ctx ends.
func poll(ctx context.Context, check func() (done bool, err error)) error {
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollEvery):
		}
	}
}

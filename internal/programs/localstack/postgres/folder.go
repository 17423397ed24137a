package postgres

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/gofrs/flock"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// folder is the absolute path of Config.Dir. It holds:
//
//	lock           held by the process that owns the server
//	postgres.log   this run's log; postgres.log.1 is the one before
//	data/          PostgreSQL's data folder, with heddle.password in it
//	init-*/        data that is still being made
type folder string

const (
	passwordFile = "heddle.password"
	// noData stands for the major version of a folder that has no data yet.
	noData = 0

	logTailBytes = 4096
	logTailLines = 12
)

func openFolder(dir string) (folder, error) {
	if dir == "" {
		return "", errors.New("no folder was named for PostgreSQL")
	}
	abs, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(abs, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("make PostgreSQL's folder: %w", err)
	}
	return folder(abs), nil
}

func (f folder) path(names ...string) string {
	return filepath.Join(string(f), filepath.Join(names...))
}

func (f folder) data() string { return f.path("data") }
func (f folder) log() string  { return f.path("postgres.log") }

func (f folder) lock() (unlock func(), err error) {
	lock := flock.New(f.path("lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock PostgreSQL's folder: %w", err)
	}
	if !locked {
		return nil, problem.New(problem.Conflict, CodeInUse, "another heddle is already running the PostgreSQL in %s", f)
	}
	return func() { _ = lock.Unlock() }, nil
}

// CodeInUse is the code of the problem that Start reports for a folder whose
// server belongs to someone else.
const CodeInUse = "postgres_in_use"

// dataVersion gives the major version that wrote the data, or noData.
func (f folder) dataVersion() (int, error) {
	entries, err := os.ReadDir(f.data())
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return noData, nil
	}
	if err != nil {
		return 0, fmt.Errorf("read PostgreSQL's data: %w", err)
	}
	text, err := os.ReadFile(f.path("data", "PG_VERSION"))
	if err != nil {
		return 0, f.unusable(err)
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || major < oldestMajor {
		return 0, f.unusable(fmt.Errorf("its PG_VERSION says %.20q", text))
	}
	return major, nil
}

func (f folder) password() (string, error) {
	text, err := os.ReadFile(f.path("data", passwordFile))
	if err != nil {
		return "", f.unusable(err)
	}
	return strings.TrimSpace(string(text)), nil
}

func (f folder) unusable(cause error) error {
	return fmt.Errorf("%s is not data that Heddle can use (%w); restore it, or move it away to start afresh", f.data(), cause)
}

// pidFile is what the postmaster says of itself in postmaster.pid.
type pidFile struct {
	pid, port int
	ready     bool
}

// pidFile gives the zero value for a file that is missing or half written.
func (f folder) pidFile() pidFile {
	const pidLine, portLine, statusLine = 0, 3, 7
	text, _ := os.ReadFile(f.path("data", "postmaster.pid"))
	lines := strings.Split(string(text), "\n")
	if len(lines) <= statusLine {
		return pidFile{}
	}
	pid, _ := strconv.Atoi(lines[pidLine])
	port, _ := strconv.Atoi(lines[portLine])
	return pidFile{pid: pid, port: port, ready: strings.TrimSpace(lines[statusLine]) == "ready"}
}

// newLog starts an empty log, keeping the last one, which may say why it ended.
func (f folder) newLog() (*os.File, error) {
	if err := os.Rename(f.log(), f.log()+".1"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return os.OpenFile(f.log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// withLog adds the end of the log to an error, if the log has anything to add.
func (f folder) withLog(cause error) error {
	log, err := os.Open(f.log())
	if err != nil {
		return cause
	}
	defer log.Close()
	_, _ = log.Seek(-logTailBytes, io.SeekEnd) // a shorter log is read from its start
	tail, _ := io.ReadAll(log)
	if len(tail) == 0 {
		return cause
	}
	// A failed statement is logged with the user's text in it.
	lines := slices.Collect(strings.Lines(strings.TrimSpace(ansi.Strip(string(tail)))))
	lines = lines[max(0, len(lines)-logTailLines):]
	return fmt.Errorf("%w\n%s ends:\n  %s", cause, f.log(), strings.Join(lines, "  "))
}

package process

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/redact"
)

// shimName is the argv[0] of a shim, and what ps shows.
const shimName = "heddle-shim"

// drainTimeout bounds each wait for a process that the shim cannot kill, such as one of another user.
const drainTimeout = 2 * time.Second

// spareSize is room for an exit record that has no result but a coder's usage.
const spareSize = 2048

// canBeShim is set once the program has called RunShimIfAsked. A program that has not must never be started as a shim.
var canBeShim atomic.Bool

// launchSpec tells the shim what to run. It is sent on standard input, so that no secret is written to disk.
type launchSpec struct {
	Command []string
	Workdir string
	Env     map[string]string
	Secrets []string
	Grace   time.Duration
	// FolderProgram means that the program is one of the files that the worker was given.
	FolderProgram  bool
	Coder          coder.Name
	TracksActivity bool
}

// reply tells the agent whether the worker started.
type reply struct {
	WorkerError, HostError string
	Exit                   *host.ExitError
}

// exitRecord is the content of exitFile.
type exitRecord struct {
	Code int           `json:"code"`
	Ran  time.Duration `json:"ranNs,omitempty"`
	// Interrupted means that the shim was signalled by something other than the agent.
	Interrupted bool `json:"interrupted,omitempty"`
	// DiskError is why the worker's output, or this record in full, could not be written.
	DiskError string `json:"diskError,omitempty"`
	// LeftFiles means that the output folder was not empty. This record is synced, and that folder is not.
	LeftFiles bool        `json:"leftFiles,omitempty"`
	Result    host.Result `json:"result,omitzero"`
}

// RunShimIfAsked does not return if this process was started as a shim.
func RunShimIfAsked() {
	if len(os.Args) != 2 || os.Args[0] != shimName {
		canBeShim.Store(true)
		return
	}
	const controlFD, replyFD = 3, 4
	syscall.CloseOnExec(controlFD)
	syscall.CloseOnExec(replyFD)
	s := &shim{dir: os.Args[1], control: os.NewFile(controlFD, controlFile), interrupts: make(chan os.Signal, 1)}
	// This also gives the worker their default actions, where it would inherit an agent's wish to ignore them.
	signal.Notify(s.interrupts, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	var answer reply
	err := s.start()
	if _, isWorkerError := errors.AsType[*host.WorkerError](err); isWorkerError {
		answer.WorkerError = err.Error()
	} else if err != nil && !errors.As(err, &answer.Exit) {
		answer.HostError = err.Error()
	}
	_ = json.NewEncoder(os.NewFile(replyFD, "reply")).Encode(answer) // the agent may have died, and the work goes on
	if err == nil {
		s.record(s.supervise())
	}
	// syscall.Exit is used because os.Exit waits a second under the race detector.
	syscall.Exit(0)
}

type shim struct {
	spec       launchSpec
	dir        string
	control    *os.File
	interrupts chan os.Signal
	worker     *exec.Cmd
	startedAt  time.Time
	capture    *capture
}

func (s *shim) start() error {
	if err := json.NewDecoder(os.Stdin).Decode(&s.spec); err != nil {
		return fmt.Errorf("reading the shim's orders: %w", err)
	}
	// The shim takes the worker's workdir and PATH, so that the command is looked up as the worker's own shell would.
	if err := os.Chdir(s.spec.Workdir); err != nil {
		return host.WorkerErrorf("cannot use the workdir %s: %w", s.spec.Workdir, errors.Unwrap(err))
	}
	if err := os.Setenv("PATH", s.spec.Env["PATH"]); err != nil {
		return host.WorkerErrorf("setting PATH: %w", err)
	}
	s.worker = exec.Command(s.spec.Command[0], s.spec.Command[1:]...)
	for name, value := range s.spec.Env {
		s.worker.Env = append(s.worker.Env, name+"="+value)
	}
	capture, writingEnds, err := newCapture(s.dir, s.spec, s.worker)
	if err != nil {
		return err
	}
	s.capture = capture
	for _, end := range writingEnds {
		defer end.Close()
	}
	if s.spec.Coder != "" {
		task, err := os.Open(filepath.Join(s.dir, taskFile))
		if err != nil {
			return err
		}
		defer task.Close()
		s.worker.Stdin = task
	}
	s.worker.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	adoptOrphans()
	if err := os.WriteFile(filepath.Join(s.dir, spareFile), bytes.Repeat([]byte(" "), spareSize), 0o600); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(s.dir, leaderFile), nil, 0o600); err != nil {
		return err
	}
	s.startedAt = time.Now()
	switch err := s.worker.Start(); {
	case errors.Is(err, syscall.EAGAIN), errors.Is(err, syscall.ENOMEM), errors.Is(err, syscall.ENFILE):
		return err
	case err != nil && s.spec.FolderProgram:
		return host.CannotRun(s.spec.Command[0], cause(err))
	case err != nil:
		return host.WorkerErrorf("cannot run %q in %s: %w", s.spec.Command[0], s.spec.Workdir, cause(err))
	}
	// This record matters only if the shim is killed, so the work goes on without it.
	_ = recordLeader(s.dir, s.worker.Process.Pid)
	return nil
}

// cause drops a wrapper that would repeat the command's name.
func cause(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return err
}

// supervise returns once the worker's processes are dead and its output is kept.
func (s *shim) supervise() (ended exitRecord) {
	var status syscall.WaitStatus
	exited := make(chan struct{})
	childless := make(chan struct{})
	signals := make(chan syscall.Signal)
	go func() {
		defer close(childless)
		reap(s.worker.Process.Pid, func(final syscall.WaitStatus) {
			status = final
			close(exited)
		})
	}()
	s.capture.start()
	go func() {
		received := make([]byte, 1)
		for {
			if _, err := s.control.Read(received); err != nil {
				return
			}
			signals <- syscall.Signal(received[0])
		}
	}()

	tree := &processTree{groups: []int{s.worker.Process.Pid}, root: os.Getpid()}
	received, interrupted := s.awaitSignal(signals, exited)
	if received != syscall.SIGKILL {
		_ = tree.signal(received) // a process of another user cannot be signalled
		s.awaitGrace(tree, signals, exited, childless)
	}
	_ = tree.signal(syscall.SIGKILL)
	_ = s.worker.Process.Kill() // it may have left its own group
	<-exited
	ended.Ran = time.Since(s.startedAt)
	killOrphans(childless)

	ended.Code = status.ExitStatus()
	if status.Signaled() {
		ended.Code = 128 + int(status.Signal())
	}
	report, err := s.capture.finish(ended.Code)
	if err != nil {
		ended.DiskError = cause(err).Error()
	}
	ended.Result.Coder, ended.Interrupted = report, interrupted || len(s.interrupts) > 0
	return ended
}

// awaitSignal waits until the worker exits or must be stopped, and returns the signal to send to its processes.
func (s *shim) awaitSignal(signals <-chan syscall.Signal, exited <-chan struct{}) (signal syscall.Signal, interrupted bool) {
	select {
	case received := <-signals:
		return received, false
	case <-s.interrupts:
		return host.StopSignal(s.spec.Coder), true
	case <-exited:
		return syscall.SIGKILL, false
	}
}

// awaitGrace returns when every process of the worker has ended, or the grace is over. A leader that exits at once on
// SIGTERM, as a shell does, does not shorten the grace of the others.
func (s *shim) awaitGrace(tree *processTree, signals <-chan syscall.Signal, exited, childless <-chan struct{}) {
	graceOver, ticks := time.After(s.spec.Grace), time.Tick(50*time.Millisecond)
	for {
		select {
		case <-graceOver:
			return
		case received := <-signals:
			if received == syscall.SIGKILL {
				return
			}
		case <-exited:
			exited = nil
		case <-childless:
			childless = nil
		case <-ticks:
		}
		if exited == nil && host.StopSignal(s.spec.Coder) == syscall.SIGINT {
			killUninterruptible()
		}
		if !tree.alive() && childless == nil {
			return
		}
	}
}

// killUninterruptible kills the orphans that ignore SIGINT, as a shell's background jobs do. They would never end.
func killUninterruptible() {
	for _, pid := range children(os.Getpid()) {
		if ignoresInterrupt(pid) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

// reap waits for the leader and for every adopted orphan, and returns when the shim has no child left.
func reap(leader int, exited func(syscall.WaitStatus)) {
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == leader:
			leader = 0 // an orphan may reuse the pid
			exited(status)
		}
	}
}

// killOrphans kills the processes that left the worker's group. It repeats, because the shim adopts the children of
// each process that it kills.
func killOrphans(childless <-chan struct{}) {
	for timeout := time.After(drainTimeout); ; {
		select {
		case <-childless:
			return
		case <-timeout:
			return
		case <-time.After(5 * time.Millisecond):
		}
		for _, pid := range children(os.Getpid()) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

// record writes exitFile. It never waits for disk space, since only the peer's removal may free any.
func (s *shim) record(ended exitRecord) {
	if s.spec.Env[host.EnvResultFile] != "" {
		file, err := s.readResult()
		if err != nil {
			file.Refusal = cause(err).Error()
		}
		ended.Result.Content, ended.Result.Refusal = file.Content, file.Refusal
	}
	ended.LeftFiles = !isEmptyFolder(filepath.Join(s.dir, outputDir))
	err := journal.Write(filepath.Join(s.dir, exitFile), ended)
	if err == nil {
		return
	}
	report := ended.Result.Coder
	ended.Result, ended.DiskError = host.Result{}, cause(err).Error()
	if report != nil {
		ended.Result.Coder = &coder.Report{Usage: report.Usage}
	}
	_ = s.recordInSpare(ended) // with no record at all, the agent reports the peer lost
}

// recordInSpare writes a short record over the spaces of spareFile, which takes no more room.
func (s *shim) recordInSpare(ended exitRecord) error {
	path := filepath.Join(s.dir, spareFile)
	spare, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(spare).Encode(ended), spare.Close()); err != nil {
		return err
	}
	return os.Rename(path, filepath.Join(s.dir, exitFile))
}

func (s *shim) readResult() (host.Result, error) {
	path := filepath.Join(s.dir, resultFile)
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return host.Result{}, nil
	}
	if err != nil {
		return host.Result{}, err
	}
	var content io.Reader
	if info.Mode().IsRegular() {
		// The flags hold even if the file has just been swapped for a link or a pipe.
		file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if err != nil {
			return host.Result{}, err
		}
		defer file.Close()
		_ = file.SetReadDeadline(time.Now().Add(drainTimeout)) // only a pipe supports a deadline
		content = file
	}
	return host.ReadResult(info.Mode(), content, redact.NewMask(s.spec.Secrets))
}

func isEmptyFolder(name string) bool {
	folder, err := os.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer folder.Close()
	_, err = folder.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

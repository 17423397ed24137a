package postgres

import (
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

// process is a running child.
type process struct {
	cmd      *exec.Cmd
	signaled atomic.Bool   // this process told it to end
	exited   chan struct{} // closed once cmd.ProcessState is set
	released chan struct{} // closed, after that, once its folder is unlocked
}

// spawn starts cmd from a thread that lives as long as the child does: Linux
// sends the parent-death signal when that thread ends, not the process.
func spawn(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, exited: make(chan struct{}), released: make(chan struct{})}
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the outcome is read from ProcessState
			close(p.exited)
		}
	}()
	return p, <-started
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// end signals the process and waits for it. One that hangs is killed, which
// costs the next start a recovery but loses nothing that was committed.
func (p *process) end(signal syscall.Signal) {
	if p.hasExited() {
		return
	}
	p.signaled.Store(true)
	_ = p.cmd.Process.Signal(signal) // fails only if it has just exited
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

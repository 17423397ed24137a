package process

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// macOS hands orphans to launchd, so only the worker's group can be ended.
func adoptOrphans()   {}
func children() []int { return nil }

func ownProgram() (string, error) { return os.Executable() }

// birthOf returns the process's start time, to the microsecond.
func birthOf(pid int) (string, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(info.Proc.P_starttime.Nano()), nil
}

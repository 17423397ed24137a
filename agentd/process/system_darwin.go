package process

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// adoptOrphans can do nothing: macOS hands orphans to launchd, so one that has left the worker's group is not found.
func adoptOrphans() {}

// children lists a process's children.
func children(parent int) (pids []int) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // without the list, the worker's own group is still signalled
	for i := range all {
		if int(all[i].Eproc.Ppid) == parent {
			pids = append(pids, int(all[i].Proc.P_pid))
		}
	}
	return pids
}

func ownProgram() (string, error) { return os.Executable() }

// birthOf returns the process's start time, to the microsecond.
func birthOf(pid int) (string, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(info.Proc.P_starttime.Nano()), nil
}

// ignoresInterrupt is only asked of adopted orphans, and macOS has none.
func ignoresInterrupt(int) bool { return false }

// BootID names the host's present boot. It is empty if that cannot be read.
func BootID() string {
	boot, _ := unix.Sysctl("kern.bootsessionuuid")
	return boot
}

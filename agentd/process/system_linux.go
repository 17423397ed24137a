package process

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process the parent of any descendant that loses its own.
// Where a sandbox forbids that, an orphan that has left the worker's group is not found.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// children lists a process's children.
func children(parent int) (pids []int) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, thread := range threads {
		list, _ := os.ReadFile(thread) // the thread may have ended
		for field := range bytes.FieldsSeq(list) {
			if pid, err := strconv.Atoi(string(field)); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// ownProgram returns a path to this executable that stays valid when its file is replaced or deleted.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

// birthOf returns the boot's id and the process's start time since that boot.
func birthOf(pid int) (string, error) {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return "", err
	}
	const startTime = 19
	since, err := statField(pid, startTime)
	return fmt.Sprintf("%s/%s", bytes.TrimSpace(boot), since), err
}

// ignoresInterrupt reports whether a process is known to ignore SIGINT.
func ignoresInterrupt(pid int) bool {
	const ignoredSignals = 30
	field, _ := statField(pid, ignoredSignals) // the process may have ended
	ignored, _ := strconv.ParseUint(field, 10, 64)
	return ignored&(1<<(unix.SIGINT-1)) != 0
}

// statField returns a field of a process's status. They count from 0 after its name, which may hold any character.
func statField(pid, index int) (string, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return "", err
	}
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= index {
		return "", fmt.Errorf("the status of process %d has only %d fields", pid, len(fields))
	}
	return string(fields[index]), nil
}

// BootID names the host's present boot. It is empty if that cannot be read.
func BootID() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(boot))
}

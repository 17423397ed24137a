package process

import (
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"

	"github.com/heddle-run/heddle/agentd/journal"
)

// leader is the content of leaderFile: the worker's first process, whose pid names its group.
type leader struct {
	PID int `json:"pid"`
	// Birth is the process's start time, which distinguishes it from any other process with the same pid.
	Birth string `json:"birth"`
}

// recordLeader writes leaderFile. The write need not be durable, since no process outlives a loss of power.
func recordLeader(dir string, pid int) error {
	birth, err := birthOf(pid)
	if err != nil {
		return err
	}
	text, err := json.Marshal(leader{PID: pid, Birth: birth})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, leaderFile), text, 0o600)
}

// killAbandoned kills the processes of a worker whose shim was killed, provided that the leader's pid has not been
// reused.
func killAbandoned(dir string) error {
	var l leader
	if journal.Read(filepath.Join(dir, leaderFile), &l) != nil || !l.exists() {
		return nil //nolint:nilerr // without a complete record, no process can be proved to be the worker's
	}
	abandoned := processTree{root: l.PID, groups: []int{l.PID}}
	return abandoned.signal(syscall.SIGKILL)
}

func (l leader) exists() bool {
	birth, err := birthOf(l.PID)
	return err == nil && birth == l.Birth
}

package process

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
)

// processTree is a worker's processes, tracked by process group. Signalling a group, unlike signalling each of its
// processes, also reaches a child that is being forked.
type processTree struct {
	// root is a process from which the others descend.
	root   int
	groups []int
}

// signal reaches each process once, whether or not it has left the worker's group or session.
func (t *processTree) signal(signal syscall.Signal) error {
	t.addGroupsBelow(t.root)
	var errs []error
	for _, group := range t.groups {
		if err := syscall.Kill(-group, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			errs = append(errs, fmt.Errorf("signalling process group %d: %w", group, err))
		}
	}
	return errors.Join(errs...)
}

func (t *processTree) addGroupsBelow(parent int) {
	for _, pid := range children(parent) {
		group, err := syscall.Getpgid(pid)
		if err == nil && group > 1 && group != syscall.Getpgrp() && !slices.Contains(t.groups, group) {
			t.groups = append(t.groups, group)
		}
		t.addGroupsBelow(pid)
	}
}

// alive reports whether any group has a process left. It forgets the empty groups, whose ids may be reused.
func (t *processTree) alive() bool {
	t.groups = slices.DeleteFunc(t.groups, func(group int) bool { return errors.Is(syscall.Kill(-group, 0), syscall.ESRCH) })
	return len(t.groups) > 0
}

package process

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
)

// family is a worker's processes, known by their groups. A signal to a group, unlike
// one to each of its processes, also reaches a child that is being forked.
type family struct {
	// root is a process from which the others descend.
	root   int
	groups []int
}

// signal reaches each process once, whether or not it has left the worker's group or session.
func (f *family) signal(signal syscall.Signal) error {
	f.addGroupsBelow(f.root)
	var errs []error
	for _, group := range f.groups {
		if err := syscall.Kill(-group, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			errs = append(errs, fmt.Errorf("signalling process group %d: %w", group, err))
		}
	}
	return errors.Join(errs...)
}

func (f *family) addGroupsBelow(parent int) {
	for _, pid := range children(parent) {
		group, err := syscall.Getpgid(pid)
		if err == nil && group > 1 && group != syscall.Getpgrp() && !slices.Contains(f.groups, group) {
			f.groups = append(f.groups, group)
		}
		f.addGroupsBelow(pid)
	}
}

// lives reports whether any group has a process left. It forgets the others, whose numbers may be given again.
func (f *family) lives() bool {
	f.groups = slices.DeleteFunc(f.groups, func(group int) bool { return errors.Is(syscall.Kill(-group, 0), syscall.ESRCH) })
	return len(f.groups) > 0
}

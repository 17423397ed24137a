//go:build !linux

package postgres

import "syscall"

// interruptOnOurDeath can do nothing here: the next Start stops a leftover.
func interruptOnOurDeath(*syscall.SysProcAttr) {}

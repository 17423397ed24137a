package rig

import "syscall"

// endWithUs has the kernel kill a process whose test timed out or was killed.
func endWithUs() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

package postgres

import "syscall"

// interruptOnOurDeath has the kernel ask for a fast shutdown if we are killed.
func interruptOnOurDeath(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGINT }

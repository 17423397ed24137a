//go:build !linux

package rig

import "syscall"

func endWithUs() *syscall.SysProcAttr { return nil }

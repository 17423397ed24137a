package pgtest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
)

// Disk is a small file system in memory, whose folder any user can reach.
type Disk struct {
	Dir string
	tb  testing.TB
}

// NewDisk mounts one until the test ends. That takes a privilege which CI may lack, so without it the test is skipped there too.
func NewDisk(tb testing.TB, mebibytes int) *Disk {
	tb.Helper()
	dir := testkit.Must(os.MkdirTemp("", "heddle-disk-"))
	tb.Cleanup(func() { _ = os.Remove(dir) })
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%dm,mode=0755", mebibytes)); err != nil {
		tb.Skipf("a small disk cannot be mounted: %v", err)
	}
	tb.Cleanup(func() {
		if err := syscall.Unmount(dir, syscall.MNT_DETACH); err != nil {
			tb.Error(err)
		}
	})
	return &Disk{dir, tb}
}

// Fill takes all the space that is left, until free is called.
func (d *Disk) Fill() (free func()) {
	d.tb.Helper()
	file := testkit.Must(os.Create(filepath.Join(d.Dir, "ballast")))
	defer file.Close()
	var err error
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.tb.Fatal(err)
	}
	return func() {
		if err := os.Remove(file.Name()); err != nil {
			d.tb.Fatal(err)
		}
	}
}

package controller

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/heddle-run/heddle/api"
)

// TuneGC is for a process that is nothing but a replica. Go collects whenever the
// heap has doubled. For a small fleet that is several times in each pass, and a
// large one's long polls then take twice the memory that they need.
// GOGC or GOMEMLIMIT overrides it.
func TuneGC() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		retune(struct{}{})
	}
}

// retune runs again after each collection, which takes the object that it leaves.
func retune(struct{}) {
	held := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(held)
	debug.SetGCPercent(gcPercent(held[0].Value.Uint64()+held[1].Value.Uint64(), api.Transferring()))
	runtime.AddCleanup(new([32]byte), retune, struct{}{})
}

// gcPercent lets the heap grow to 96 MiB, but by 40% at least and 300% at most. While files are transferred it grows to half of
// that: their garbage fills any room, and buffers cost little to collect.
func gcPercent(held uint64, transferring bool) int {
	roomy := uint64(96 << 20)
	if transferring {
		roomy /= 2
	}
	return min(max(int(100*roomy/max(held, 1<<20))-100, 40), 300)
}

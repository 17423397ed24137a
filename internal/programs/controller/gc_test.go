package controller

import "testing"

func TestASmallHeapMayGrowMoreThanALargeOne(t *testing.T) {
	for mib, want := range map[uint64]int{0: 300, 24: 300, 48: 100, 96: 40, 4096: 40} {
		if got := gcPercent(mib<<20, false); got != want {
			t.Errorf("%d MiB may grow by %d%%, want %d%%", mib, got, want)
		}
	}
}

func TestTransfersLeaveLessRoomForGarbage(t *testing.T) {
	if got := gcPercent(24<<20, true); got != 100 {
		t.Errorf("24 MiB may grow by %d%%", got)
	}
}

package gpu_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/gpu"
)

func FuzzAListThatIsAcceptedIsCanonicalAndGivesOutEachDeviceOnce(f *testing.F) {
	f.Add("0, 1,2")
	f.Add("gpu-0A1B2C3D-0000-1111-2222-333344445555,0")
	f.Fuzz(func(t *testing.T, list string) {
		devices, err := gpu.ParseList(strings.Split(list, ","))
		if err != nil {
			return
		}
		if again, err := gpu.ParseList(devices); err != nil || !slices.Equal(again, devices) {
			t.Fatalf("%q reads back as %q, with the error %v", devices, again, err)
		}
		var holders gpu.Holders
		for i := range devices {
			if got := holders.Take(devices, 1, gpu.Holder{Peer: int64(i)}); !slices.Equal(got, devices[i:i+1]) {
				t.Fatalf("peer %d got %q of %q", i, got, devices)
			}
		}
	})
}

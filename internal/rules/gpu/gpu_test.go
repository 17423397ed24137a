package gpu_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/gpu"
)

const uuid = "GPU-3a23c669-1f69-c64e-cf85-44e9b07e7a2a"

func TestAListThatCouldNameADeviceTwiceOrNoneIsRefused(t *testing.T) {
	for list, want := range map[string]string{
		"0,1,0":                            "0 is listed twice",
		uuid + "," + strings.ToUpper(uuid): "listed twice",
		"0," + uuid:                        "only indexes, or only UUIDs",
		"0,00":                             `"00" is not`,
		"GPU-3a23c669":                     "whole UUID",
		"all":                              `"all" is not`,
		"-1":                               `"-1" is not`,
		"0-3":                              `"0-3" is not`,
		"0 1":                              `"0 1" is not`,
	} {
		if _, err := gpu.ParseList(strings.Split(list, ",")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", list, err, want)
		}
	}
	slice := "MIG" + uuid[3:]
	if got, err := gpu.ParseList([]string{" " + strings.ToLower(uuid), slice}); err != nil || !slices.Equal(got, []string{uuid, slice}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestADeviceThatMayBeHeldUnderAnotherNameIsNotFree(t *testing.T) {
	var holders gpu.Holders
	holders.Take([]string{"0", "1"}, 1, gpu.Holder{Peer: 7})
	if free := holders.Free([]string{"2", "0", "1"}); !slices.Equal(free, []string{"2", "1"}) {
		t.Errorf("by index, %v are free", free)
	}
	if taken := holders.Take([]string{uuid}, 1, gpu.Holder{Peer: 8}); taken != nil {
		t.Errorf("%v was given out, which may be device 0", taken)
	}
	holders.Release(7)
	if taken := holders.Take([]string{uuid}, 1, gpu.Holder{Peer: 8}); len(taken) != 1 {
		t.Error("the device is not free once its holder has gone")
	}
}

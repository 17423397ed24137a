package gitmirror

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The limits of one change.
const (
	maxPaths     = 20_000
	maxBytes     = 100 << 20
	maxDiffBytes = 4 << 20
)

// overLimits says why a change is too large, or nothing if it is not. It takes the size of each path's new content.
func overLimits(sizes map[string]int64) string {
	const advice = "Add what is generated to .gitignore"
	var total int64
	pathsUnder, bytesUnder := map[string]int64{}, map[string]int64{}
	for name, size := range sizes {
		// A sparse file can claim any size, so the sum is kept from overflowing.
		size = min(size, 1<<44)
		top, _, nested := strings.Cut(name, "/")
		if nested {
			top += "/"
		}
		total += size
		pathsUnder[top]++
		bytesUnder[top] += size
	}
	if len(sizes) > maxPaths {
		where := "at the top of the checkout"
		if top := largest(pathsUnder); pathsUnder[top] > 1 {
			where = fmt.Sprintf("under %q", top)
		}
		return fmt.Sprintf("nothing was saved, because the change has more than %d paths, with the most %s. %s", maxPaths, where, advice)
	}
	if total <= maxBytes {
		return ""
	}
	file, top := largest(sizes), largest(bytesUnder)
	culprit := fmt.Sprintf("The largest file is %q, with %s", file, mebibytes(sizes[file]))
	if bytesUnder[top] > sizes[file] {
		culprit += fmt.Sprintf(", and %q holds %s", top, mebibytes(bytesUnder[top]))
	}
	return fmt.Sprintf("nothing was saved, because the change has %s of new content, and the limit is %d MiB. %s. %s", mebibytes(total), maxBytes>>20, culprit, advice)
}

func largest(amounts map[string]int64) string {
	return slices.MaxFunc(slices.Sorted(maps.Keys(amounts)), func(a, b string) int { return cmp.Compare(amounts[a], amounts[b]) })
}

func mebibytes(size int64) string { return fmt.Sprintf("%.1f MiB", float64(size)/(1<<20)) }

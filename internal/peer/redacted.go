package peer

import (
	"maps"
	"slices"
)

// Hidden stands in for a value that Redacted has taken out.
const Hidden = "(hidden)"

// IsRedacted reports whether the worker has lost values to Redacted, so that storing it would lose them for good.
func (w *Worker) IsRedacted() bool {
	return slices.Contains(slices.Collect(maps.Values(w.Env)), Hidden) || slices.Contains(slices.Collect(maps.Values(w.Files)), Hidden)
}

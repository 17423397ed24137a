package peer

import (
	"maps"
	"slices"
)

// Hidden stands in for a value that Redacted has taken out.
const Hidden = "(hidden)"

// Redacted returns the worker without the values that may be confidential.
func (w Worker) Redacted() Worker {
	hide := func(values map[string]string) map[string]string {
		hidden := maps.Clone(values)
		for key := range hidden {
			hidden[key] = Hidden
		}
		return hidden
	}
	w.Env, w.Files = hide(w.Env), hide(w.Files)
	return w
}

// IsRedacted reports whether the worker has lost values to Redacted, so that storing it would lose them for good.
func (w *Worker) IsRedacted() bool {
	return slices.Contains(slices.Collect(maps.Values(w.Env)), Hidden) || slices.Contains(slices.Collect(maps.Values(w.Files)), Hidden)
}

package bead

// Stamps says when each field of a bead was last changed.
type Stamps map[string]string

package bead

// Limits on one bead. A file is held only to MaxIDBytes and MaxDepth.
const (
	MaxIDBytes    = 255
	MaxTitleBytes = 4096
	MaxLabelBytes = 255
	MaxLabels     = 1000
	MaxDepth      = 100 // of parents above a bead
	LeastUrgent   = 4
	// DefaultPriority is that of a created bead. In a file, no priority means 0.
	DefaultPriority = 2
)

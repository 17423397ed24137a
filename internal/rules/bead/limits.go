package bead

import "github.com/heddle-run/heddle/internal/support/problem"

// Limits on one bead. A file is held only to MaxDepth, and to those on what is indexed: ids, workers and types of edges.
const (
	MaxIDBytes    = 255
	MaxTitleBytes = 4096
	MaxLabelBytes = 255
	MaxLabels     = 1000
	MaxDepth      = 100 // of parents above a bead

	// What repeated requests may bring a bead to.
	MaxNotesBytes        = 4 << 20
	MaxComments          = 10_000
	MaxCommentBytes      = 8 << 20 // of all its comments
	MaxEdges             = 10_000
	MaxMetadataBytes     = 4096 // of an edge
	MaxBeadMetadataBytes = 1 << 20

	LeastUrgent = 4
	// DefaultPriority is that of a created bead. In a file, no priority means 0.
	DefaultPriority = 2
)

// CheckComments refuses to bring a bead to more comments than it may have.
func CheckComments(id string, count, bytes int) error {
	if count > MaxComments || bytes > MaxCommentBytes {
		return full("%s may have at most %d comments, of %d MiB in all", id, MaxComments, MaxCommentBytes>>20)
	}
	return nil
}

func full(format string, args ...any) error {
	return problem.New(problem.TooLarge, "too_large", format, args...)
}

// Package shaping owns the guidance on how to cut work into beads. The planner's
// task, prime and the MCP server all quote it. It imports nothing of Heddle's.
package shaping

import _ "embed"

// Guide is the guidance, as a Markdown list with no heading. It names no command or file format, so that it suits every reader.
//
//go:embed guide.md
var Guide string

package dispatch

import (
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/bead"
)

// Footprint is what a bead holds while it has a peer. It is stored with the
// peer in this form, so that editing a running bead's labels releases nothing.
type Footprint struct {
	Reads     []string `json:"reads,omitempty"`
	Writes    []string `json:"writes,omitempty"`
	Resources []string `json:"resources,omitempty"`
}

// SerialToken is written by every bead that has no footprint, where those run
// one at a time. No label can name it.
const SerialToken = ""

// Footprint reads a bead's fp:, area: and res: labels.
func (p *Policy) Footprint(labels []string) Footprint {
	var f Footprint
	for _, label := range labels {
		kind, name := bead.SplitLabel(label)
		token, read := strings.CutPrefix(name, "read:")
		switch {
		case name == "":
		case kind == "fp" && read && token != "":
			f.Reads = append(f.Reads, token)
		case kind == "fp":
			f.Writes = append(f.Writes, name)
		case kind == "area" && len(p.Areas[name]) > 0:
			f.Writes = append(f.Writes, p.Areas[name]...)
		case kind == "area":
			f.Writes = append(f.Writes, name)
		case kind == "res" && !slices.Contains(f.Resources, name): // A file may repeat a label.
			f.Resources = append(f.Resources, name)
		}
	}
	if p.SerialWithoutFootprint && len(f.Reads)+len(f.Writes) == 0 {
		f.Writes = []string{SerialToken}
	}
	return f
}

// IsZero reports whether the footprint holds nothing.
func (f Footprint) IsZero() bool { return len(f.Reads)+len(f.Writes)+len(f.Resources) == 0 }

// SameFootprints reports whether both policies give every bead the same footprint.
func (p *Policy) SameFootprints(other *Policy) bool {
	return p.SerialWithoutFootprint == other.SerialWithoutFootprint && maps.EqualFunc(p.Areas, other.Areas, slices.Equal)
}

// IsFootprintLabel reports whether the label is one that Footprint reads.
func IsFootprintLabel(label string) bool {
	kind, name := bead.SplitLabel(label)
	return name != "" && (kind == "fp" || kind == "area" || kind == "res")
}

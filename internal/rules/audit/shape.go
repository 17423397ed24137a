package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/dispatch"
)

// Shape is how the work would run if only edges and footprints held it back, every attempt took as long and succeeded, and people did their part.
type Shape struct {
	// Width is the most beads in any wave.
	Width int               `json:"width"`
	Waves [][]dispatch.Note `json:"waves"`
	// Chain has one bead of each wave, which had to wait for the one before it.
	Chain []Step `json:"chain"`
	// Bound says in a sentence what makes the chain as long as it is. It is "" for fewer than two waves.
	Bound string `json:"bound,omitempty"`
}

// Step is a bead of the chain.
type Step struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Shares is the token or resource, as a label, that keeps it behind the step before. It is "" if edges do.
	Shares string `json:"shares,omitempty"`
}

// sharesNoFootprint stands for the turn that beads with no footprint take, where they run one at a time.
const sharesNoFootprint = "serialWithoutFootprint"

func (a *auditor) shape() Shape {
	shape := Shape{Waves: make([][]dispatch.Note, len(a.waves)), Chain: chain(a.waves)}
	for i, wave := range a.waves {
		shape.Width = max(shape.Width, len(wave))
		for _, s := range wave {
			var reason string
			if a.Busy[s.bead.ID] {
				reason = "already running"
			}
			shape.Waves[i] = append(shape.Waves[i], note(a.byID[s.bead.ID], reason))
		}
	}
	shape.Bound = bound(shape.Chain)
	return shape
}

// chain walks back from the last wave, from each bead to the one that kept it out of the wave before.
func chain(waves [][]*start) []Step {
	steps := make([]Step, len(waves))
	if len(waves) == 0 {
		return steps
	}
	s := waves[len(waves)-1][0]
	for i := len(waves) - 1; i >= 0; i-- {
		steps[i] = Step{ID: s.bead.ID, Title: s.bead.Title}
		switch {
		case i == 0:
		case s.releasedBy != nil && s.releasedBy.wave == i-1:
			s = s.releasedBy
		default:
			s, steps[i].Shares = holder(waves[i-1], s.footprint)
		}
	}
	return steps
}

// holder finds the bead of a wave that kept a footprint out of it, and names what they share.
func holder(wave []*start, wanted dispatch.Footprint) (*start, string) {
	for _, shared := range []func(held dispatch.Footprint) string{
		func(held dispatch.Footprint) string {
			return common("fp:", wanted.Writes, slices.Concat(held.Writes, held.Reads))
		},
		func(held dispatch.Footprint) string { return common("fp:", wanted.Reads, held.Writes) },
		func(held dispatch.Footprint) string { return common("res:", wanted.Resources, held.Resources) },
		// A reader also waits behind a writer that waits for other readers.
		func(held dispatch.Footprint) string { return common("fp:", wanted.Reads, held.Reads) },
	} {
		for _, s := range wave {
			if label := shared(s.footprint); label != "" {
				return s, label
			}
		}
	}
	return wave[0], common("fp:", wanted.Reads, wanted.Reads) // That writer waited for another token.
}

// common writes the first name that is in both lists as a label, or returns "".
func common(prefix string, names, others []string) string {
	switch i := slices.IndexFunc(names, func(name string) bool { return slices.Contains(others, name) }); {
	case i < 0:
		return ""
	case names[i] == dispatch.SerialToken:
		return sharesNoFootprint
	default:
		return prefix + names[i]
	}
}

func bound(chain []Step) string {
	if len(chain) < 2 {
		return ""
	}
	waits := map[string]int{}
	for _, step := range chain[1:] {
		waits[step.Shares]++
	}
	most := slices.MaxFunc(slices.Sorted(maps.Keys(waits)), func(x, y string) int { return cmp.Compare(waits[x], waits[y]) })
	cause := "edges"
	if most == sharesNoFootprint {
		cause = "the lack of a footprint"
	} else if most != "" {
		cause = "the footprint " + most
	}
	if len(waits) == 1 {
		return fmt.Sprintf("The longest chain has %d beads, kept in line by %s", len(chain), cause)
	}
	return fmt.Sprintf("The longest chain has %d beads, with %d of its %d waits due to %s", len(chain), waits[most], len(chain)-1, cause)
}

package layout

import (
	"math"
	"slices"
)

// fewestRows is the height, in boxes, below which a layer is never split.
const fewestRows = 9

// rank gives each node a layer after those of all that lead to it. A layer that
// would be far taller than the drawing is wide spills into the next ones.
func (p *part) rank() {
	sorted := p.sort()
	before, after := map[*slot][]*slot{}, map[*slot][]*slot{}
	for _, l := range p.links {
		before[l.to], after[l.from] = append(before[l.to], l.from), append(after[l.from], l.to)
	}
	rows := max(fewestRows, int(math.Sqrt(float64(len(sorted)*pitch)/(BoxHeight+boxGap)/aspect))+1)
	filled := make([]int, len(sorted)+1)
	last := 0
	for _, s := range sorted {
		for _, b := range before[s] {
			s.layer = max(s.layer, b.layer+1)
		}
		for filled[s.layer] == rows {
			s.layer++
		}
		filled[s.layer]++
		last = max(last, s.layer)
	}

	// A node with more edges out than in shortens more of them by moving right.
	for _, s := range slices.Backward(sorted) {
		if len(after[s]) <= len(before[s]) {
			continue
		}
		layer := last
		for _, a := range after[s] {
			layer = min(layer, a.layer-1)
		}
		filled[s.layer]--
		for filled[layer] == rows {
			layer--
		}
		filled[layer]++
		s.layer = layer
	}
	p.layers = make([][]*slot, last+1)
	for _, s := range sorted {
		p.layers[s.layer] = append(p.layers[s.layer], s)
	}
}

// sort lists each node after those that lead to it, and turns the links that make that impossible.
func (p *part) sort() []*slot {
	incoming := map[*slot][]*link{}
	for _, l := range p.links {
		incoming[l.to] = append(incoming[l.to], l)
	}
	var sorted []*slot
	begun, ended := map[*slot]bool{}, map[*slot]bool{}
	var visit func(s *slot)
	visit = func(s *slot) {
		begun[s] = true
		for _, l := range incoming[s] {
			switch {
			case !begun[l.from]:
				visit(l.from)
			case !ended[l.from]:
				l.from, l.to, l.turned = l.to, l.from, true
			}
		}
		ended[s] = true
		sorted = append(sorted, s)
	}
	for _, s := range p.nodes {
		if !begun[s] {
			visit(s)
		}
	}
	return sorted
}

// thread gives each link a lane in every layer that it crosses. Links that fan
// out from one node share their lanes, as do those that fan in to one, so that a
// hub makes a trunk and not a thicket. No lane mixes the two, which would show a
// path that is not there.
func (p *part) thread() {
	out, in := map[*slot]int{}, map[*slot]int{}
	for _, l := range p.links {
		if l.to.layer-l.from.layer > 1 {
			out[l.from]++
			in[l.to]++
		}
	}
	type trunk struct {
		hub   *slot
		layer int
	}
	lanes := map[trunk]*slot{}
	for _, l := range p.links {
		hub := l.to
		if out[l.from] > in[l.to] {
			hub = l.from
		}
		previous := l.from
		for layer := l.from.layer + 1; layer < l.to.layer; layer++ {
			s := lanes[trunk{hub, layer}]
			if s == nil {
				s = &slot{node: lane, layer: layer}
				lanes[trunk{hub, layer}] = s
				// It stays in the middle unless that costs crossings: at the rim, it would tilt the drawing.
				p.layers[layer] = slices.Insert(p.layers[layer], len(p.layers[layer])/2, s)
			}
			l.lanes = append(l.lanes, s)
			connect(previous, s)
			previous = s
		}
		connect(previous, l.to)
	}
}

func connect(left, right *slot) {
	if !slices.Contains(left.right, right) {
		left.right, right.left = append(left.right, right), append(right.left, left)
	}
}

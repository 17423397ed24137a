package layout

import "slices"

// rank gives each node a layer after those of all that lead to it. A tall layer is never split, since a reader
// takes each layer for a stage of the work.
func (c *component) rank() {
	sorted := c.sort()
	before, after := map[*slot][]*slot{}, map[*slot][]*slot{}
	for _, l := range c.links {
		before[l.to], after[l.from] = append(before[l.to], l.from), append(after[l.from], l.to)
	}
	last := 0
	for _, s := range sorted {
		for _, b := range before[s] {
			s.layer = max(s.layer, b.layer+1)
		}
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
		s.layer = layer
	}
	c.layers = make([][]*slot, last+1)
	for _, s := range sorted {
		c.layers[s.layer] = append(c.layers[s.layer], s)
	}
}

// sort returns the nodes in topological order, and reverses the links that close a cycle.
func (c *component) sort() []*slot {
	incoming := map[*slot][]*link{}
	for _, l := range c.links {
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
				l.from, l.to = l.to, l.from
				l.reversed = true
			}
		}
		ended[s] = true
		sorted = append(sorted, s)
	}
	for _, s := range c.nodes {
		if !begun[s] {
			visit(s)
		}
	}
	return sorted
}

// addLanes gives each link a lane in every layer that it crosses. Links that fan out from one node share their lanes,
// as do those that fan in to one, so that a hub's edges are bundled. No lane mixes the two, which would show a path
// that does not exist.
func (c *component) addLanes() {
	out, in := map[*slot]int{}, map[*slot]int{}
	for _, l := range c.links {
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
	for _, l := range c.links {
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
				// A lane starts in the middle, and moves only to avoid crossings. At the edge, it would tilt the
				// drawing.
				c.layers[layer] = slices.Insert(c.layers[layer], len(c.layers[layer])/2, s)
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

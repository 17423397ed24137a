package layout

import (
	"cmp"
	"slices"
)

// sweeps is the number of passes over the layers, in alternating directions. More would gain almost nothing.
const sweeps = 12

// order sorts each layer by where its neighbours are, and keeps the attempt with the fewest crossings.
func (c *component) order() {
	snapshot := func() [][]*slot {
		layers := make([][]*slot, len(c.layers))
		for i, layer := range c.layers {
			layers[i] = slices.Clone(layer)
		}
		return layers
	}
	for _, layer := range c.layers {
		number(layer)
	}
	best, fewest := snapshot(), c.crossings()
	for sweep := 0; sweep < sweeps && fewest > 0; sweep++ {
		c.sweep(sweep, func(layer []*slot, behind func(*slot) []*slot) {
			// A slot with no neighbour behind it keeps its place, and the others are sorted around it.
			var moving []*slot
			for _, s := range layer {
				if len(behind(s)) > 0 {
					s.y = mean(behind(s))
					moving = append(moving, s)
				}
			}
			slices.SortStableFunc(moving, func(a, b *slot) int { return cmp.Compare(a.y, b.y) })
			for i, s := range layer {
				if len(behind(s)) > 0 {
					layer[i], moving = moving[0], moving[1:]
				}
			}
			number(layer)
			untangle(layer)
		})
		if n := c.crossings(); n < fewest {
			best, fewest = snapshot(), n
		}
	}
	c.layers = best
}

// sweep visits the layers, rightwards on an even turn and leftwards on an odd
// one. behind gives a slot's neighbours in the layer visited before.
func (c *component) sweep(turn int, visit func(layer []*slot, behind func(*slot) []*slot)) {
	if turn%2 == 0 {
		for _, layer := range c.layers {
			visit(layer, func(s *slot) []*slot { return s.left })
		}
		return
	}
	for _, layer := range slices.Backward(c.layers) {
		visit(layer, func(s *slot) []*slot { return s.right })
	}
}

// untangle swaps adjacent slots where that saves crossings on both sides together.
func untangle(layer []*slot) {
	for i := 1; i < len(layer); i++ {
		a, b := layer[i-1], layer[i]
		if crossed(b.left, a.left)+crossed(b.right, a.right) < crossed(a.left, b.left)+crossed(a.right, b.right) {
			layer[i-1], layer[i] = b, a
			a.y, b.y = b.y, a.y
		}
	}
}

func (c *component) crossings() int {
	n := 0
	for _, layer := range c.layers {
		for i, upper := range layer {
			for _, lower := range layer[i+1:] {
				n += crossed(upper.right, lower.right)
			}
		}
	}
	return n
}

// crossed counts the crossings between the lines of two slots, given the far ends of the upper one's and the lower one's.
func crossed(upper, lower []*slot) int {
	n := 0
	for _, u := range upper {
		for _, l := range lower {
			if u.y > l.y {
				n++
			}
		}
	}
	return n
}

func number(layer []*slot) {
	for i, s := range layer {
		s.y = float64(i)
	}
}

func mean(slots []*slot) float64 {
	var sum float64
	for _, s := range slots {
		sum += s.y
	}
	return sum / float64(len(slots))
}

package layout

import "math"

// laneWeight makes boxes give way to lanes, which keeps long edges straight.
const laneWeight = 4

// drift is how far a slot may go beyond the tallest layer. With no bound, a lopsided graph would run diagonally.
const drift = 64

// place moves each slot as near to its neighbours' height as its layer's order allows.
func (c *component) place() {
	var bound float64
	for _, layer := range c.layers {
		fitHeights(layer, math.Inf(1), func(*slot) float64 { return 0 })
		for _, s := range layer {
			bound = max(bound, (s.y-layer[0].y)/2+drift)
		}
	}
	for turn := range 2*sweeps + 1 {
		c.sweep(turn, func(layer []*slot, behind func(*slot) []*slot) {
			fitHeights(layer, bound, func(s *slot) float64 {
				// The last turn makes chains level.
				if turn == 2*sweeps && len(behind(s)) == 1 && len(behind(s)[0].right) == 1 {
					return behind(s)[0].y
				}
				return s.between()
			})
		})
	}

	top := math.Inf(1)
	for _, layer := range c.layers {
		for _, s := range layer {
			s.y = math.Round(s.y)
			top = min(top, s.y-s.halfHeight())
		}
	}
	for _, layer := range c.layers {
		for _, s := range layer {
			s.y -= top
			c.height = max(c.height, s.y+s.halfHeight())
		}
	}
}

// spaceLayers makes each layer as wide as its widest box.
func (c *component) spaceLayers() {
	c.starts = make([]float64, len(c.layers)+1)
	for i, layer := range c.layers {
		var widest float64
		for _, s := range layer {
			widest = max(widest, s.size.Width)
		}
		c.starts[i+1] = c.starts[i] + widest + layerGap
	}
}

// between is the height midway between a slot's neighbours on the left and those on the right.
func (s *slot) between() float64 {
	switch {
	case len(s.left) == 0 && len(s.right) == 0:
		return s.y
	case len(s.left) == 0:
		return mean(s.right)
	case len(s.right) == 0:
		return mean(s.left)
	default:
		return (mean(s.left) + mean(s.right)) / 2
	}
}

// halfHeight is how far a slot extends above and below its middle.
func (s *slot) halfHeight() float64 { return s.size.Height / 2 }

// fitHeights finds the heights nearest to those wanted, by least squares, that keep
// the slots in order, apart and within bound of 0. Slots that would collide move
// as one block (the method of pooling adjacent violators).
func fitHeights(layer []*slot, bound float64, wanted func(*slot) float64) {
	type block struct {
		size   int
		weight float64
		sum    float64 // the weighted sum of the heights that its slots want for the layer's first slot
	}
	var blocks []block
	offsets := make([]float64, len(layer))
	for i, s := range layer {
		if i > 0 {
			offsets[i] = offsets[i-1] + layer[i-1].halfHeight() + boxGap + s.halfHeight()
		}
		weight := 1.0
		if s.node == lane {
			weight = laneWeight
		}
		b := block{1, weight, weight * (wanted(s) - offsets[i])}
		for len(blocks) > 0 {
			above := blocks[len(blocks)-1]
			if above.sum/above.weight <= b.sum/b.weight {
				break
			}
			b = block{above.size + b.size, above.weight + b.weight, above.sum + b.sum}
			blocks = blocks[:len(blocks)-1]
		}
		blocks = append(blocks, b)
	}
	i := 0
	for _, b := range blocks {
		first := min(max(b.sum/b.weight, -bound), bound-offsets[len(layer)-1])
		for range b.size {
			layer[i].y = first + offsets[i]
			i++
		}
	}
}

package main

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math"
	"math/rand/v2"
)

// network is one hidden layer.
type network []neuron

type neuron struct{ X, Y, Bias, Out float64 }

func newNetwork(hidden int) network {
	random, net := rand.New(rand.NewPCG(3, 4)), make(network, hidden)
	for i := range net {
		net[i] = neuron{3 * random.NormFloat64(), 3 * random.NormFloat64(), 2 * random.NormFloat64(), 0.1 * random.NormFloat64()}
	}
	return net
}

func (n neuron) fire(p point) float64 { return math.Tanh(n.X*p.X + n.Y*p.Y + n.Bias) }

// predict returns the probability that the point is on spiral 1.
func (net network) predict(p point) float64 {
	var sum float64
	for _, n := range net {
		sum += n.Out * n.fire(p)
	}
	return 1 / (1 + math.Exp(-sum))
}

// learn takes one step of gradient descent.
func (net network) learn(p point, rate float64) {
	step := rate * (p.Spiral - net.predict(p))
	for i, n := range net {
		fired := n.fire(p)
		back := step * n.Out * (1 - fired*fired)
		net[i] = neuron{n.X + back*p.X, n.Y + back*p.Y, n.Bias + back, n.Out + step*fired}
	}
}

// score returns the mean cross-entropy, and the share of the points that are put on the right spiral.
func (net network) score(points []point) (loss, accuracy float64) {
	for _, p := range points {
		miss := math.Abs(p.Spiral - net.predict(p))
		loss -= math.Log(max(1-miss, 1e-12))
		if miss < 0.5 {
			accuracy++
		}
	}
	return loss / float64(len(points)), accuracy / float64(len(points))
}

// draw returns a PNG of the points, over what the network predicts.
func draw(net network, points []point) []byte {
	const size = 400
	tint := func(spiral, light float64) color.RGBA {
		mix := func(blue, orange float64) uint8 { return uint8(255*light + (1-light)*(blue+spiral*(orange-blue))) }
		return color.RGBA{mix(0, 213), mix(114, 94), mix(178, 0), 255}
	}
	picture := image.NewRGBA(image.Rect(0, 0, size, size))
	for i := range size * size {
		x, y := i%size, i/size
		picture.Set(x, y, tint(net.predict(point{X: 2*float64(x)/size - 1, Y: 2*float64(y)/size - 1}), 0.7))
	}
	for _, p := range points {
		for i := range 16 {
			picture.Set(int((p.X+1)*size/2)+i%4-2, int((p.Y+1)*size/2)+i/4-2, tint(p.Spiral, 0))
		}
	}
	var encoded bytes.Buffer
	check(png.Encode(&encoded, picture))
	return encoded.Bytes()
}

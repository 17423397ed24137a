// Command spirals is the worker of each step of the sweep. It gets parameters from its variables and files from
// HEDDLE_INPUT_DIR, and gives files back through HEDDLE_OUTPUT_DIR.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

func main() {
	log.SetFlags(0)
	steps := map[string]func() map[string]any{"sample": sample, "train": train, "plot": plot}
	if len(os.Args) != 2 || steps[os.Args[1]] == nil {
		log.Fatal("usage: spirals sample|train|plot")
	}
	save(os.Getenv("HEDDLE_RESULT_FILE"), map[string]any{"output": steps[os.Args[1]]()})
}

// point is on spiral 0 or spiral 1.
type point struct{ X, Y, Spiral float64 }

func sample() map[string]any {
	random, noise := rand.New(rand.NewPCG(1, 2)), param("NOISE")
	points := make([]point, int(param("POINTS")))
	for i := range points {
		spiral, radius := float64(i%2), 0.1+0.85*random.Float64()
		sin, cos := math.Sincos(math.Pi * (3*radius + spiral))
		points[i] = point{radius*cos + noise*random.NormFloat64(), radius*sin + noise*random.NormFloat64(), spiral}
	}
	split := len(points) * 4 / 5
	save(output("train.json"), points[:split])
	save(output("test.json"), points[split:])
	return map[string]any{"train": split, "test": len(points) - split}
}

func train() map[string]any {
	points := load[[]point](input("sample", "train.json"))
	net, rate := newNetwork(int(param("HIDDEN"))), param("RATE")
	for epoch := 1; epoch <= int(param("EPOCHS")); epoch++ {
		for _, p := range points {
			net.learn(p, rate)
		}
		if epoch%100 == 0 {
			loss, _ := net.score(points)
			fmt.Printf("epoch %d: loss %.4f\n", epoch, loss)
		}
	}
	save(output("network.json"), net)
	loss, accuracy := net.score(load[[]point](input("sample", "test.json")))
	return map[string]any{"loss": math.Round(loss*1e4) / 1e4, "accuracy": accuracy}
}

func plot() map[string]any {
	points := load[[]point](input("sample", "test.json"))
	paths, err := filepath.Glob(input("*", "network.json"))
	check(err)
	best, leastLoss := "", math.Inf(1)
	for _, path := range paths {
		if loss, _ := load[network](path).score(points); loss < leastLoss {
			best, leastLoss = path, loss
		}
	}
	net := load[network](best)
	check(os.WriteFile(output("best.png"), draw(net, points), 0o644))
	_, accuracy := net.score(points)
	return map[string]any{"compared": len(paths), "best": filepath.Base(filepath.Dir(best)), "accuracy": accuracy}
}

func param(name string) float64 {
	value, err := strconv.ParseFloat(os.Getenv("HEDDLE_PARAM_"+name), 64)
	check(err)
	return value
}

func input(bead, name string) string { return filepath.Join(os.Getenv("HEDDLE_INPUT_DIR"), bead, name) }

func output(name string) string { return filepath.Join(os.Getenv("HEDDLE_OUTPUT_DIR"), name) }

func load[T any](path string) (value T) {
	text, err := os.ReadFile(path)
	check(err)
	check(json.Unmarshal(text, &value))
	return value
}

func save(path string, value any) {
	text, err := json.Marshal(value)
	check(err)
	check(os.WriteFile(path, text, 0o644))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

package placement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/gpu"
)

// fits reports whether the host has as much in all as the worker needs. One that has not said its size may have any.
func (a *Agent) fits(n *Needs) bool {
	return n.GPUs <= len(a.GPUs) && (a.CPUs == 0 || n.CPUs <= float64(a.CPUs)) && (a.Memory == 0 || n.Memory <= a.Memory)
}

// describeTooSmall says what the worker needs more of than the agents have. largest is what to call the one that has the most.
func describeTooSmall(agents []*Agent, n *Needs, largest string) string {
	var gpus, cpus int
	var memory int64
	for _, a := range agents {
		gpus, cpus, memory = max(gpus, len(a.GPUs)), max(cpus, a.CPUs), max(memory, a.Memory)
	}
	var short, asked []string
	compare := func(alone Needs, needed, most string) {
		if !slices.ContainsFunc(agents, func(a *Agent) bool { return a.fits(&alone) }) {
			short = append(short, fmt.Sprintf("it needs %s, and %s has %s", needed, largest, most))
		}
		asked = append(asked, needed)
	}
	if n.GPUs > 0 {
		compare(Needs{GPUs: n.GPUs}, gpu.Count(n.GPUs), fmt.Sprintf("%d in HEDDLE_AGENT_GPUS", gpus))
	}
	if n.CPUs > 0 {
		compare(Needs{CPUs: n.CPUs}, fmt.Sprintf("%g CPUs", n.CPUs), fmt.Sprint(cpus))
	}
	if n.Memory > 0 {
		compare(Needs{Memory: n.Memory}, files.Size(n.Memory)+" of memory", files.Size(memory))
	}
	if len(short) == 0 {
		return "it needs " + strings.Join(asked, " and ") + ", and no one host has all of that"
	}
	return strings.Join(short, "; ")
}

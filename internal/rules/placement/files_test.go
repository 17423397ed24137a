package placement_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/placement"
)

func TestAnAgentThatKeepsNoFilesIsChosenOnlyWhenTheOthersAreFull(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 1))
	for name, take := range map[string]func(*placement.Placer) (string, bool){
		"balanced":        (*placement.Placer).Balanced,
		"random":          func(p *placement.Placer) (string, bool) { return p.Random(source) },
		"after a failure": func(p *placement.Placer) (string, bool) { return p.Preferring([]string{"new"}).Balanced() },
	} {
		agent := func(id string, limit int, features ...string) *placement.Agent {
			return &placement.Agent{ID: id, Online: true, Enabled: true, Limit: limit, Runtimes: []string{"docker"}, Features: features}
		}
		placer := placement.NewPool([]*placement.Agent{agent("a", 100), agent("new", 5, "files")}, time.Time{}).For(placement.Needs{Runtime: "docker"})
		var chosen []string
		for range 6 {
			id, _ := take(placer)
			chosen = append(chosen, id)
		}
		if got := strings.Join(chosen, " "); got != "new new new new new a" {
			t.Errorf("%s chose %s", name, got)
		}
	}
}

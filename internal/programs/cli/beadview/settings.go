package beadview

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/usagetext"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Settings is the shape of `dispatch`, when it changes nothing.
type Settings struct {
	Dispatch
	Types []string `json:"types,omitempty"`
	// Coders has, by name, the workers that have a coder or a model.
	Coders map[string]Coder        `json:"coders,omitempty"`
	Budget client.Budget           `json:"budget,omitzero"`
	Prices map[string]client.Price `json:"prices,omitempty"`
}

// Coder is what a worker codes with.
type Coder struct {
	Coder       string `json:"coder,omitempty"`
	Model       string `json:"model,omitempty"`
	RetryWorker string `json:"retryWorker,omitempty"`
}

// NewSettings returns a project's dispatch settings, with its coders, budget and prices.
func NewSettings(p client.Project) Settings {
	s := Settings{Dispatch: NewDispatch(p), Types: p.Dispatch.Types, Coders: map[string]Coder{}, Budget: p.Budget, Prices: p.Prices}
	for name, w := range p.Workers {
		if w.Coder != "" || w.Model != "" {
			s.Coders[name] = Coder{w.Coder, w.Model, w.RetryWorker}
		}
	}
	return s
}

// Print prints them for people, and leaves out what is not set.
func (s Settings) Print(con *console.Console) {
	s.Dispatch.Print(con)
	if len(s.Types) > 0 {
		con.Printf("It takes beads of the types %s.\n", strings.Join(s.Types, ", "))
	}
	if limits := s.limits(); len(limits) > 0 {
		con.Printf("Its budget is %s.\n", strings.Join(limits, ", "))
	}
	if len(s.Coders) > 0 {
		con.Printf("\n")
		con.Table([]string{"WORKER", "CODER", "MODEL", "LAST ATTEMPT BY"}, lists.Map(s.Workers, func(name string) []any {
			c := s.Coders[name]
			return []any{con.Paint(console.Cyan, name), c.Coder, c.Model, c.RetryWorker}
		}))
	}
	if len(s.Prices) > 0 {
		con.Printf("\n")
		con.Table([]string{"PRICE OF 1M TOKENS", "INPUT", "CACHED", "OUTPUT"}, lists.Map(slices.Sorted(maps.Keys(s.Prices)), func(name string) []any {
			p := s.Prices[name]
			return []any{con.Paint(console.Cyan, name), usagetext.Setting(p.Input), usagetext.Setting(cmp.Or(p.CachedInput, p.Input)), usagetext.Setting(p.Output)}
		}))
	}
}

func (s Settings) limits() (limits []string) {
	add := func(usd *float64, span string) {
		if usd != nil {
			limits = append(limits, usagetext.Setting(usd)+" "+span)
		}
	}
	add(s.Budget.Total, "in all")
	add(s.Budget.PerDay, "a day")
	add(s.Budget.PerBead, "a bead")
	return limits
}

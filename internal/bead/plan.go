package bead

import (
	"slices"

	"github.com/heddle-run/heddle/internal/problem"
)

// ResolvePlan returns a plan's drafts with ids throughout. One that has no id is
// known by its title, so that the next apply finds it and the others can name it.
func ResolvePlan(prefix string, plan []Draft) ([]Draft, error) {
	drafts := slices.Clone(plan)
	place := make(map[string]int, len(drafts))
	for i := range drafts {
		d := &drafts[i]
		field, advice := "id", ""
		if d.ID == "" {
			d.ID, field, advice = TitleID(prefix, d.Title), "title", "; give each an id"
		}
		if earlier, twice := place[d.ID]; twice {
			return nil, problem.Invalidf("the plan has another bead with this %s, %q%s", field, drafts[earlier].Title, advice).At(i, field)
		}
		if len(d.Blocks) > 0 {
			return nil, problem.Invalidf("in a plan, the bead that waits says so, with dependsOn").At(i, "blocks")
		}
		place[d.ID] = i
	}
	resolve := func(name *string) {
		if _, isID := place[*name]; isID || *name == "" {
			return
		}
		if i, isTitle := place[TitleID(prefix, *name)]; isTitle {
			*name = drafts[i].ID
		}
	}
	for i := range drafts {
		d := &drafts[i]
		d.Dependencies, d.DependsOn = slices.Clone(d.Dependencies), slices.Clone(d.DependsOn)
		resolve(&d.Parent)
		for j := range d.Dependencies {
			resolve(&d.Dependencies[j].ID)
		}
		for j := range d.DependsOn {
			resolve(&d.DependsOn[j])
		}
	}
	return drafts, nil
}

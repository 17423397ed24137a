package bead

import (
	"cmp"
	"slices"

	"github.com/heddle-run/heddle/internal/support/problem"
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
		for _, name := range drafts[i].references() {
			resolve(name)
		}
	}
	return drafts, nil
}

// references lists the places in which the draft names another bead. Changing them changes no other draft.
func (d *Draft) references() []*string {
	d.Dependencies, d.DependsOn = slices.Clone(d.Dependencies), slices.Clone(d.DependsOn)
	names := []*string{&d.Parent}
	for i := range d.Dependencies {
		names = append(names, &d.Dependencies[i].ID)
	}
	for i := range d.DependsOn {
		names = append(names, &d.DependsOn[i])
	}
	return names
}

// ResolveTitles lets follow-ups name each other by title, as a plan's beads do.
// One that is named so, and has no id, gets one from newID.
func ResolveTitles(drafts []Draft, newID func() (string, error)) (err error) {
	ids, byTitle := map[string]bool{"": true}, map[string][]*Draft{}
	for i := range drafts {
		d, title := &drafts[i], TitleID("", drafts[i].Title)
		ids[d.ID] = true
		byTitle[title] = append(byTitle[title], d)
	}
	for i := range drafts {
		for _, name := range drafts[i].references() {
			named := byTitle[TitleID("", *name)]
			if ids[*name] || len(named) == 0 || len(named) == 1 && named[0] == &drafts[i] {
				continue
			}
			if len(named) > 1 {
				return problem.Invalidf("several have the title %q: give each an id", *name).At(i)
			}
			if named[0].ID == "" {
				named[0].ID, err = newID()
				if err != nil {
					return err
				}
			}
			*name = named[0].ID
		}
	}
	return nil
}

// KeyedDraft is a draft that the others of its batch may name by its key.
type KeyedDraft struct {
	Key string
	Draft
}

// ResolveKeys returns a batch's drafts with ids throughout, and an order to create them in: each after its parent.
// newID gives an id under a parent, or under none, that is not taken.
func ResolveKeys(batch []KeyedDraft, newID func(parent string, taken func(id string) bool) (string, error)) (drafts []Draft, order []int, err error) {
	place, taken := map[string]int{}, map[string]bool{}
	for i, d := range batch {
		for _, name := range []string{d.Key, d.ID} {
			if earlier, twice := place[name]; twice && earlier != i {
				return nil, nil, problem.Invalidf("another bead of the batch is named %q too", name).At(i)
			} else if name != "" {
				place[name] = i
			}
		}
		drafts = append(drafts, d.Draft)
		taken[d.ID] = true
	}
	var visit func(i, depth int) error
	visit = func(i, depth int) (err error) {
		d := &drafts[i]
		if slices.Contains(order, i) {
			return nil
		} else if depth > MaxDepth {
			return problem.Invalidf("its parents form a cycle, or are more than %d", MaxDepth).At(i, "bead", "parent")
		}
		parent := d.Parent
		if p, inBatch := place[parent]; inBatch {
			if err := visit(p, depth+1); err != nil {
				return err
			}
			parent = drafts[p].ID
		}
		if d.ID == "" {
			d.ID, err = newID(parent, func(id string) bool { return taken[id] })
		}
		taken[d.ID] = true
		order = append(order, i)
		return err
	}
	for i := range drafts {
		if err := visit(i, 0); err != nil {
			return nil, nil, err
		}
	}
	for i := range drafts {
		d := &drafts[i]
		for _, name := range d.references() {
			if j, inBatch := place[*name]; inBatch {
				*name = drafts[j].ID
			}
		}
	}
	for i := range drafts { // A bead that is not there yet cannot be given an edge, so it brings its own.
		drafts[i].Blocks = slices.DeleteFunc(slices.Clone(drafts[i].Blocks), func(name string) bool {
			j, inBatch := place[name]
			if inBatch {
				drafts[j].DependsOn = append(drafts[j].DependsOn, drafts[i].ID)
			}
			return inBatch
		})
	}
	return drafts, order, nil
}

// Rename gives the drafts, and the beads that they name, their new ids.
func Rename(drafts []Draft, newIDs map[string]string) {
	for i := range drafts {
		for _, id := range append(drafts[i].references(), &drafts[i].ID) {
			*id = cmp.Or(newIDs[*id], *id)
		}
	}
}

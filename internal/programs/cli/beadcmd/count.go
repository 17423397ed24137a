package beadcmd

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// groupNames turn the API's key of a group into bd's name for it, by the field that is counted.
var groupNames = map[string]func(key string) string{
	"status":   func(key string) string { return key },
	"type":     func(key string) string { return key },
	"priority": func(key string) string { return "P" + key },
	"assignee": func(key string) string { return cmp.Or(key, "(unassigned)") },
	"label":    func(key string) string { return cmp.Or(key, "(no labels)") },
}

type group struct {
	Group string `json:"group"`
	Count int    `json:"count"`
}

func (g group) row() []any { return []any{g.Group, g.Count} }

// namedGroups names the groups that the API counted, and sorts them by name.
func namedGroups(byKey map[string]int, field string) []group {
	counts := map[string]int{}
	for key, count := range byKey {
		counts[groupNames[field](key)] += count
	}
	return lists.Map(slices.Sorted(maps.Keys(counts)), func(name string) group { return group{name, counts[name]} })
}

func (c commands) count() *cobra.Command {
	q := query{all: true}
	by := map[string]*bool{}
	cmd := &cobra.Command{
		Use:   "count",
		Short: "Count beads, closed ones too",
		Args:  console.NoArgs,
		RunE: c.reading(func(s *session, _ []string) error {
			field := "total"
			for name, chosen := range by {
				if *chosen {
					field = name
				}
			}
			counts, err := q.count(s, field)
			if err != nil {
				return err
			}
			if field == "total" {
				return s.Result(map[string]int{"count": counts.Total}, func() { s.Printf("%d\n", counts.Total) })
			}
			groups := namedGroups(counts.Groups, field)
			return s.Result(map[string]any{"total": counts.Total, "groups": groups}, func() {
				s.Table(nil, append(lists.Map(groups, group.row), []any{"total", counts.Total}))
			})
		}),
	}
	q.listFlags(cmd.Flags())
	var names []string
	for _, field := range slices.Sorted(maps.Keys(groupNames)) {
		by[field] = cmd.Flags().Bool("by-"+field, false, "give a count for each "+field)
		names = append(names, "by-"+field)
	}
	cmd.MarkFlagsMutuallyExclusive(names...)
	return cmd
}

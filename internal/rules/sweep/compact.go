package sweep

import (
	"slices"
	"strings"
)

// Compact returns the table without the parameters that tell no rows apart, or that every row's id spells out.
// It lists the former as NAME=VALUE.
func (t Table) Compact() (compact Table, shared []string) {
	compact = t
	compact.Columns, compact.Lines = nil, slices.Clone(t.Lines)
	for i := range compact.Lines {
		compact.Lines[i].Cells = nil
	}
	for i, c := range t.Columns {
		differs := func(l Line) bool { return l.Cells[i] != t.Lines[0].Cells[i] }
		missingFromID := func(l Line) bool { return !idHasValue(l.ID, c.Name, l.Cells[i]) }
		switch {
		case c.IsParam && !slices.ContainsFunc(t.Lines, missingFromID):
		case c.IsParam && !slices.ContainsFunc(t.Lines, differs):
			shared = append(shared, c.Name+"="+t.Lines[0].Cells[i])
		default:
			compact.Columns = append(compact.Columns, c)
			for n, l := range t.Lines {
				compact.Lines[n].Cells = append(compact.Lines[n].Cells, l.Cells[i])
			}
		}
	}
	return compact, shared
}

// idHasValue reports whether a combination's id has the value whole, and not as the start of a longer number.
func idHasValue(id, name, value string) bool {
	_, rest, found := strings.Cut(id+".", "."+name+"-"+value+".")
	return found && (rest == "" || rest[0] < '0' || rest[0] > '9')
}

package sweep

import (
	"slices"
	"testing"
)

func TestACompactTableDropsOnlyTheParametersThatItsIdsOrItsNoteGive(t *testing.T) {
	table := Table{
		Columns: []Column{{"batch", true}, {"rate", true}, {"seed", true}, {"loss", false}},
		Lines: []Line{
			{Row{ID: "t.batch-8.rate-0.1"}, []string{"8", "0", "7", "1"}},
			{Row{ID: "t.batch-64.rate-2"}, []string{"64", "2", "7", "1"}},
		},
	}
	compact, shared := table.Compact()
	if !slices.Equal(compact.Columns, []Column{{"rate", true}, {"loss", false}}) || !slices.Equal(compact.Lines[1].Cells, []string{"2", "1"}) {
		t.Errorf("got %+v", compact)
	}
	if !slices.Equal(shared, []string{"seed=7"}) || len(table.Lines[0].Cells) != 4 {
		t.Errorf("it notes %q, and leaves the table as %+v", shared, table)
	}
}

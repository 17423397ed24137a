package sweep

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/support/inert"
)

const (
	// MaxOutputColumns bounds a table's width. Outputs that would need more are given whole, in one column.
	MaxOutputColumns = 200
	// maxDepth is how far into an output its objects become columns.
	maxDepth = 8
)

// Row is a bead's result. It has the fields of the API's ResultRow, so that one converts to the other.
type Row struct {
	ID     string
	Output json.RawMessage
	Params map[string]json.RawMessage
	Stale  []string
	Status string
	Title  string
}

// Table has a line for each row. Its columns are the parameters by name, and then the outputs by name, whatever the rows' order.
type Table struct {
	Columns []Column
	Lines   []Line
}

// Column is a parameter, or a part of the outputs. No two have one name, and none has that of a CSV file's other columns.
type Column struct {
	Name    string
	IsParam bool
}

// Line is a row with a cell for each column. A cell is "" if the row has no such value.
type Line struct {
	Row
	Cells []string
}

const wholeOutput = "output"

var fixedColumns = []string{"id", "status", "stale"}

// NewTable lays the rows out.
func NewTable(rows []Row) Table {
	outputs := make([]map[string]string, len(rows))
	paramNames, outputNames := map[string]bool{}, map[string]bool{}
	for i, row := range rows {
		outputs[i] = map[string]string{}
		flatten(outputs[i], "", row.Output, 0)
		for name := range row.Params {
			paramNames[name] = true
		}
		for name := range outputs[i] {
			outputNames[name] = true
		}
	}
	if len(outputNames) > MaxOutputColumns {
		outputNames = map[string]bool{"": true}
		for i, row := range rows {
			outputs[i] = map[string]string{"": cell(row.Output)}
		}
	}
	params, paths := slices.Sorted(maps.Keys(paramNames)), slices.Sorted(maps.Keys(outputNames))
	t := Table{Columns: nameColumns(params, paths)}
	for i, row := range rows {
		line := Line{Row: row}
		for _, name := range params {
			line.Cells = append(line.Cells, cell(row.Params[name]))
		}
		for _, path := range paths {
			line.Cells = append(line.Cells, outputs[i][path])
		}
		t.Lines = append(t.Lines, line)
	}
	return t
}

// nameColumns puts params. or output. before a name that would otherwise stand for two things.
func nameColumns(params, paths []string) (columns []Column) {
	for _, name := range params {
		if slices.Contains(paths, name) || slices.Contains(fixedColumns, name) || name == wholeOutput {
			name = "params." + name
		}
		columns = append(columns, Column{Name: name, IsParam: true})
	}
	for _, path := range paths {
		first, _, _ := strings.Cut(path, ".")
		if slices.Contains(params, path) || slices.Contains(fixedColumns, path) || first == wholeOutput || first == "params" {
			path = wholeOutput + "." + path
		}
		columns = append(columns, Column{Name: cmp.Or(path, wholeOutput)})
	}
	return columns
}

// flatten gives a cell to each value inside objects, under its keys joined by dots. A list is one value.
func flatten(cells map[string]string, path string, value json.RawMessage, depth int) {
	var members map[string]json.RawMessage
	if depth == maxDepth || json.Unmarshal(value, &members) != nil {
		if len(value) > 0 {
			cells[path] = cell(value)
		}
		return
	}
	if len(members) == 0 && path != "" {
		cells[path] = cell(value)
	}
	for key, member := range members {
		if key == "" || strings.ContainsAny(key, `."`) { // Otherwise {"a.b": 1} and {"a": {"b": 2}} would share a column.
			key = strconv.Quote(key)
		}
		if path != "" {
			key = path + "." + key
		}
		flatten(cells, key, member, depth+1)
	}
}

// cell gives text as it is, null as nothing, and anything else as JSON with its numbers as they were written.
func cell(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // It fails only for no value at all, and then writes nothing.
	return compact.String()
}

// SortBy orders the lines by a column, and reports whether there is one of that name.
// Numbers come first, by their value, and then texts. Empty cells are last in either direction.
func (t Table) SortBy(name string, descending bool) bool {
	column := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
	if column < 0 && name != "id" && name != "status" {
		return false
	}
	keys := make(map[string]sortKey, len(t.Lines))
	for _, line := range t.Lines {
		switch name {
		case "id":
			keys[line.ID] = sortKey{text: line.ID}
		case "status":
			keys[line.ID] = sortKey{text: line.Status}
		default:
			keys[line.ID] = keyOf(line.Cells[column])
		}
	}
	slices.SortStableFunc(t.Lines, func(a, b Line) int { return keys[a.ID].compare(keys[b.ID], descending) })
	return true
}

type sortKey struct {
	text   string
	number *big.Float // nil for a text
}

func keyOf(text string) sortKey {
	const maxNumberBytes, precision = 100, 400
	key := sortKey{text: text}
	if len(text) <= maxNumberBytes && strings.Trim(text, "0123456789+-.eE") == "" { // This takes .5 too, which JSON cannot spell.
		key.number, _ = new(big.Float).SetPrec(precision).SetString(text)
	}
	return key
}

func (k sortKey) rank() int {
	switch {
	case k.number != nil:
		return 0
	case k.text != "":
		return 1
	}
	return 2
}

func (k sortKey) compare(other sortKey, descending bool) int {
	if k.rank() != other.rank() {
		return k.rank() - other.rank()
	}
	if descending {
		k, other = other, k
	}
	if k.number != nil {
		return k.number.Cmp(other.number)
	}
	return strings.Compare(k.text, other.text)
}

// WriteCSV writes the table with a header. A spreadsheet takes no cell for a formula, and every number for a number.
func (t Table) WriteCSV(w io.Writer) error {
	header := []string{"id", "status"}
	for _, c := range t.Columns {
		header = append(header, c.Name)
	}
	records := [][]string{append(header, "stale")}
	for _, line := range t.Lines {
		records = append(records, slices.Concat([]string{line.ID, line.Status}, line.Cells, []string{strings.Join(line.Stale, "; ")}))
	}
	for _, record := range records {
		for i, text := range record {
			record[i] = csvCell(text)
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// csvCell differs from inert.Cell in what it keeps, since a cell is data: a number's sign, and the lines and tabs of a text.
func csvCell(text string) string {
	if param.IsNumber(text) {
		return text
	}
	text = inert.Escape(text, "\n\t")
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 || strings.HasPrefix(text, "\t") {
		return "'" + text
	}
	return text
}

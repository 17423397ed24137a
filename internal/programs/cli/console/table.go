package console

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	columnGap = 2
	// shortestTitle is the least of a title that is worth keeping beside a detail.
	shortestTitle = 20
	detailIndent  = "      "
)

// Table prints rows in columns, under a header if there is one. A column that
// is empty in every row is left out. On a terminal, rows are cut to its width.
func (c *Console) Table(header []string, rows [][]any) {
	cells, widths := c.measure(header, rows)
	var out bytes.Buffer
	columns := c.Width()
	for _, line := range cells {
		writeRow(&out, line, widths, columns)
	}
	c.write(out.Bytes())
}

// Fits reports whether a table would be printed with no row cut.
func (c *Console) Fits(header []string, rows [][]any) bool {
	_, widths := c.measure(header, rows)
	return fit(widths, c.Width())
}

func fit(widths []int, columns int) bool { return columns == 0 || span(widths)-columnGap <= columns }

// WideTable is Table for data whose last columns matter most, so it cuts no row. The columns
// that do not fit go on in another table below, after the first column again.
func (c *Console) WideTable(header []string, rows [][]any) {
	cells, widths := c.measure(header, rows)
	var out bytes.Buffer
	for from, to := 1, 2; from < len(widths); from, to = to, to+1 {
		for to < len(widths) && fit(slices.Concat(widths[:1], widths[from:to+1]), c.Width()) {
			to++
		}
		if from > 1 {
			out.WriteByte('\n')
		}
		for _, line := range cells {
			writeRow(&out, slices.Concat(line[:1], line[from:to]), slices.Concat(widths[:1], widths[from:to]), 0)
		}
	}
	c.write(out.Bytes())
}

// DetailTable is Table for rows that end in a title and a detail, and never cuts a detail.
// Titles give way to the details; where that is not enough, each detail goes under its row.
func (c *Console) DetailTable(header []string, rows [][]any) {
	columns := c.Width()
	if columns == 0 || len(rows) == 0 {
		c.Table(header, rows)
		return
	}
	cells, widths := c.measure(header, rows)
	title, detail := len(widths)-2, len(widths)-1
	room := columns - span(widths[:title]) - span(widths[detail:])
	beside := room >= min(widths[title], shortestTitle)
	if beside {
		widths[title] = min(widths[title], room)
	}
	var out bytes.Buffer
	for i, line := range cells {
		if beside {
			line[title] = Safe(ansi.Truncate(string(line[title]), widths[title], "…"))
			writeRow(&out, line, widths, columns)
			continue
		}
		writeRow(&out, line[:detail], widths, columns)
		if isHeader := i < len(cells)-len(rows); !isHeader {
			for text := range strings.Lines(ansi.Wrap(string(line[detail]), columns-len(detailIndent), "")) {
				fmt.Fprintln(&out, detailIndent+strings.TrimRight(text, " \n"))
			}
		}
	}
	c.write(out.Bytes())
}

// span is the room that columns of these widths take, each with its gap.
func span(widths []int) (total int) {
	for _, width := range widths {
		if width > 0 {
			total += width + columnGap
		}
	}
	return total
}

// measure returns a table's cells, with the header's first, and the width of each column.
func (c *Console) measure(header []string, rows [][]any) (cells [][]Safe, widths []int) {
	for _, row := range rows {
		line := make([]Safe, len(row))
		widths = append(widths, make([]int, max(len(row)-len(widths), 0))...)
		for i, value := range row {
			line[i] = Sprintf("%v", value)
			widths[i] = max(widths[i], ansi.StringWidth(string(line[i])))
		}
		cells = append(cells, line)
	}
	if len(header) > 0 && len(rows) > 0 {
		line := make([]Safe, min(len(header), len(widths)))
		for i := range line {
			if widths[i] > 0 {
				line[i], widths[i] = c.Paint(Dim, header[i]), max(widths[i], ansi.StringWidth(header[i]))
			}
		}
		cells = append([][]Safe{line}, cells...)
	}
	return cells, widths
}

func writeRow(w io.Writer, cells []Safe, widths []int, columns int) {
	var row strings.Builder
	for i, cell := range cells {
		if widths[i] > 0 {
			row.WriteString(string(cell) + strings.Repeat(" ", widths[i]-ansi.StringWidth(string(cell))+columnGap))
		}
	}
	text := strings.TrimRight(row.String(), " ")
	if columns > 0 {
		text = ansi.Truncate(text, columns, "…")
	}
	fmt.Fprintln(w, text)
}

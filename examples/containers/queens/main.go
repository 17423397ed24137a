// Queens is the worker and the validator of this example. It needs nothing of
// Heddle's but two files: it reads HEDDLE_BEAD_FILE and writes HEDDLE_RESULT_FILE.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

const (
	size      = 12
	published = 14200 // OEIS A000170
)

// beadFile is the part of HEDDLE_BEAD_FILE that is used here.
type beadFile struct {
	ID string `json:"id"`
	// Children is given to a validator.
	Children []struct {
		Output output `json:"output"`
	} `json:"children"`
}

type output struct {
	Placements int `json:"placements"`
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	text, err := os.ReadFile(os.Getenv("HEDDLE_BEAD_FILE"))
	if err != nil {
		return err
	}
	var bead beadFile
	if err := json.Unmarshal(text, &bead); err != nil {
		return err
	}
	var result map[string]any
	switch os.Args[len(os.Args)-1] {
	case "count":
		result, err = count(bead)
	case "judge":
		result = judge(bead)
	default:
		err = errors.New("usage: queens count|judge")
	}
	if err != nil {
		return err
	}
	text, err = json.Marshal(result)
	if err != nil {
		return err
	}
	fmt.Println(string(text))
	return os.WriteFile(os.Getenv("HEDDLE_RESULT_FILE"), text, 0o644)
}

// count finds the placements whose first queen is in the bead's column.
func count(bead beadFile) (map[string]any, error) {
	var column int
	if _, err := fmt.Sscanf(bead.ID, "queens.%d", &column); err != nil || column < 1 || column > size {
		return nil, fmt.Errorf("%s does not name a column", bead.ID)
	}
	queen := uint(1) << (column - 1)
	found := place(queen, queen<<1, queen>>1)
	return map[string]any{"reason": fmt.Sprintf("%d placements", found), "output": output{found}}, nil
}

// place counts the ways to fill the remaining rows. Each argument has a bit for
// each square of the next row that is attacked from one direction.
func place(above, left, right uint) (found int) {
	const row = 1<<size - 1
	if above == row {
		return 1
	}
	for free := row &^ (above | left | right); free != 0; free &= free - 1 {
		queen := free & -free
		found += place(above|queen, (left|queen)<<1, (right|queen)>>1)
	}
	return found
}

// judge gives the epic's verdict. One that is not met, and names no gaps to work on, parks the epic.
func judge(epic beadFile) map[string]any {
	total := 0
	for _, child := range epic.Children {
		total += child.Output.Placements
	}
	return map[string]any{
		"met":     total == published,
		"summary": fmt.Sprintf("%d placements in all, and the published count is %d", total, published),
	}
}

package search

import "strconv"

// Counts says how many beads a list has, in all and with each value of one field.
type Counts struct {
	Total  int
	Groups map[string]int
}

// Count groups the rows by status, type, priority, assignee or label. Any other field gives only the total.
// A bead counts under each of its labels, and under "" if it has no label or no assignee.
func Count(rows []Row, field string) Counts {
	counts := Counts{Total: len(rows), Groups: map[string]int{}}
	for i := range rows {
		for _, value := range rows[i].values(field) {
			counts.Groups[value]++
		}
	}
	return counts
}

func (r *Row) values(field string) []string {
	switch field {
	case "status":
		return []string{r.Status}
	case "type":
		return []string{r.Type}
	case "priority":
		return []string{strconv.Itoa(r.Priority)}
	case "assignee":
		return []string{r.Assignee}
	case "label":
		if len(r.Labels) == 0 {
			return []string{""}
		}
		return r.Labels
	}
	return nil
}

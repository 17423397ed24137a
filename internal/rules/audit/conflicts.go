package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// turn is two beads that hold a token one after the other.
type turn struct {
	bead.Pair
	token string
}

// turns pairs each user of a token with the writer before it, and each writer with the readers since that one.
// If edges order all of those pairs, they order every two beads that conflict, so no others need be compared.
func (a *auditor) turns() (turns []turn) {
	writer, readers := map[string]string{}, map[string][]string{}
	for _, wave := range a.waves {
		for _, s := range wave {
			id := s.bead.ID
			if a.Busy[id] { // Its place in the order is settled.
				continue
			}
			follow := func(token string, others ...string) {
				for _, other := range others {
					if other != "" && other != id && token != dispatch.SerialToken {
						turns = append(turns, turn{bead.Pair{Before: other, After: id}, token})
					}
				}
			}
			for _, token := range s.footprint.Writes {
				follow(token, append(readers[token], writer[token])...)
				writer[token], readers[token] = id, nil
			}
			for _, token := range s.footprint.Reads {
				follow(token, writer[token])
				readers[token] = append(readers[token], id)
			}
		}
	}
	return turns
}

// conflicts finds the beads that cannot run together, and that no edge puts in order.
func (a *auditor) conflicts() Finding {
	turns := a.turns()
	pairs := make([]bead.Pair, len(turns))
	for i, t := range turns {
		pairs[i] = t.Pair
	}
	byToken := map[string][]turn{}
	for i, enforced := range a.waits.Enforces(pairs) {
		if t := turns[i]; !enforced {
			byToken[t.token] = append(byToken[t.token], t)
		}
	}
	if len(byToken) == 0 {
		return Finding{}
	}
	tokens := slices.SortedFunc(maps.Keys(byToken), func(x, y string) int {
		return cmp.Or(cmp.Compare(len(byToken[y]), len(byToken[x])), cmp.Compare(x, y))
	})
	var unordered []turn
	for _, token := range tokens {
		unordered = append(unordered, byToken[token]...)
	}

	f, listed := Finding{Kind: Conflict}, map[string]bool{}
	for _, t := range unordered {
		for _, p := range [][2]string{{t.Before, t.After}, {t.After, t.Before}} {
			if !listed[p[0]] {
				listed[p[0]] = true
				f.Beads = append(f.Beads, note(a.byID[p[0]], fmt.Sprintf("shares %s with %s", t.token, p[1])))
			}
		}
	}
	f.Detail = fmt.Sprintf("%d beads conflict over %s, with no order between them", len(f.Beads), problem.Few(tokens))
	f.Advice = "They take turns, by priority and age. Add an edge where one needs the other's work. Where they touch different code, give them narrower tokens, and they run at once."
	f.Commands = []string{a.command("dep add", []string{unordered[0].After, unordered[0].Before})}
	return f
}

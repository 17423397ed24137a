package beadcmd

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/beadsfile"
)

// query is a list of beads as flags describe it. The controller applies params;
// filters and orders that it lacks are applied here, to the whole list.
type query struct {
	params       client.ListBeadsParams
	statuses     []string
	ids          []string
	all          bool
	ready        bool
	dispatchable bool // with ready
	keep         []func(*client.Bead) bool
	order        func(a, b client.Bead) int
	reverse      bool
	limit        int
}

// commonFlags defines the filters that the controller has for every list.
func (q *query) commonFlags(flags *pflag.FlagSet) {
	p := &q.params
	p.Label, p.LabelAny = new([]string), new([]string)
	repeatable(flags, "type", "t", "keep beads of any of these `types`", func(text string) error {
		p.Type = given(strings.Join(append(split(orZero(p.Type)), parseTypes(text)...), ","))
		return nil
	})
	optional(flags, &p.Priority, "priority", "p", "keep beads of this `priority`: 0 to 4, or P0 to P4", beadsfile.ParsePriority)
	optional(flags, &p.Assignee, "assignee", "a", "keep beads assigned to this `name`", verbatim)
	listFlag(flags, p.Label, "label", "l", "keep beads with all of these `labels`")
	listFlag(flags, p.LabelAny, "label-any", "", "keep beads with any of these `labels`")
	p.Unassigned = flags.BoolP("unassigned", "u", false, "keep beads that have no assignee")
	aliases(flags, map[string]string{"labels": "label", "no-assignee": "unassigned", "state": "status", "title": "title-contains", "epic": "parent"})

	filter(q, flags, "exclude-label", "leave out beads with any of these `labels`", splitter, func(b *client.Bead, labels []string) bool {
		return !slices.ContainsFunc(labels, func(label string) bool { return slices.Contains(b.Labels, label) })
	})
	filter(q, flags, "exclude-type", "leave out beads of these `types`", splitter, func(b *client.Bead, types []string) bool {
		return !slices.ContainsFunc(types, func(kind string) bool { return strings.EqualFold(typeName(kind), b.Type) })
	})
}

// listFlags defines the filters of every list but the ready one.
func (q *query) listFlags(flags *pflag.FlagSet) {
	q.commonFlags(flags)
	listFlag(flags, &q.statuses, "status", "s", "keep beads with any of these `statuses`, or all")
	repeatable(flags, "id", "", "keep the beads with these `ids`", func(text string) error {
		q.ids = append(q.ids, split(text)...)
		q.keep = append(q.keep, func(b *client.Bead) bool { return slices.Contains(q.ids, b.ID) })
		return nil
	})
	optional(flags, &q.params.ExternalRef, "external-ref", "", "keep beads with exactly this `name` elsewhere", verbatim)
	filter(q, flags, "title-contains", "keep beads with this `text` in the title", verbatim, func(b *client.Bead, text string) bool {
		return strings.Contains(strings.ToLower(b.Title), strings.ToLower(text))
	})
	filter(q, flags, "priority-min", "keep beads whose `priority` is this number or higher", beadsfile.ParsePriority,
		func(b *client.Bead, least int) bool { return b.Priority >= least })
	filter(q, flags, "priority-max", "keep beads whose `priority` is this number or lower", beadsfile.ParsePriority,
		func(b *client.Bead, most int) bool { return b.Priority <= most })
	for event, at := range beadTimes {
		filter(q, flags, event+"-after", "keep beads "+event+" after this `time`", parseWhenNow,
			func(b *client.Bead, t time.Time) bool { return at(b).After(t) })
		filter(q, flags, event+"-before", "keep beads "+event+" before this `time`", parseWhenNow,
			func(b *client.Bead, t time.Time) bool { return !at(b).IsZero() && at(b).Before(t) })
	}
}

var beadTimes = map[string]func(*client.Bead) time.Time{
	"created": func(b *client.Bead) time.Time { return b.CreatedAt },
	"updated": func(b *client.Bead) time.Time { return b.UpdatedAt },
	"closed":  func(b *client.Bead) time.Time { return b.ClosedAt },
}

// filter defines a flag that narrows the list each time that it is given.
func filter[T any](q *query, flags *pflag.FlagSet, name, usage string, parse func(string) (T, error), keep func(*client.Bead, T) bool) {
	repeatable(flags, name, "", usage, func(text string) error {
		value, err := parse(text)
		q.keep = append(q.keep, func(b *client.Bead) bool { return keep(b, value) })
		return err
	})
}

// split reads a list with commas between its items.
func split(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func splitter(text string) ([]string, error) { return split(text), nil }

func (q *query) limitFlag(flags *pflag.FlagSet, limit int) {
	flags.IntVarP(&q.limit, "limit", "n", limit, "the most beads to list; 0 for all")
}

func (q *query) sortFlags(cmd *cobra.Command) {
	text := func(field func(*client.Bead) string) func(a, b client.Bead) int {
		return func(a, b client.Bead) int {
			return strings.Compare(strings.ToLower(field(&a)), strings.ToLower(field(&b)))
		}
	}
	orders := map[string]func(a, b client.Bead) int{
		"priority": nil, // the controller's
		"id":       func(a, b client.Bead) int { return strings.Compare(a.ID, b.ID) },
		"title":    text(func(b *client.Bead) string { return b.Title }),
		"status":   text(func(b *client.Bead) string { return b.Status }),
		"type":     text(func(b *client.Bead) string { return b.Type }),
		"assignee": text(func(b *client.Bead) string { return b.Assignee }),
	}
	for event, at := range beadTimes {
		orders[event] = func(a, b client.Bead) int { return at(&b).Compare(at(&a)) }
	}
	choice(cmd, &q.order, "sort", "", "the `field` to sort by, times newest first", orders)
	cmd.Flags().BoolVarP(&q.reverse, "reverse", "r", false, "reverse the order")
}

// readyOrders are bd's policies. Hybrid takes the last two days' beads by
// priority, and then the rest by age.
func readyOrders(now time.Time) map[string]func(a, b client.Bead) int {
	oldest := func(a, b client.Bead) int { return a.CreatedAt.Compare(b.CreatedAt) }
	rank := func(b *client.Bead) int {
		if now.Sub(b.CreatedAt) < 48*time.Hour {
			return b.Priority
		}
		return bead.LeastUrgent + 1
	}
	return map[string]func(a, b client.Bead) int{
		"priority": nil,
		"oldest":   oldest,
		"hybrid":   func(a, b client.Bead) int { return cmp.Or(rank(&a)-rank(&b), oldest(a, b)) },
	}
}

// fetch returns the beads, and whether the limit left some out.
func (q *query) fetch(s *session) (beads []client.Bead, more bool, err error) {
	if q.limit < 0 {
		return nil, false, errors.New("--limit cannot be negative; 0 lists all")
	}
	if err := s.resolve(q.params.Parent); err != nil {
		return nil, false, err
	}
	stopsEarly, page := q.limit > 0 && q.order == nil && !q.reverse, client.MaxLimit
	if stopsEarly && len(q.keep) == 0 {
		page = min(q.limit, page-1) + 1
	}
	for b, err := range q.list(s, page) {
		if err != nil {
			return nil, false, err
		}
		if !slices.ContainsFunc(q.keep, func(keep func(*client.Bead) bool) bool { return !keep(&b) }) {
			beads = append(beads, b)
		}
		if stopsEarly && len(beads) > q.limit {
			break
		}
	}
	if q.order != nil {
		slices.SortStableFunc(beads, q.order)
	}
	if q.reverse {
		slices.Reverse(beads)
	}
	if more = q.limit > 0 && len(beads) > q.limit; more {
		beads = beads[:q.limit]
	}
	return beads, more, nil
}

func (q *query) list(s *session, page int) iter.Seq2[client.Bead, error] {
	p := q.params
	p.Unassigned, p.Failed = given(orZero(p.Unassigned)), given(orZero(p.Failed))
	p.Limit, p.Order = &page, new(client.ListBeadsParamsOrderPriority)
	if len(*p.Label) == 0 {
		p.Label = nil
	}
	if len(*p.LabelAny) == 0 {
		p.LabelAny = nil
	}
	if q.ready {
		return s.api.Ready(s.ctx, s.project, client.ListReadyParams{
			Dispatchable: given(q.dispatchable), Parent: p.Parent, Label: p.Label, LabelAny: p.LabelAny,
			Type: p.Type, Priority: p.Priority, Assignee: p.Assignee, Unassigned: p.Unassigned, Limit: p.Limit,
		})
	}
	var statuses []string
	for _, status := range q.statuses {
		statuses = append(statuses, string(bead.ParseStatus(status)))
	}
	switch {
	case slices.Contains(statuses, "all"):
	case len(statuses) > 0:
		p.Status = &statuses
	case !q.all:
		p.Live = new(true)
	}
	return s.api.Beads(s.ctx, s.project, p)
}

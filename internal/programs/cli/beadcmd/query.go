package beadcmd

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// query is a list of beads as flags describe it. The controller filters and sorts it.
type query struct {
	params       client.ListBeadsParams
	statuses     []string
	all          bool
	ready        bool
	dispatchable bool   // It applies only with ready.
	order        string // It is a value of the API's parameter order, or "" for priority.
	reverse      bool
	limit        int
}

// commonFlags defines the filters that every list takes.
func (q *query) commonFlags(flags *pflag.FlagSet) {
	p := &q.params
	p.Label, p.LabelAny = new([]string), new([]string)
	typesFlag(flags, &p.Type, "type", "t", "only beads of any of these `types`")
	console.OptionalFlag(flags, &p.Priority, "priority", "p", "only beads of this `priority`: 0 to 4, or P0 to P4", beadsfile.ParsePriority)
	console.OptionalFlag(flags, &p.Assignee, "assignee", "a", "only beads assigned to this `name`", parseUTF8)
	listFlag(flags, p.Label, "label", "l", "only beads with all of these `labels`")
	listFlag(flags, p.LabelAny, "label-any", "", "only beads with any of these `labels`")
	p.Unassigned = flags.BoolP("unassigned", "u", false, "only beads that have no assignee")
	aliases(flags, map[string]string{"labels": "label", "no-assignee": "unassigned", "state": "status", "title": "title-contains", "epic": "parent"})

	p.ExcludeLabel = new([]string)
	listFlag(flags, p.ExcludeLabel, "exclude-label", "", "leave out beads with any of these `labels`")
	typesFlag(flags, &p.ExcludeType, "exclude-type", "", "leave out beads of these `types`")
}

// typesFlag defines a flag that collects types, with commas between them.
func typesFlag(flags *pflag.FlagSet, target **string, name, short, usage string) {
	console.RepeatableFlag(flags, name, short, usage, func(text string) error {
		*target = ptr.NilIfZero(strings.Join(append(split(ptr.OrZero(*target)), parseTypes(text)...), ","))
		return nil
	})
}

// listFlags defines the filters of every list but the ready one.
func (q *query) listFlags(flags *pflag.FlagSet) {
	q.commonFlags(flags)
	listFlag(flags, &q.statuses, "status", "s", "only beads with any of these `statuses`, or all")
	p := &q.params
	console.RepeatableFlag(flags, "id", "", "only beads with these `ids`", func(text string) error {
		p.ID = new(append(ptr.OrZero(p.ID), split(text)...))
		return nil
	})
	console.OptionalFlag(flags, &p.ExternalRef, "external-ref", "", "only beads with exactly this external `ref`", parseUTF8)
	console.RepeatableFlag(flags, "title-contains", "", "only beads with this `text` in the title", func(text string) error {
		text, err := parseUTF8(text)
		p.TitleContains = new(append(ptr.OrZero(p.TitleContains), text))
		return err
	})
	boundFlag(flags, &p.PriorityMin, "priority-min", "only beads whose `priority` is this number or higher", parsePriorityBound,
		func(a, b int64) bool { return a > b })
	boundFlag(flags, &p.PriorityMax, "priority-max", "only beads whose `priority` is this number or lower", parsePriorityBound,
		func(a, b int64) bool { return a < b })
	periodFlags(flags, "created", &p.CreatedAfter, &p.CreatedBefore)
	periodFlags(flags, "updated", &p.UpdatedAfter, &p.UpdatedBefore)
	periodFlags(flags, "closed", &p.ClosedAfter, &p.ClosedBefore)
}

func parsePriorityBound(text string) (int64, error) {
	priority, err := beadsfile.ParsePriority(text)
	return int64(priority), err
}

func periodFlags(flags *pflag.FlagSet, event string, after, before **time.Time) {
	boundFlag(flags, after, event+"-after", "only beads "+event+" after this `time`", parseWhenNow, time.Time.After)
	boundFlag(flags, before, event+"-before", "only beads "+event+" before this `time`", parseWhenNow, time.Time.Before)
}

// boundFlag defines a flag for one end of a range. If it is repeated, the tightest value holds.
func boundFlag[T any](flags *pflag.FlagSet, target **T, name, usage string, parse func(string) (T, error), tighter func(a, b T) bool) {
	console.RepeatableFlag(flags, name, "", usage, func(text string) error {
		value, err := parse(text)
		if *target == nil || tighter(value, **target) {
			*target = &value
		}
		return err
	})
}

// split reads a list with commas between its items.
func split(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (q *query) sortFlags(cmd *cobra.Command) {
	q.orderFlag(cmd, "", "sort by this `field`, with times newest first", "priority", "id", "title", "status", "type", "assignee", "created", "updated", "closed")
	cmd.Flags().BoolVarP(&q.reverse, "reverse", "r", false, "reverse the order")
}

// orderFlag defines --sort, whose values are the API's.
func (q *query) orderFlag(cmd *cobra.Command, short, usage string, orders ...string) {
	options := console.Choices(orders...)
	options["priority"] = "" // It is the default.
	console.ChoiceFlag(cmd, &q.order, "sort", short, usage, options)
}

// matchesNothing reports whether --id was given with no id. The API would take that for no filter.
func (q *query) matchesNothing() bool { return q.params.ID != nil && len(*q.params.ID) == 0 }

// fetch returns the beads, and whether the limit left some out.
func (q *query) fetch(s *session) (beads []client.Bead, more bool, err error) {
	if err := s.resolve(q.params.Parent); err != nil || q.matchesNothing() {
		return nil, false, err
	}
	if q.limit == 0 {
		beads, err = client.Collect(q.list(s, client.MaxLimit), 0)
		return beads, false, err
	}
	// One bead beyond the limit shows that there are more.
	beads, err = client.Collect(q.list(s, min(q.limit, client.MaxLimit-1)+1), q.limit+1)
	return beads[:min(len(beads), q.limit)], len(beads) > q.limit, err
}

// count counts the beads in all and by a field, which is a value of the API's parameter count.
func (q *query) count(s *session, field string) (client.BeadCounts, error) {
	if q.matchesNothing() {
		return client.BeadCounts{}, nil
	}
	p := q.request(1)
	p.Count = new(client.ListBeadsParamsCount(field))
	reply, err := s.api.ListBeadsWithResponse(s.ctx, s.project, &p)
	if err != nil {
		return client.BeadCounts{}, err
	}
	return ptr.OrZero(reply.JSON200.Counts), nil
}

func (q *query) list(s *session, pageSize int) iter.Seq2[client.Bead, error] {
	p := q.request(pageSize)
	if !q.ready {
		return s.api.Beads(s.ctx, s.project, p)
	}
	return s.api.Ready(s.ctx, s.project, client.ListReadyParams{
		Dispatchable: ptr.NilIfZero(q.dispatchable), Parent: p.Parent, Label: p.Label, LabelAny: p.LabelAny, ExcludeLabel: p.ExcludeLabel,
		Type: p.Type, ExcludeType: p.ExcludeType, Priority: p.Priority, Assignee: p.Assignee, Unassigned: p.Unassigned,
		Order: ptr.NilIfZero(client.ListReadyParamsOrder(q.order)), Limit: p.Limit,
	})
}

// request returns the parameters to send, without those that narrow nothing.
func (q *query) request(pageSize int) client.ListBeadsParams {
	p := q.params
	p.Limit, p.Order, p.Reverse = &pageSize, new(client.ListBeadsParamsOrder(cmp.Or(q.order, "priority"))), ptr.NilIfZero(q.reverse)
	for _, flag := range []**bool{&p.Unassigned, &p.Failed, &p.Ready, &p.NoParent} {
		*flag = ptr.NilIfZero(ptr.OrZero(*flag))
	}
	for _, list := range []**[]string{&p.Label, &p.LabelAny, &p.ExcludeLabel} {
		if len(ptr.OrZero(*list)) == 0 {
			*list = nil
		}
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
	return p
}

package runs

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Inbox lists the failed runs that nobody has dismissed, and the runs that get no slot until a person acts.
func (r *Runs) Inbox(ctx context.Context) (items []inbox.Item, err error) {
	err = r.db.Read(ctx, func(tx *db.Tx) error {
		failed, err := tx.RunListUndismissed(ctx)
		if err != nil {
			return err
		}
		stuck, err := r.stuckItems(ctx, tx)
		items = append(lists.Map(failed, failedItem), stuck...)
		return err
	})
	return items, err
}

// Dismiss takes failed runs out of the inbox. Any other id is ignored.
func (r *Runs) Dismiss(ctx context.Context, ids []int64) error {
	return r.db.Write(ctx, db.Short, func(tx *db.Tx) error { return tx.RunDismiss(ctx, ids) })
}

func (r *Runs) stuckItems(ctx context.Context, tx *db.Tx) ([]inbox.Item, error) {
	if waiting, err := tx.RunAnyWantsSlot(ctx); err != nil || !waiting {
		return nil, err
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := tx.RunListLive(ctx)
	if err != nil {
		return nil, err
	}
	pool, err := r.fleet.Pool(ctx, tx, now)
	if err != nil {
		return nil, err
	}
	c := contentionOf(rows, now)
	if err := loadLongLivedPeers(ctx, tx, c, pool); err != nil {
		return nil, err
	}
	byID := lists.Index(rows, func(row *db.Run) int64 { return row.ID })
	return lists.Map(c.Stuck(), func(s scenario.Stuck) inbox.Item { return stuckItem(byID[s.RunID], s) }), nil
}

func failedItem(row *db.RunListUndismissedRow) inbox.Item {
	id := idText(row.ID)
	item := inbox.Item{
		ID: inbox.ID("run", id, "failed"), Kind: inbox.Failed, Title: title(row.ID, row.Name), Detail: "it failed in " + row.Error,
		Since: row.EndedAt, RunID: row.ID, Dismissible: true,
		Commands: []string{inbox.Command("runs", "show", id), inbox.Command("peers", "--run", id, "--all")},
	}
	if row.HasPeers {
		item.Commands = append(item.Commands, stopCommand(row.ID))
	}
	item.Commands = append(item.Commands, inbox.Command("inbox", "dismiss", item.ID))
	return item
}

func stuckItem(row *db.Run, s scenario.Stuck) inbox.Item {
	const holdersNamed = 3
	var commands []string
	others := slices.DeleteFunc(slices.Clone(s.Holders), func(id int64) bool { return id == row.ID })
	for _, id := range others[:min(len(others), holdersNamed)] {
		commands = append(commands, stopCommand(id))
	}
	if len(s.ShortOfSlots) > 0 {
		commands = append(commands, inbox.Command("agents", "capacity", s.ShortOfSlots[0], "NUMBER"))
	} else {
		commands = append(commands, inbox.Command("agents"))
	}
	return inbox.Item{
		ID: inbox.ID("run", idText(row.ID), "stuck"), Kind: inbox.Stuck, Title: title(row.ID, row.Scenario.Name), Detail: s.Describe(),
		Since: cmp.Or(row.LastSlotAt, row.CreatedAt), RunID: row.ID, WaitingRuns: s.Waiting, Commands: append(commands, stopCommand(row.ID)),
	}
}

func stopCommand(id int64) string { return inbox.Command("runs", "stop", idText(id)) }

func idText(id int64) string { return strconv.FormatInt(id, 10) }

func title(id int64, name string) string {
	if name == "" {
		return "Run " + idText(id)
	}
	return "Run " + idText(id) + " (" + name + ")"
}

package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file reports agents' trouble: as an event when it begins, and in the inbox while it lasts.

// lastingFaults is how many host faults in a row, with a back-off after each, need a person.
const lastingFaults = 3

// noteHealth writes the events of what a report changed about its agent.
func noteHealth(log *events.Log, was, a *db.Agent) {
	note := func(kind events.Kind, detail string) {
		log.Add(events.Event{Kind: kind, Actor: events.System, AgentID: a.ID, Detail: detail})
	}
	switch {
	case a.NotedOffline && !was.NotedOffline:
		log.Add(offlineEvent(a.ID, "shut-down", "its agentd shut down"))
	case was.NotedOffline && !a.NotedOffline:
		note("agent.online", "it reports again")
	}
	switch unfit, wasUnfit := len(a.Health.Unfit) > 0, len(was.Health.Unfit) > 0; {
	case unfit && !wasUnfit:
		note("agent.unfit", a.Health.Unfitness())
	case wasUnfit && !unfit:
		note("agent.fit", "it can use its runtimes again")
	}
	if was.Health.Faults.Count < lastingFaults && a.Health.Faults.Count >= lastingFaults {
		note("agent.backed-off", describeFaults(a.Health.Faults))
	}
}

func offlineEvent(agentID, outcome, detail string) events.Event {
	return events.Event{Kind: "agent.offline", Actor: events.System, AgentID: agentID, Detail: detail, Facts: &event.Facts{Outcome: outcome}}
}

func describeFaults(b placement.Backoff) string {
	return fmt.Sprintf("it has failed to start peers %d times in a row: %s", b.Count, b.Cause)
}

func noteUnremovable(ctx context.Context, tx *db.Tx, ids []peer.ID, now time.Time) error {
	for _, id := range ids {
		if err := notePeer(ctx, tx, id, "peer.unremovable", now, func(p *db.Peer) string { return "it cannot be removed: " + p.RemovalError }); err != nil {
			return err
		}
	}
	return nil
}

// notePeer writes an event about a peer, under its project or its run.
func notePeer(ctx context.Context, tx *db.Tx, id peer.ID, kind events.Kind, now time.Time, detail func(*db.Peer) string) error {
	row, err := tx.PeerGet(ctx, id)
	if err != nil {
		return err
	}
	p := &row.Peer
	log := events.Log{{Kind: kind, Actor: events.System, Detail: detail(p), BeadID: p.BeadID, Peer: p.ID, AgentID: p.AgentID, RunID: p.RunID}}
	return log.Write(ctx, tx, row.Project, now)
}

// NoteOffline writes an event for each agent that has fallen silent, and reports whether any other still may.
func (f *Fleet) NoteOffline(ctx context.Context) (more bool, err error) {
	err = f.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		now, err := tx.Now(ctx)
		if err != nil {
			return err
		}
		silent, err := tx.AgentNoteOffline(ctx, now.Add(-f.OnlineWindow))
		if err != nil {
			return err
		}
		var log events.Log
		for _, a := range silent {
			log.Add(offlineEvent(a.ID, "silent", "it last reported at "+problem.Time(a.LastSeen)))
		}
		more, err = tx.AgentAnyUnnoted(ctx)
		if err != nil {
			return err
		}
		return log.Write(ctx, tx, "", now)
	})
	return more, err
}

// Inbox lists what, about agents, needs a person.
func (f *Fleet) Inbox(ctx context.Context) (items []inbox.Item, err error) {
	err = f.db.Read(ctx, func(tx *db.Tx) error {
		now, err := tx.Now(ctx)
		if err != nil {
			return err
		}
		agents, err := tx.AgentListAll(ctx)
		if err != nil {
			return err
		}
		items = nil
		for _, a := range agents {
			if item, needed := f.agentItem(a, now); needed {
				items = append(items, item)
			}
		}
		peers, err := tx.InboxListUnremovableOfRuns(ctx)
		listed := map[string]bool{}
		for _, p := range peers {
			if !listed[p.AgentID] {
				listed[p.AgentID] = true
				item := UnremovableItem(p.AgentID, p.ID, p.RemovalError, p.ExitedAt)
				item.RunID = p.RunID
				items = append(items, item)
			}
		}
		return err
	})
	return items, err
}

// agentItem builds an agent's inbox item. None is needed for an agent that a person has taken out of service, once it holds no slot.
func (f *Fleet) agentItem(a *db.Agent, now time.Time) (item inbox.Item, needed bool) {
	item = inbox.Item{Kind: inbox.Stuck, AgentID: a.ID}
	show, disable := inbox.Command("agents", "show", a.ID), inbox.Command("agents", "disable", a.ID)
	switch online := f.Online(a, now); {
	case a.Occupied == 0 && (!a.Enabled || !online && slices.Contains(f.OwnAgents, a.ID)):
		return item, false
	case !online:
		how := "it last reported at "
		if a.HasLeft {
			how = "its agentd shut down at "
		}
		item.ID, item.Title, item.Since = OfflineID(a.ID), "Agent "+a.ID+" is offline", a.LastSeen
		item.Detail = fmt.Sprintf("agent %s is offline: %s%s; slots held: %d. Start its agentd, or forget it if the host is gone for good",
			a.ID, how, problem.Time(a.LastSeen), a.Occupied)
		item.Commands, item.Dated = []string{inbox.Command("agents", "forget", a.ID)}, true
	case len(a.Health.Unfit) > 0:
		item.ID, item.Title, item.Since = inbox.ID("agent", a.ID, "unfit"), "Agent "+a.ID+" cannot use a runtime", cmp.Or(a.Health.UnfitSince, a.LastSeen)
		item.Detail, item.Commands = strings.TrimRight(a.Health.Unfitness(), ".?")+
			". Fix that on the host, and it recovers by itself; or leave that runtime out of agentd's --runtimes", []string{show, disable}
	case a.Health.Faults.Count >= lastingFaults:
		item.ID, item.Title, item.Since = inbox.ID("agent", a.ID, "faults"), "Agent "+a.ID+" cannot start peers", cmp.Or(a.Health.Faults.Since, a.LastSeen)
		item.Detail, item.Commands = describeFaults(a.Health.Faults), []string{inbox.Command("inbox", "dismiss", item.ID), disable}
		item.Dismissible = true
	default:
		return item, false
	}
	return item, true
}

// OfflineID is the id of the item that says an agent is offline.
func OfflineID(agentID string) string { return inbox.ID("agent", agentID, "offline") }

// UnremovableItem builds the inbox item for a peer that its agent cannot remove.
func UnremovableItem(agentID string, id peer.ID, cause string, since time.Time) inbox.Item {
	return inbox.Item{
		ID: inbox.ID("peer", id.String(), "unremovable"), Kind: inbox.Stuck, Title: "Agent " + agentID + " cannot remove a peer", Since: since, AgentID: agentID,
		Detail: fmt.Sprintf("peer %s keeps its slot on agent %s until it is removed, which keeps failing: %s. "+
			"The agent keeps trying, so this clears once the engine or the host allows the removal", id, agentID, cause),
		Commands: []string{inbox.Command("peers", "show", id.String())},
	}
}

// ForgiveFaults forgets an agent's host faults, so that it gets peers again at once.
func (f *Fleet) ForgiveFaults(ctx context.Context, id string) error {
	_, err := f.update(ctx, id, func(a *db.Agent, _ time.Time) string {
		a.Health.Faults = placement.Backoff{}
		return "no longer backed off"
	})
	return err
}

// ForgiveLogins forgets where a coder's login was refused, so that it is tried there again at once.
func (f *Fleet) ForgiveLogins(ctx context.Context, spec string) error {
	var agents []*db.Agent
	err := f.db.ReadNoTx(ctx, func(q *db.Queries) (err error) {
		agents, err = q.AgentListAll(ctx)
		return err
	})
	for _, a := range agents {
		if _, refused := a.Health.Logins[spec]; refused && err == nil {
			_, err = f.update(ctx, a.ID, func(a *db.Agent, _ time.Time) string {
				delete(a.Health.Logins, spec)
				return "a coder's login is tried again"
			})
		}
	}
	return err
}

package view

import (
	"net/url"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/rules/webhook"
)

// needStatus is how a kind of hold, or of item in the inbox, is shown. It copes with kinds that it does not know.
func needStatus(kind string) status {
	if kind == "failed" || kind == "canceled" {
		return status{failed, plain(kind)}
	}
	return status{warning, plain(kind)}
}

// choices are what a person can do about a held bead, or a paused project.
type choices struct{ approve, reject, answer, retry, resume bool }

func holdChoices(hold *client.Hold) choices {
	if hold == nil {
		return choices{}
	}
	switch hold.Kind {
	case "approval", "stuck":
		return choices{approve: true, reject: true}
	case "question":
		return choices{answer: true, retry: true, reject: true}
	case "failed", "canceled":
		return choices{retry: true}
	default:
		return choices{}
	}
}

// itemChoices derives the choices from an item's commands, since its kind is not enough: a parked epic is `failed` but
// cannot be retried, and few `stuck` beads are held.
func itemChoices(item client.InboxItem) choices {
	if item.Kind == "question" {
		return holdChoices(&client.Hold{Kind: item.Kind})
	}
	if aboutBranch(item) { // Its commands are about beads, and the project's Retry would do something else.
		return choices{}
	}
	offers := func(verb string) bool {
		return slices.ContainsFunc(item.Commands, func(command string) bool { return strings.HasPrefix(command, "heddle "+verb+" ") })
	}
	return choices{approve: offers("approve"), reject: offers("reject"), retry: offers("retry"), resume: offers("resume")}
}

// actionPath is the address of the bead, else the project, that an item's choices act on.
func actionPath(item client.InboxItem) string {
	if item.BeadID == "" {
		return ProjectPath(item.Project)
	}
	return BeadPath(item.Project, item.BeadID)
}

// itemPath is the page of what an item is about.
func itemPath(item client.InboxItem) string {
	switch {
	case webhook.OfItem(item.ID) != "":
		return webhooksPath
	case item.ChangeID != "":
		return ChangePath(item.Project, item.ChangeID)
	case item.AgentID != "":
		return agentPath(item.AgentID)
	case item.BeadID != "":
		return BeadPath(item.Project, item.BeadID)
	case item.RunID != "":
		return RunPath(item.RunID)
	case aboutBranch(item):
		return queuePath(item.Project)
	case item.Kind == string(inbox.Budget):
		return usagePath(item.Project)
	case item.Project != "":
		return ProjectPath(item.Project)
	default:
		return "/inbox"
	}
}

// aboutBranch reports whether an item is about a project's branch or its remote.
func aboutBranch(item client.InboxItem) bool {
	codes := []string{obstacle.BranchRed, obstacle.RepositoryUnreachable, obstacle.PushRefused, obstacle.NoGitHost, obstacle.LandedDropped}
	return slices.ContainsFunc(codes, func(code string) bool { return item.ID == inbox.ID("project", item.Project, code) })
}

func itemIDs(item client.InboxItem) string {
	return dotted(item.Project, item.BeadID, when(item.AgentID != "", "agent "+item.AgentID), when(item.RunID != "", "run "+item.RunID))
}

func dismissPath(item client.InboxItem) string {
	return "/inbox/dismiss?id=" + url.QueryEscape(item.ID)
}

func projectInboxPath(project string) string { return "/inbox?project=" + url.QueryEscape(project) }

// needsOnBoard is how many items are listed above a board.
const needsOnBoard = 3

// needs returns the items to list above the board. It leaves out those of beads that are held, whose cards say as much.
func (b BoardData) needs() []client.InboxItem {
	items := slices.DeleteFunc(slices.Clone(b.Inbox.Items), func(item client.InboxItem) bool {
		return slices.ContainsFunc(b.Cards, func(c client.Card) bool { return c.ID == item.BeadID && c.Hold != nil })
	})
	return items[:min(len(items), needsOnBoard)]
}

// need is why a card's bead needs a person: its hold, else its item in the inbox, else nil.
func (b BoardData) need(c client.Card) *client.Hold {
	if c.Hold != nil || c.Stage == client.StageDone {
		return c.Hold
	}
	for _, item := range b.Inbox.Items {
		if item.BeadID == c.ID || waitsForWorker(b.Project, c, item) {
			return &client.Hold{Kind: item.Kind, Reason: item.Detail, Since: item.Since}
		}
	}
	return nil
}

// waitsForWorker reports whether the card's bead is waiting for a worker that, according to the item, cannot start.
// Such an item names only the first of those beads, or none.
func waitsForWorker(p client.Project, c client.Card, item client.InboxItem) bool {
	if c.Stage != client.StageReady || c.Assignee != "" || item.BeadID == "" && !item.HoldsWork || item.Worker == "" {
		return false
	}
	t := bead.Tracked{Bead: bead.Bead{Type: bead.Type(c.Type), Labels: c.Labels}, Routing: &bead.Routing{}}
	for _, name := range p.Dispatch.Types {
		t.Routing.Types = append(t.Routing.Types, bead.ParseType(name))
	}
	return t.Workable() && item.Worker == t.Worker()
}

// otherObstacles leaves out the obstacle that repeats the bead's hold, or the state of its change.
func (b BeadData) otherObstacles() []client.Obstacle {
	return slices.DeleteFunc(slices.Clone(b.Obstacles), func(o client.Obstacle) bool {
		if b.ChangeID != "" {
			return o.Code == obstacle.Landing || o.Code == obstacle.Approval
		}
		return b.Hold != nil && slices.Contains([]string{obstacle.Failed, obstacle.Question, obstacle.Approval, obstacle.Unreadable}, o.Code)
	})
}

package faults

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
)

// This file adds two projects in which nothing can be finished, and which nobody attends to. All that waits in them must
// be in the inbox (invariant 9), and every other project must finish beside them (invariant 10).

const (
	needy  = "needy"
	broken = "broken" // PostgreSQL refuses its peers, so each pass that includes it fails.

	// unplaceable is how many urgent beads want an agent that does not exist.
	unplaceable = 2000
	// plantedFault is what PostgreSQL says, as it would if Heddle had a bug.
	plantedFault = "a planted fault"
)

var troubledProjects = []string{needy, broken}

// trouble is why a bead cannot be finished. It is the bead's title.
type trouble string

const (
	fails        trouble = "fails"
	asks         trouble = "asks"
	unsettled    trouble = "unsettled"
	lacksAgent   trouble = "lacks-agent"
	lacksWorker  trouble = "lacks-worker"
	lacksBlocker trouble = "lacks-blocker"
	breaksPasses trouble = "breaks-passes"
	follows      trouble = "follows" // It waits for a bead that has one of the others.
)

// explains reports whether an item of the inbox gives the cause of a bead's trouble.
func explains(item client.InboxItem, b client.Bead, project string) bool {
	is := func(kind, words string) bool { return item.Kind == kind && strings.Contains(item.Detail, words) }
	own := item.BeadID == b.ID
	wasLost := own && is("failed", "lost") // Its host fell silent before the worker could report.
	switch trouble(b.Title) {
	case fails:
		return own && is("failed", "") && item.Detail != ""
	case asks:
		return own && is("question", "Which one?") || wasLost
	case unsettled:
		return own && is("stuck", plantedFault)
	case lacksAgent: // One item stands for all of a worker's beads.
		return item.Project == project && is("stuck", "the label nowhere")
	case lacksWorker:
		return own && is("stuck", string(lacksWorker))
	case lacksBlocker:
		return own && is("stuck", "no-such-bead")
	case breaksPasses:
		return item.Project == project && is("stuck", plantedFault)
	default:
		return false
	}
}

// judgeWaiting checks that each of a troubled project's beads is in the inbox with its cause, or waits for one that is.
func judgeWaiting(project string, beads []client.Bead, inbox []client.InboxItem) (found []violation) {
	explained := map[string]bool{}
	for _, b := range beads {
		explained[b.ID] = slices.ContainsFunc(inbox, func(item client.InboxItem) bool { return explains(item, b, project) })
	}
	for _, b := range beads {
		behindOne := trouble(b.Title) == follows && len(b.Dependencies) > 0 && explained[b.Dependencies[0].ID]
		switch {
		case b.Status == "closed":
			found = append(found, violation{onEvidence, fmt.Sprintf("%s (%s) is closed, though it cannot be finished", b.ID, b.Title)})
		case !explained[b.ID] && !behindOne:
			found = append(found, violation{inTheInbox, fmt.Sprintf("%s (%s) is %s, and the inbox does not say why it waits", b.ID, b.Title, b.Status)})
		}
	}
	return found
}

// startTrouble makes the troubled projects, and adds to their trouble until its crew is stopped.
func (w *world) startTrouble() *crew {
	ctx := w.t.Context()
	conn := testkit.Must(pgx.Connect(ctx, w.postgres.URL("postgres")))
	defer conn.Close(ctx)
	testkit.Must(conn.Exec(ctx, `CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE '`+plantedFault+`'; END $$;
		CREATE TRIGGER fail BEFORE INSERT ON peers FOR EACH ROW WHEN (NEW.bead_id = '`+string(breaksPasses)+`') EXECUTE FUNCTION fail();
		CREATE TRIGGER fail BEFORE UPDATE ON bead_states FOR EACH ROW WHEN (NEW.id = '`+string(unsettled)+`' AND OLD.peer_id <> 0) EXECUTE FUNCTION fail()`))

	const begin = `note started 0 ',"ending":"plain"'; `
	workers := object{
		"default":          w.script(begin+"finish 1", object{}, plain),
		string(asks):       w.script(begin+`echo '{"question": "Which one?"}' >"$HEDDLE_RESULT_FILE"; finish 1`, object{}, plain),
		string(lacksAgent): object{"command": []string{"true"}, "agentLabels": []string{"nowhere"}},
	}
	lines := map[string]*strings.Builder{needy: {}, broken: {}}
	add := func(project, id string, t trouble, fields string) {
		fmt.Fprintf(lines[project], `{"id": %q, "title": %q, "priority": 0%s}`+"\n", id, t, fields)
	}
	add(broken, string(breaksPasses), breaksPasses, "")
	add(needy, string(unsettled), unsettled, "")
	add(needy, string(lacksWorker), lacksWorker, `, "labels": ["worker:lacks-worker"]`)
	add(needy, string(lacksBlocker), lacksBlocker, `, "dependencies": [{"depends_on_id": "no-such-bead", "type": "blocks"}]`)
	for i := range unplaceable {
		add(needy, fmt.Sprint("urgent-", i), lacksAgent, `, "labels": ["worker:lacks-agent"]`)
	}
	for _, project := range troubledProjects {
		testkit.Must(w.api.PutProjectWithBodyWithResponse(ctx, project, "application/json", body(object{
			"workers": workers, "dispatch": object{"enabled": true, "maxAttempts": 1, "pauseAfterFailures": 0},
		})))
		testkit.Must(w.api.ImportBeadsWithBodyWithResponse(ctx, project, "application/x-ndjson", strings.NewReader(lines[project].String())))
	}
	c := w.newCrew()
	w.repeat(c, 5*time.Second, w.addTrouble)
	return c
}

// addTrouble files beads that reach the inbox only by way of an attempt, so that faults can come between.
func (w *world) addTrouble(ctx context.Context) error {
	for _, draft := range []client.NewBead{{Title: string(fails)}, {Title: string(asks), Labels: []string{"worker:" + string(asks)}}} {
		first, err := w.api.CreateBeadWithResponse(ctx, needy, nil, draft)
		if err != nil {
			return err
		}
		if _, err := w.api.CreateBeadWithResponse(ctx, needy, nil, client.NewBead{Title: string(follows), DependsOn: []string{first.JSON201.ID}}); err != nil {
			return err
		}
	}
	return nil
}

// awaitInbox waits until all that waits in the troubled projects is in the inbox, and returns how many beads that is.
func (w *world) awaitInbox() (waiting int) {
	w.t.Helper()
	ctx := w.t.Context()
	testkit.Eventually(w.t, func() error {
		waiting = 0
		for _, project := range troubledProjects {
			beads, inbox := all(w.api.Beads(ctx, project, client.ListBeadsParams{})), all(w.api.Inbox(ctx, client.ListInboxParams{Project: &project}))
			if found := judgeWaiting(project, beads, inbox); len(found) > 0 {
				return fmt.Errorf("%v (%d in all); the inbox has %+v", found[0], len(found), inbox[:min(len(inbox), 20)])
			}
			waiting += len(beads)
		}
		return nil
	})
	return waiting
}

func TestTheCheckerCatchesWorkThatWaitsInSilence(t *testing.T) {
	t.Parallel()
	beads := []client.Bead{
		{ID: "a", Title: string(asks), Status: "blocked"},
		{ID: "b", Title: string(follows), Status: "open", Dependencies: []client.Dependency{{ID: "a"}}},
	}
	question := client.InboxItem{Kind: "question", BeadID: "a", Detail: "Which one?"}
	for name, c := range map[string]struct {
		inbox    []client.InboxItem
		breaches int
	}{
		"its question is there":  {[]client.InboxItem{question}, 0},
		"the inbox is empty":     {nil, 2},
		"the cause is missing":   {[]client.InboxItem{{Kind: "question", BeadID: "a"}}, 2},
		"the item is of another": {[]client.InboxItem{{Kind: "question", BeadID: "c", Detail: question.Detail}}, 2},
	} {
		if found := judgeWaiting(needy, beads, c.inbox); len(found) != c.breaches || c.breaches > 0 && !breaches(found, inTheInbox, "does not say why") {
			t.Errorf("when %s, it found %v", name, found)
		}
	}
}

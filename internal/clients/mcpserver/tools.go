package mcpserver

import "github.com/heddle-run/heddle/internal/rules/shaping"

// addTools lists every tool.
func addTools(s server) {
	var (
		reads      = effect{idempotent: true}
		readsFleet = effect{idempotent: true, projectOptional: true}
		adds       = effect{writes: true}
		// These overwrite fields, stop a worker or move the branch.
		alters     = effect{writes: true, destructive: true}
		altersOnce = effect{writes: true, destructive: true, idempotent: true}
	)
	add(s, "ready", reads, ready, "List the open beads that nothing blocks or holds, most urgent first.")
	add(s, "list", reads, list, "List or search beads, most urgent first. Closed ones are left out unless status asks for them.")
	add(s, "show", reads, show, "Read a bead: its texts, edges, latest comments and latest change. For a plan, it gives the beads or changes that approval would bring.")
	add(s, "why", reads, why, "Say why a bead is not starting, or where its change is.")
	add(s, "audit", reads, audit, "Find what would keep the open beads from running well, with what to do about it, and how wide they can run. Call it after filing several.")
	add(s, "create", adds, create, "Create a bead. If the project dispatches, a worker may start on it at once, so give its edges now.\n\n"+shaping.Guide)
	add(s, "update", alters, update, "Claim a bead, change the given fields, add or remove its edges, or comment on it. An empty text clears a field.")
	add(s, "close", altersOnce, closeBead, "Close a bead, which releases those that wait on it. This stops its worker if it has one.")

	add(s, "inbox", readsFleet, inbox, "List what needs a person, oldest first, each with its cause and the commands that resolve it. "+
		"Most commands have a tool here: answer, approve, reject, retry, close, diff, logs, or update for fields and edges.")
	add(s, "answer", adds, answer, "Answer a worker's question. The bead then runs again with the answer.")
	add(s, "diff", reads, diff, "Read a bead's change as a unified diff, as a person should before approving it.")
	add(s, "approve", altersOnce, approve, "Let go what is held for a person's approval: a follow-up, a whole plan, or a change, which may then land on the branch.")
	add(s, "reject", altersOnce, reject, "Send a bead's change back to a worker with the reason. With no change on its way, a held or failed bead "+
		"is closed instead, and the beads that wait on it then run without it. To run a failed bead again, comment with update and call retry. "+
		"A plan is closed with its beads, and what needs those is held.")
	add(s, "retry", alters, retry, "Give a failed or canceled bead its attempts back, or skip its wait for the next one.")
	add(s, "logs", reads, logs, "Read the end of what a bead's worker, gate or reviewer printed.")
	add(s, "usage", reads, usage, "Sum up what attempts have cost, in US dollars and tokens, and show the budgets.")
	add(s, "agents", readsFleet, agents, "List the fleet's hosts, with their state and their slots.")
}

package beadview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/inboxview"
	"github.com/heddle-run/heddle/internal/rules/planning"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Plan prints a plan or a replan, and what to do next. With texts, it prints what each bead asks of its worker too.
func Plan(con *console.Console, p client.PlanProposal, withTexts bool) {
	con.Printf("%s  %s\n", con.Paint(console.Cyan, p.ID), con.Paint(console.Bold, p.Title))
	inboxview.PrintCause(con, p.Summary)
	if len(p.Beads)+len(p.Changes)+len(p.Notes) > 0 {
		con.Printf("\n")
	}
	printPlanned(con, p.Beads, "", "")
	if withTexts {
		printPlannedTexts(con, p.Beads)
	}
	if len(p.Beads) > 0 && len(p.Changes) > 0 {
		con.Printf("\n%s\n", con.Paint(console.Bold, "Changes to beads that are there already"))
	}
	for _, c := range p.Changes {
		printPlannedChange(con, c)
	}
	for _, note := range p.Notes {
		con.Printf("%s %s\n", con.Paint(console.Yellow, "Note:"), note)
	}
	if p.Shape != nil && p.State != string(planning.Empty) {
		con.Printf("\n")
		if before := p.ShapeBefore; before != nil {
			printWidth(con, *before, "before")
			printWidth(con, *p.Shape, "after")
			printWaves(con, *p.Shape)
		} else {
			Shape(con, *p.Shape)
		}
		Findings(con, lists.Map(p.Findings, withoutCommands))
	}
	con.Printf("\n")
	printPlanState(con, p, withTexts)
}

// withoutCommands leaves a plan's own commands as the only ones to choose from.
func withoutCommands(f client.AuditFinding) client.AuditFinding {
	f.Commands = nil
	return f
}

func printPlanState(con *console.Console, p client.PlanProposal, withTexts bool) {
	command := func(args ...string) { con.Printf("  %s %s\n", con.Paint(console.Dim, "$"), commandHere(con, args...)) }
	if p.Repeated {
		con.Printf("This text was planned before, so no planner ran and nothing was filed; --again runs it.\n")
	}
	switch planning.State(p.State) {
	case planning.Planning:
		con.Printf("Its planner has yet to answer.\n")
		command("why", p.ID)
	case planning.Failed:
		con.Printf("%s %s\n", con.Paint(console.Red, "Its planner failed:"), p.Failure)
		command("retry", p.ID)
	case planning.AwaitingApproval:
		if len(p.Held) == 0 {
			con.Printf("Nothing changes until it is approved.\n")
		} else {
			con.Printf("Held until it is approved: %s.\n", console.Count(len(p.Held), "bead"))
		}
		if len(p.Held) > 0 && !withTexts {
			command("show", p.ID)
		}
		command("approve", p.ID)
		command("reject", p.ID, "--reason", "REASON")
	case planning.Approved:
		con.Printf("It is approved: %s.\n", cmp.Or(p.Reason, "its beads were decided elsewhere"))
	case planning.Rejected:
		con.Printf("It was closed without approval: %s\n", cmp.Or(p.Reason, "each of its beads was rejected"))
	case planning.Empty:
		con.Printf("There is nothing to add or change.\n")
	}
}

// printPlanned prints the children of a parent as a tree. Those of "" are the beads whose parent is not in the plan.
func printPlanned(con *console.Console, beads []client.PlannedBead, parent, indent string) {
	inPlan := func(id string) bool {
		return slices.ContainsFunc(beads, func(b client.PlannedBead) bool { return b.ID == id })
	}
	children := slices.DeleteFunc(slices.Clone(beads), func(b client.PlannedBead) bool { return b.Parent != parent && (parent != "" || inPlan(b.Parent)) })
	for i, b := range children {
		branch, below := "├─ ", "│  "
		switch {
		case parent == "":
			branch, below = "", ""
		case i == len(children)-1:
			branch, below = "└─ ", "   "
		}
		facts := append([]string{b.Type, fmt.Sprint("P", b.Priority)}, b.Labels...)
		if b.Parent != parent {
			facts = append(facts, "under "+b.Parent)
		}
		if len(b.DependsOn) > 0 {
			facts = append(facts, "after "+strings.Join(b.DependsOn, " "))
		}
		line := console.Sprintf("%s  %s  %s", con.Paint(console.Cyan, b.ID), b.Title, con.Paint(console.Dim, "("+strings.Join(facts, ", ")+")"))
		if b.Remark != "" {
			line += "  " + con.Paint(console.Yellow, b.Remark)
		}
		con.Printf("%s%s\n", con.Paint(console.Dim, indent+branch), line)
		printPlanned(con, beads, b.ID, indent+below)
	}
}

func printPlannedTexts(con *console.Console, beads []client.PlannedBead) {
	for _, b := range beads {
		if b.Existing || b.Description+b.AcceptanceCriteria == "" {
			continue
		}
		con.Printf("\n%s  %s\n", con.Paint(console.Cyan, b.ID), con.Paint(console.Bold, b.Title))
		inboxview.PrintCause(con, b.Description)
		if b.AcceptanceCriteria != "" {
			inboxview.PrintCause(con, "Done when: "+b.AcceptanceCriteria)
		}
	}
}

func printPlannedChange(con *console.Console, c client.PlannedChange) {
	con.Printf("%s  %s\n", con.Paint(console.Cyan, c.ID), c.Title)
	if c.Skipped != "" {
		con.Printf("  %s\n", con.Paint(console.Yellow, "not applied, since it "+c.Skipped))
	}
	if c.NewType != "" {
		con.Printf("  type %s → %s\n", c.OldType, c.NewType)
	}
	if c.NewParent != "" {
		con.Printf("  parent %s → %s\n", cmp.Or(c.OldParent, "none"), c.NewParent)
	}
	list := func(colour console.Colour, sign, prefix string, items []string) {
		for _, item := range items {
			con.Printf("  %s %s%s\n", con.Paint(colour, sign), prefix, item)
		}
	}
	list(console.Red, "-", "", c.RemoveLabels)
	list(console.Green, "+", "", c.AddLabels)
	list(console.Red, "-", "waits for ", c.RemoveDependsOn)
	list(console.Green, "+", "waits for ", c.AddDependsOn)
}

package beadview

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/usagetext"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Usage prints the sums that params asked for, of a project or a bead.
func Usage(con *console.Console, subject string, params client.GetUsageParams, u client.Usage) {
	if params.Since != nil {
		subject += " since " + Time(*params.Since)
	}
	con.Printf("%s\n", con.Paint(console.Bold, "Usage of "+subject))
	printSums(con, u)
	if len(u.Groups) == 0 {
		return
	}
	con.Printf("\n")
	heading, grouped := strings.ToUpper(string(*params.By)), 0
	if heading == "DAY" {
		heading += " (UTC)"
	}
	con.Table([]string{heading, "COST", "ATTEMPTS", "UNPRICED", "INPUT", "OUTPUT", "TITLE"}, lists.Map(u.Groups, func(g client.UsageGroup) []any {
		sum, unpriced := usagetext.OfGroup(g), ""
		if g.Unpriced > 0 {
			unpriced = fmt.Sprint(g.Unpriced)
		}
		return []any{con.Paint(console.Cyan, usagetext.GroupName(g)), sum.Amount(), g.Attempts, unpriced, sum.Input(), sum.Output(), g.Title}
	}))
	for _, g := range u.Groups {
		grouped += g.Attempts
	}
	if grouped < u.Attempts {
		con.Printf("These are the first %d. The others have %s.\n", len(u.Groups), usagetext.Attempts(u.Attempts-grouped))
	}
}

// printSums prints the totals and the budgets, indented.
func printSums(con *console.Console, u client.Usage) {
	sum := usagetext.Total(u)
	rows := [][]any{{label(con, "Cost"), sum.Cost()}, {label(con, "Attempts"), u.Attempts}}
	if sum.Metered() {
		rows = append(rows, []any{label(con, "Tokens"), cmp.Or(sum.Tokens(), "none reported")})
	}
	for _, b := range u.Budgets {
		rows = append(rows, []any{label(con, usagetext.BudgetName(b)), budgetSpent(con, b)})
	}
	con.Table(nil, rows)
}

func label(con *console.Console, name string) console.Safe {
	return "  " + con.Paint(console.Dim, name)
}

func budgetSpent(con *console.Console, b client.BudgetUse) console.Safe {
	if b.Reached {
		return con.Paint(console.Red, usagetext.BudgetSpent(b)+": reached")
	}
	return console.Line(usagetext.BudgetSpent(b))
}

package view

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/fold"
	"github.com/heddle-run/heddle/internal/clients/dashboard/layout"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// The parts of a folded node. Open, it is one frame around its summary and a grid of its members. Edges meet the
// frame and none runs inside it, so that the grid's columns do not read as stages.
const (
	summaryHeight = 84
	memberHeight  = 42
	memberGap     = 8
	framePadding  = 12
	gridTop       = framePadding + summaryHeight + 18
	countColumns  = 6 // of an id's, for the number of members
)

// box is a node of the graph as it is drawn.
type box struct {
	fold.Node
	layout.Size
	// The rest is for a folded node.
	count   int     // of its members, drawn or not
	shares  []share // its members by state, the most urgent first
	open    bool
	fixed   bool // it cannot be closed
	columns int
}

// memberStates are the states in which a folded node counts its members, the most urgent first.
var memberStates = []status{{failed, "failed"}, {warning, "waiting for a person"}, {running, "running"}, {ready, "ready"}, {idle, "blocked"}, {done, "done"}}

func stateOf(c client.Card) tone {
	if t := cardStatus(c).tone; c.Stage != client.StageFailed && (t == failed || t == warning) {
		return t
	}
	return stageTone(c.Stage)
}

func (g GraphData) boxOf(n fold.Node) box {
	if n.Members == nil {
		return box{Node: n, Size: layout.Size{Width: boxWidth, Height: boxHeight}}
	}
	b := box{Node: n, Size: layout.Size{Width: boxWidth, Height: summaryHeight}}
	counts := map[tone]int{}
	for _, c := range n.Members {
		counts[stateOf(c)]++
	}
	if all := g.Children[n.ID()]; allStages(all) > len(n.Members) {
		counts = map[tone]int{
			failed: max(all.Failed, counts[failed]), warning: counts[warning], running: all.Running, ready: all.Ready, idle: max(all.Blocked-counts[warning], 0), done: all.Done,
		}
	}
	for _, s := range memberStates {
		if counts[s.tone] > 0 {
			b.shares = append(b.shares, share{s.tone, counts[s.tone]})
			b.count += counts[s.tone]
		}
	}

	// Closed, it would hide the bead that was asked for, or be all that there is to see.
	b.fixed = len(g.Folded.Nodes) == 1 || slices.ContainsFunc(n.Members, func(c client.Card) bool { return c.ID == g.Around })
	b.open = b.fixed || slices.ContainsFunc(g.Open, b.holds)
	if b.open {
		// The grid is about half as wide again as it is tall, and in a narrow window it is upright.
		shape := 1.5
		if g.Narrow {
			shape = 0.6
		}
		b.columns = max(2, int(math.Round(math.Sqrt(float64(len(n.Members))*shape*(memberHeight+memberGap)/(boxWidth+memberGap)))))
		b.Width = float64(2*framePadding + b.columns*(boxWidth+memberGap) - memberGap)
		b.Height = b.memberAt(len(n.Members)-1).Y + memberHeight + framePadding
	}
	return b
}

var numeral = lazyregexp.New(`\d+(\.\d+)?`)

// inNumericOrder sorts beads by id, with "batch-8" before "batch-16".
func inNumericOrder(cards []client.Card) []client.Card {
	keys := map[string]string{}
	for _, c := range cards {
		keys[c.ID] = numeral().ReplaceAllStringFunc(c.ID, func(n string) string {
			whole, fraction, _ := strings.Cut(n, ".")
			return fmt.Sprintf("%020s.%s", whole, fraction)
		})
	}
	return slices.SortedStableFunc(slices.Values(cards), func(a, b client.Card) int { return cmp.Compare(keys[a.ID], keys[b.ID]) })
}

func (b box) holds(id string) bool {
	return slices.ContainsFunc(b.Cards(), func(c client.Card) bool { return c.ID == id })
}

// tone is that of the most urgent state in a folded node, so that no failure hides in it.
func (b box) tone() tone {
	t := b.shares[0].tone
	if b.Bead == nil || t == failed {
		return t
	}
	if own := stateOf(*b.Bead); own == failed || own == warning || t == done {
		return own
	}
	return t
}

func (b box) edgeTone() tone {
	if b.Members == nil {
		return stageTone(b.Bead.Stage)
	}
	return b.tone()
}

func (b box) summaryAt() layout.Point {
	if !b.open {
		return layout.Point{}
	}
	return layout.Point{X: framePadding, Y: framePadding}
}

func (b box) parentAt() layout.Point {
	return layout.Point{X: b.Width - framePadding - boxWidth, Y: framePadding}
}

func (b box) memberAt(i int) layout.Point {
	return layout.Point{X: float64(framePadding + i%b.columns*(boxWidth+memberGap)), Y: float64(gridTop + i/b.columns*(memberHeight+memberGap))}
}

// tallyPlaces has where the count of each state begins. Those that do not fit, the least urgent, are left out.
func (b box) tallyPlaces() (places []int) {
	const iconWidth, digitWidth, gap = 15, 7, 7
	x := 10
	for _, s := range b.shares {
		end := x + iconWidth + digitWidth*len(strconv.Itoa(s.count))
		if end > boxWidth-8 {
			break
		}
		places, x = append(places, x), end+gap
	}
	return places
}

// name stands where a bead's id would: the parent's id, or what the members' ids begin with.
func (b box) name() string {
	if b.Bead != nil {
		return b.Bead.ID
	}
	if start := commonStart(b.Members, func(c client.Card) string { return c.ID }, ".-_"); start != "" {
		return start + "*"
	}
	return b.ID() + ", …"
}

func (b box) title() string {
	if b.Bead != nil {
		return b.Bead.Title
	}
	if start := strings.TrimSpace(commonStart(b.Members, func(c client.Card) string { return c.Title }, " ")); start != "" {
		return start + " …"
	}
	return Counted(len(b.Members), "bead") + " side by side"
}

// commonStart is the longest text that ends in one of the separators, and begins the text of every card.
func commonStart(cards []client.Card, text func(client.Card) string, separators string) string {
	start := text(cards[0])
	for _, c := range cards {
		for !strings.HasPrefix(text(c), start) {
			start = start[:len(start)-1]
		}
	}
	return start[:strings.LastIndexAny(start, separators)+1]
}

// memberID and memberTitle leave out what repeats the parent's, so that what tells the members apart has room.
func (b box) memberID(c client.Card) string {
	if b.Bead != nil && strings.HasPrefix(c.ID, b.Bead.ID+".") {
		return c.ID[len(b.Bead.ID):]
	}
	return c.ID
}

func (b box) memberTitle(c client.Card) string {
	if b.Bead == nil {
		return c.Title
	}
	rest, repeats := strings.CutPrefix(c.Title, b.Bead.Title+" (")
	return cmp.Or(when(repeats, strings.TrimSuffix(rest, ")")), c.Title)
}

// description says in words all that a folded node shows.
func (b box) description() string {
	var states []string
	for _, s := range b.shares {
		i := slices.IndexFunc(memberStates, func(state status) bool { return state.tone == s.tone })
		states = append(states, number(s.count)+" "+memberStates[i].text)
	}
	members := Counted(b.count, "bead") + ": " + strings.Join(states, ", ")
	if b.Bead == nil {
		return dotted(b.name(), members)
	}
	return dotted(b.Bead.ID, b.Bead.Title, members, when(b.count > len(b.Members), number(len(b.Members))+" drawn"))
}

// togglePath is this page's address, with the node closed if it is open, and open if it is closed.
func (b box) togglePath(ctx context.Context, open []string) string {
	u := *viewer(ctx).URL
	q := u.Query()
	q["open"] = slices.DeleteFunc(slices.Clone(open), b.holds)
	if !b.open {
		q.Add("open", b.ID())
	}
	u.RawQuery = q.Encode()
	return u.RequestURI()
}

package view

import (
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/landing"
)

// neighbour is a bead at the other end of an edge. Its card has only an id if it is absent, deleted or external.
type neighbour struct {
	client.Card
	edgeType string
}

type relation struct {
	name       string
	neighbours []neighbour
}

// relations sorts a bead's edges by what they mean to it.
func (b BeadData) relations() []relation {
	cards := map[string]client.Card{}
	for _, c := range b.Near.Cards {
		cards[c.ID] = c
	}
	parents, needs, holds, children, others := relation{name: "Part of"}, relation{name: "Waits for"}, relation{name: "Holds up"}, relation{name: "Children"}, relation{name: "Related"}
	add := func(id, edgeType string, family, waiting *relation) {
		r := &others
		switch {
		case edgeType == ParentChild:
			r = family
		case bead.EdgeType(edgeType).Waits():
			r = waiting
		}
		c := cards[id]
		c.ID = id
		r.neighbours = append(r.neighbours, neighbour{c, when(edgeType != ParentChild && edgeType != string(bead.Blocks), edgeType)})
	}
	for _, d := range b.Dependencies {
		if _, shown := cards[d.ID]; shown || !b.Near.Truncated {
			add(d.ID, d.Type, &parents, &needs)
		}
	}
	for _, e := range b.Near.Edges {
		if e.Target == b.ID {
			add(e.ID, e.Type, &children, &holds)
		}
	}
	return slices.DeleteFunc([]relation{parents, needs, holds, children, others}, func(r relation) bool { return r.neighbours == nil })
}

// card returns the bead's own card, which has its stage.
func (b BeadData) card() client.Card {
	for _, c := range b.Near.Cards {
		if c.ID == b.ID {
			return c
		}
	}
	return client.Card{}
}

func (b BeadData) status() status {
	if b.Epic != nil {
		return epicStatus(*b.Epic)
	}
	return cardStatus(b.card())
}

// graphPath leads to an epic's family, or any other bead's neighbourhood.
func (b BeadData) graphPath() string {
	if b.Epic != nil {
		return GraphPath(b.Project, "family", b.ID)
	}
	return GraphPath(b.Project, "around", b.ID)
}

// hasSavedWork reports whether the next attempt would start from an earlier one's work. A running worker is canceled first.
func (b BeadData) hasSavedWork() bool {
	return len(b.Changes) > 0 && landing.State(b.Changes[0].State) != landing.Landed && (b.PeerID == "" || b.ChangeID != "")
}

func (b BeadData) live() bool { return bead.Status(b.Status).Live() }

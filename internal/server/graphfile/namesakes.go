package graphfile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/rules/merge"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file gives new ids to the beads of an import that have the id of an older one.

// Renaming is a bead that got a new id.
type Renaming struct{ From, To, Title string }

// namesakes holds what an import has found about different beads that share an id.
type namesakes struct {
	byID   map[string][]merge.Namesake // by the id that they share
	newIDs map[int]string              // by line
	known  map[string]bool             // the final ids of those that were already stored
}

// idOf returns the final id of a line's bead.
func (n *namesakes) idOf(id string, line int) string {
	if renamed, found := n.newIDs[line]; found {
		return renamed
	}
	return id
}

// separateNamesakes decides which bead each line is for, and renames the stored beads that lose their ids.
func (im *importer) separateNamesakes(ctx context.Context) error {
	im.namesakes = namesakes{byID: map[string][]merge.Namesake{}, newIDs: map[int]string{}, known: map[string]bool{}}
	suspects, err := im.createdTwice(ctx)
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(suspects)), chunkSize) {
		inChunk, entries := lists.Set(ids), map[string][]*beadsfile.Entry{}
		for entry := range im.file.Entries(slices.DeleteFunc(slices.Clone(im.file.Beads), func(l beadsfile.Line) bool { return !inChunk[l.ID] })) {
			entries[entry.ID] = append(entries[entry.ID], entry)
		}
		stored, err := storedByID(ctx, im.edit.View, ids)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if err := im.separate(ctx, stored[id], entries[id]); err != nil {
				return err
			}
		}
	}
	return nil
}

// createdTwice finds the ids whose lines disagree, with each other or with the stored bead, about when or by whom it
// was created.
func (im *importer) createdTwice(ctx context.Context) (map[string]bool, error) {
	suspects, first := map[string]bool{}, make(map[string]*beadsfile.Line, len(im.file.Beads))
	compare := func(a, b beadsfile.Line) {
		if !merge.SameCreation(a, b) {
			suspects[a.ID] = true
		}
	}
	for i, l := range im.file.Beads {
		if earlier := first[l.ID]; earlier != nil {
			compare(l, *earlier)
		} else {
			first[l.ID] = &im.file.Beads[i]
		}
	}
	if im.wasEmpty {
		return suspects, nil
	}
	for ids := range slices.Chunk(slices.Collect(maps.Keys(first)), chunkSize) {
		rows, err := im.edit.Tx.BeadGetCreations(ctx, im.edit.Project.ID, ids)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			compare(*first[row.ID], beadsfile.Line{CreatedAt: time.UnixMicro(row.CreatedUs), CreatedBy: row.CreatedBy})
		}
	}
	return suspects, nil
}

func (im *importer) separate(ctx context.Context, stored *merge.Stored, entries []*beadsfile.Entry) error {
	id, lines := entries[0].ID, map[*merge.Version]int{}
	var versions []*merge.Version
	if stored != nil {
		versions = append(versions, &stored.Version)
	}
	for _, entry := range entries {
		versions = append(versions, &entry.Version)
		lines[&entry.Version] = entry.Line
	}
	beads := merge.Separate(versions)
	if len(beads) == 1 {
		return nil
	}
	im.namesakes.byID[id] = beads
	statuses, err := im.edit.Statuses(ctx, lists.Map(beads, func(n merge.Namesake) string { return n.ID }))
	if err != nil {
		return err
	}
	for _, n := range beads {
		isStored := stored != nil && slices.Contains(n.Versions, &stored.Version)
		im.namesakes.known[n.ID] = isStored || n.ID != id && statuses[n.ID] != ""
		if n.ID == id {
			continue
		}
		for _, v := range n.Versions {
			im.namesakes.newIDs[lines[v]] = n.ID
		}
		if isStored {
			if err := im.renameStored(ctx, id, n.ID, entries[0].Line); err != nil {
				return err
			}
		}
		if statuses[n.ID] == "" {
			im.report.Renamed = append(im.report.Renamed, Renaming{From: id, To: n.ID, Title: n.Versions[0].Title})
			im.edit.Project.Log.Add(events.Event{Kind: "bead.renamed", Actor: im.edit.Actor(), BeadID: n.ID, Detail: "it had the id " + id + ", which an older bead has too"})
		}
	}
	return nil
}

// renameStored gives a stored bead a new id, keeping its history, and repoints the edges that lead to it.
func (im *importer) renameStored(ctx context.Context, from, to string, line int) error {
	holders, err := im.edit.Tx.BeadListKnowingEdge(ctx, im.edit.Project.ID, from, bead.EdgeField+from)
	if err != nil {
		return err
	}
	stored, err := storedByID(ctx, im.edit.View, append(holders, from, to))
	if err != nil {
		return err
	}
	if busy, err := im.edit.Tx.PeerAnyHoldingOfBead(ctx, im.edit.Project.ID, from); err != nil {
		return err
	} else if busy || stored[from].Busy() {
		return problem.New(problem.Conflict, "namesake_running",
			"line %d: %s is the id of two beads. The one stored here must be renamed, and a peer is working on it: sync again when that has ended", line, from)
	}
	var writes []replacement
	for _, id := range slices.Sorted(maps.Keys(stored)) {
		if id == to {
			continue
		}
		w, err := renamed(stored[id], stored[to], from, to)
		if err != nil {
			return fmt.Errorf("renaming %s: %w", from, err)
		}
		w.line = line
		writes = append(writes, w)
	}
	if err := im.edit.Tx.ChangeRenameBead(ctx, to, from, im.edit.Project.ID); err != nil {
		return err
	}
	if stored[to] == nil {
		if err := im.edit.Tx.BeadRenameReferences(ctx, db.BeadRenameReferencesParams{ProjectID: im.edit.Project.ID, Project: im.edit.Project.Name, OldID: from, NewID: to}); err != nil {
			return err
		}
	}
	if err := im.edit.Tx.BeadDelete(ctx, im.edit.Project.ID, []string{from}); err != nil {
		return err
	}
	return im.write(ctx, writes)
}

// renamed returns what a stored bead becomes when the bead with the id from gets the id to. twin, if not nil, is a copy
// of the renamed bead that is already stored under the new id.
func renamed(stored, twin *merge.Stored, from, to string) (w replacement, err error) {
	v, id := stored.Version, stored.ID
	if err := v.CompleteStamps(); err != nil {
		return w, err
	}
	v.Source = stored.Line
	if id == from {
		id = to
	}
	if err := merge.Rename(&v, id, map[string][]string{from: {to}}); err != nil || id != to || twin == nil {
		return replacement{before: &stored.Tracked, after: &v}, err
	}
	result, err := merge.Merge(twin, []merge.Version{v})
	return replacement{before: &twin.Tracked, after: &result.Version}, err
}

// followRenamings gives the lines their beads' new ids, and repoints their edges at the beads that they refer to.
func (im *importer) followRenamings(ctx context.Context, groups []*group) error {
	var candidates []string
	for _, g := range groups {
		for _, entry := range g.entries {
			for target, mark := range entry.Targets {
				candidates = append(candidates, merge.NewID(target, mark))
			}
		}
	}
	if im.wasEmpty {
		candidates = nil
	}
	stored, err := im.edit.Statuses(ctx, candidates)
	if err != nil {
		return err
	}
	for _, g := range groups {
		for _, entry := range g.entries {
			targets := im.unmarkedTargets(entry, g.stored)
			for target, mark := range entry.Targets {
				if id := merge.NewID(target, mark); im.inFile[id] != "" || stored[id] != "" {
					targets[target] = []string{id}
				}
			}
			if len(targets) > 0 || entry.ID != g.id {
				if err := merge.Rename(&entry.Version, g.id, targets); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// unmarkedTargets returns the beads that a line's edges refer to, for the edges whose target id is shared and has no
// mark in the line.
func (im *importer) unmarkedTargets(entry *beadsfile.Entry, stored *merge.Stored) map[string][]string {
	targets := map[string][]string{}
	for _, edge := range entry.Edges {
		beads := im.namesakes.byID[edge.Target]
		if beads == nil || entry.Targets[edge.Target] != "" {
			continue
		}
		var storedEdges []bead.Edge
		if stored != nil {
			storedEdges = stored.Edges
		}
		targets[edge.Target] = merge.ResolveEdgeTarget(edge, beads, storedEdges, im.namesakes.known)
	}
	return targets
}

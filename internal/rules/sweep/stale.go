// Package sweep owns what becomes of results once they are there: when one is stale, what a rerun reopens,
// and the table that sets them beside their parameters. It knows no SQL, HTTP or clock.
package sweep

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

// MaxNamed bounds the beads that a report names.
const MaxNamed = 1000

// Ran says with which worker the attempt that closed a bead was started.
type Ran struct {
	WorkerName string
	Worker     *peer.Worker
}

// History has what is needed to judge some closed beads.
type History struct {
	Settings *dispatch.Settings
	// Beads has, by id, those beads and all that they come from. Those that have a result have their edges.
	Beads map[string]*bead.Tracked
	// Results has those of the beads' present and recorded inputs.
	Results Results
	// Ran lacks a bead that no attempt on this controller closed, and one whose attempt made a change to the repository.
	Ran map[string]Ran
	// Unplanned has the beads that have left their plan.
	Unplanned map[string]bool

	// Thousands of beads may share a worker or an input, so each is looked at once.
	workers map[workerPair][]string
	sources map[string][]source
}

type workerPair struct {
	ran  *peer.Worker
	name string
}

// Changes says what has changed since the bead ran or, failing that, in what it comes from. It is empty unless the bead is stale.
func (h *History) Changes(id string) []string {
	t := h.Beads[id]
	if !h.canBeStale(t) {
		return nil
	}
	if h.workers == nil {
		h.workers, h.sources = map[workerPair][]string{}, map[string][]source{}
	}
	changes := h.ownChanges(t)
	if len(changes) == 0 {
		for _, s := range h.sourcesOf(t) {
			changes = append(changes, s.String())
		}
	}
	return changes
}

func (h *History) canBeStale(t *bead.Tracked) bool {
	rerunnable := h.Ran[t.ID].Worker != nil || t.ClosedBy == 0 && !t.Record.Ran.Landed
	return t.HasResult() && rerunnable && !t.IsMatrix && !retired(t, h.Unplanned)
}

func (h *History) ownChanges(t *bead.Tracked) []string {
	if !h.canBeStale(t) {
		return nil
	}
	var worker []string
	if ran := h.Ran[t.ID]; ran.Worker != nil { // A line does not say which worker ran its bead on another controller.
		worker = h.workerChanges(t, ran)
	}
	return slices.Concat(worker, paramChanges(t.ResultParams(), t.Params), h.Results.inputChanges(t))
}

// retired reports whether the bead has left its plan or its matrix, so that nobody wants it run again.
func retired(t *bead.Tracked, unplanned map[string]bool) bool {
	return unplanned[t.ID] || t.LeftMatrix()
}

func (h *History) workerChanges(t *bead.Tracked, ran Ran) []string {
	name := t.Worker()
	if retry := h.Settings.Workers[name].RetryWorker; retry != "" && retry == ran.WorkerName {
		name = retry
	}
	pair := workerPair{ran.Worker, name}
	if _, known := h.workers[pair]; !known {
		h.workers[pair] = nil
		if current, defined := h.Settings.Workers[name]; defined {
			h.workers[pair] = describeWorker(name, ChangedFields(ran.Worker, &current))
		}
	}
	return h.workers[pair]
}

func describeWorker(name string, fields []string) (changes []string) {
	const upload = "uploadId"
	if slices.Contains(fields, upload) {
		changes = append(changes, "the files that worker "+name+" uploads have changed")
	}
	if others := slices.DeleteFunc(fields, func(field string) bool { return field == upload }); len(others) > 0 {
		changes = append(changes, "worker "+name+" has changed: "+strings.Join(others, ", "))
	}
	return changes
}

// neutralFields say where, when and within what limits a worker runs. They can make an attempt fail, but cannot alter what a
// successful one gives. Any other field counts, so that one which is added later is not overlooked. uploadId stands for upload.
var neutralFields = []string{
	"timeout", "startTimeout", "idleTimeout", "stopGrace", "retryWorker", "healthCheck",
	"placement", "agentId", "agentLabels", "cpus", "memory", "shmSize", "upload",
}

// ChangedFields names the fields in which two workers differ, and that could affect a result. It gives no value, since some are confidential.
func ChangedFields(was, is *peer.Worker) []string {
	before, after := fieldsOf(was), fieldsOf(is)
	return slices.DeleteFunc(keysOfBoth(before, after), func(name string) bool {
		return bytes.Equal(before[name], after[name]) || slices.Contains(neutralFields, name)
	})
}

func fieldsOf(w *peer.Worker) (fields map[string]json.RawMessage) {
	_ = json.Unmarshal(w.Spec().JSON, &fields) // A worker is always an object.
	return fields
}

func keysOfBoth[V any](a, b map[string]V) []string {
	return sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))
}

func paramChanges(was, is param.Set) (changes []string) {
	if was == is {
		return nil
	}
	before, after := was.Values(), is.Values()
	for _, name := range keysOfBoth(before, after) {
		switch old, current := before[name], after[name]; {
		case old == current:
		case old == "":
			changes = append(changes, "its parameter "+name+" is new")
		case current == "":
			changes = append(changes, "its parameter "+name+" was removed")
		default:
			changes = append(changes, "its parameter "+name+" was "+old.Brief()+", and is "+current.Brief())
		}
	}
	return changes
}

// Report lists stale beads.
type Report struct {
	Count int             `json:"count"`
	Beads []dispatch.Note `json:"beads"`
	// Rerun names the beads whose own changes make them all stale, as briefly as can be. Those may be out of the report's scope.
	Rerun []string `json:"rerun"`
}

// Report judges the beads, and keeps their order. It leaves the titles empty.
func (h *History) Report(ids []string) Report {
	r := Report{Beads: []dispatch.Note{}, Rerun: []string{}}
	var stale []string
	for _, id := range ids {
		changes := h.Changes(id)
		if len(changes) == 0 {
			continue
		}
		stale = append(stale, id)
		if len(r.Beads) < MaxNamed {
			r.Beads = append(r.Beads, dispatch.Note{ID: id, Reason: strings.Join(changes, "; ")})
		}
	}
	r.Count = len(stale)
	roots, named := h.roots(stale), map[string]bool{}
	changedChildren := map[string]int{} // by parent
	for _, id := range roots {
		changedChildren[h.Beads[id].Parent()]++
	}
	for _, id := range roots {
		if parent := h.Beads[id].Parent(); changedChildren[parent] == len(h.Results.Children(parent)) {
			id = parent
		}
		if !named[id] {
			r.Rerun, named[id] = append(r.Rerun, id), true
		}
	}
	return r
}

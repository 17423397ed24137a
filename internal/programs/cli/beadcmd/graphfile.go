package beadcmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/yamldoc"
)

// graphFile is what `create --graph` reads.
type graphFile struct {
	Nodes []graphNode `json:"nodes"`
	Edges []graphEdge `json:"edges"`
	// CommitMessage is for Dolt, and is ignored.
	CommitMessage string `json:"commit_message"`
}

type graphNode struct {
	Key                string             `json:"key"`
	Title              string             `json:"title"`
	Type               string             `json:"type"`
	Priority           beadsfile.Priority `json:"priority"`
	Description        string             `json:"description"`
	Design             string             `json:"design"`
	AcceptanceCriteria string             `json:"acceptance_criteria"`
	Notes              string             `json:"notes"`
	Assignee           string             `json:"assignee"`
	Labels             []string           `json:"labels"`
	ParentKey          string             `json:"parent_key"`
	ParentID           string             `json:"parent_id"`
	Metadata           metadata           `json:"metadata"`
	// MetadataRefs are keys of the metadata, each set to the id of the node that it names.
	MetadataRefs map[string]string `json:"metadata_refs"`
	// AssignAfterCreate makes no difference, since nobody sees a batch before it is whole.
	AssignAfterCreate bool `json:"assign_after_create"`
}

type graphEdge struct {
	FromKey string `json:"from_key"`
	FromID  string `json:"from_id"`
	ToKey   string `json:"to_key"`
	ToID    string `json:"to_id"`
	Type    string `json:"type"`
}

func readGraphFile(name, text string) (doc *yamldoc.Doc, file graphFile, err error) {
	doc, err = yamldoc.Parse(name, []byte(text))
	if err == nil {
		err = doc.Decode(&file)
	}
	return doc, file, err
}

// createFromGraph is `create --graph`.
func (s *session) createFromGraph(name, text string, o createOptions) error {
	doc, file, err := readGraphFile(name, text)
	if err != nil {
		return err
	}
	builder := graphBuilder{session: s, batch: &batch{name: name}, indexByKey: map[string]int{}}
	if err := builder.build(doc, file); err != nil {
		return err
	}
	created, err := s.createBatch(builder.batch, o.dryRun)
	if err != nil {
		return err
	}
	if o.dryRun {
		return s.previewGraph(file, created)
	}
	ids := map[string]string{}
	for i, node := range file.Nodes {
		ids[node.Key] = created[i].ID
	}
	failure := s.storeMetadataRefs(file.Nodes, ids)
	return errors.Join(failure, s.Result(map[string]any{"ids": ids}, func() {
		if o.silent || s.Quiet {
			s.printCreated(created, o)
			return
		}
		s.Confirmf("Created %s", console.Count(len(ids), "issue"))
		for _, node := range file.Nodes {
			s.Printf("  %s -> %s\n", node.Key, s.Paint(console.Cyan, ids[node.Key]))
		}
	}))
}

// graphBuilder turns a graphFile into a batch.
type graphBuilder struct {
	session    *session
	batch      *batch
	indexByKey map[string]int // It gives each key's place in the batch.
}

func (g graphBuilder) build(doc *yamldoc.Doc, file graphFile) error {
	if len(file.Nodes) == 0 {
		return fmt.Errorf("%s has no nodes", g.batch.name)
	}
	lineOf := func(list string, i int) int { return doc.Line(problem.Path{list, strconv.Itoa(i)}) }
	for i, node := range file.Nodes {
		if _, taken := g.indexByKey[node.Key]; taken || node.Key == "" {
			return g.batch.at(lineOf("nodes", i), fmt.Errorf("each node needs a key of its own, and this one has %q", node.Key))
		}
		g.indexByKey[node.Key] = i
	}
	for i, node := range file.Nodes {
		b, err := g.newBead(node)
		if err != nil {
			return g.batch.at(lineOf("nodes", i), err)
		}
		g.batch.add(lineOf("nodes", i), node.Key, b)
	}
	for i, edge := range file.Edges {
		if err := g.addEdge(edge); err != nil {
			return g.batch.at(lineOf("edges", i), err)
		}
	}
	return nil
}

func (g graphBuilder) newBead(n graphNode) (b client.NewBead, err error) {
	b = client.NewBead{
		Title: n.Title, Type: typeName(n.Type), Priority: n.Priority.Level, Assignee: n.Assignee, Labels: n.Labels, InheritLabels: new(false),
		Description: n.Description, Design: n.Design, AcceptanceCriteria: n.AcceptanceCriteria, Notes: n.Notes, Metadata: n.Metadata.object(),
	}
	for _, key := range n.MetadataRefs {
		if _, known := g.indexByKey[key]; !known {
			return b, fmt.Errorf("metadata_refs: no node has the key %q", key)
		}
	}
	if n.ParentKey != "" || n.ParentID != "" {
		b.Parent, err = g.reference("parent", n.ParentKey, n.ParentID)
	}
	return b, err
}

// reference checks the pair of fields FIELD_key and FIELD_id, and returns what the batch calls that bead.
func (g graphBuilder) reference(field, key, id string) (string, error) {
	if (key == "") == (id == "") {
		return "", fmt.Errorf("give either %s_key or %[1]s_id", field)
	}
	if key != "" {
		if _, known := g.indexByKey[key]; !known {
			return "", fmt.Errorf("%s_key: no node has the key %q", field, key)
		}
		return key, nil
	}
	if err := g.session.resolve(&id); err != nil {
		return "", fmt.Errorf("%s_id: %w", field, err)
	}
	if _, isKey := g.indexByKey[id]; isKey {
		return "", fmt.Errorf("%s_id: %s is also a node's key; give that node another", field, id)
	}
	return id, nil
}

func (g graphBuilder) addEdge(e graphEdge) error {
	from, err := g.reference("from", e.FromKey, e.FromID)
	if err != nil {
		return err
	}
	to, err := g.reference("to", e.ToKey, e.ToID)
	if err != nil {
		return err
	}
	kind := cmp.Or(parseEdgeType(e.Type), string(bead.Blocks))
	if e.FromKey == "" {
		if e.ToKey == "" || bead.ParseEdgeType(kind) != bead.Blocks {
			return fmt.Errorf("a bead that exists can only be made to wait on a node; add this edge afterwards, with `dep add %s ID --type %s`", from, kind)
		}
		b := &g.batch.beads[g.indexByKey[to]].Bead
		b.Blocks = append(b.Blocks, from)
		return nil
	}
	b, dependency := &g.batch.beads[g.indexByKey[from]].Bead, client.NewDependency{ID: to, Type: kind}
	switch isParent := bead.ParseEdgeType(kind) == bead.ParentChild; {
	case isParent && (b.Parent == "" || b.Parent == to):
		b.Parent = to
	case !slices.Contains(b.Dependencies, dependency):
		b.Dependencies = append(b.Dependencies, dependency)
	}
	return nil
}

// storeMetadataRefs comes after the batch, since only then are the ids known.
func (s *session) storeMetadataRefs(nodes []graphNode, ids map[string]string) error {
	for _, node := range nodes {
		if len(node.MetadataRefs) == 0 {
			continue
		}
		refs := metadata{}
		for name, key := range node.MetadataRefs {
			refs[name] = jsonString(ids[key])
		}
		if _, err := s.api.UpdateBeadWithResponse(s.ctx, s.project, ids[node.Key], nil, client.BeadPatch{SetMetadata: refs.object()}); err != nil {
			return fmt.Errorf("the beads are created, but the metadata_refs of %s and later nodes are not stored: %w", ids[node.Key], err)
		}
	}
	return nil
}

func (s *session) previewGraph(file graphFile, checked []beadview.Issue) error {
	type row struct {
		Key       string `json:"key"`
		Title     string `json:"title"`
		Type      string `json:"type"`
		Priority  int    `json:"priority"`
		ParentKey string `json:"parent_key,omitempty"`
		ParentID  string `json:"parent_id,omitempty"`
	}
	var rows []row
	children := 0
	for i, node := range file.Nodes {
		rows = append(rows, row{node.Key, checked[i].Title, checked[i].Type, checked[i].Priority, node.ParentKey, node.ParentID})
		if node.ParentKey != "" || node.ParentID != "" {
			children++
		}
	}
	preview := map[string]any{"dry_run": true, "node_count": len(rows), "edge_count": len(file.Edges), "parent_deps": children, "nodes": rows}
	return s.Result(preview, func() {
		s.Printf("Would create %s and %s.\n", console.Count(len(rows), "bead"), console.Count(len(file.Edges), "edge"))
		s.Table([]string{"KEY", "PRI", "TYPE", "PARENT", "TITLE"}, lists.Map(rows, func(r row) []any {
			return []any{r.Key, fmt.Sprintf("P%d", r.Priority), r.Type, cmp.Or(r.ParentKey, r.ParentID), r.Title}
		}))
	})
}

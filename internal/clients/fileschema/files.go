// Package fileschema owns the description of the two files that people write, heddle.yaml and a scenario: their keys,
// and the JSON Schemas with which editors complete and check them. It takes the keys from openapi.yaml, and adds what
// the files' readers accept or refuse beyond that.
//
// It reads nothing until it is asked. Its only input is compiled in, so it panics if that is malformed.
package fileschema

import (
	"slices"
	"strings"
	"sync"

	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/gpu"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/scenario"
)

// File is a published schema.
type File struct {
	Name string
	// JSON returns the schema's text, which the caller must not change.
	JSON func() []byte
}

// ProjectFile returns the schema of heddle.yaml.
func ProjectFile() File { return newFile("heddle.schema.json", "heddle.yaml", Project) }

// ScenarioFile returns the schema of a scenario.
func ScenarioFile() File { return newFile("scenario.schema.json", "Heddle scenario", Scenario) }

// Files returns both schemas.
func Files() []File { return []File{ProjectFile(), ScenarioFile()} }

func newFile(name, title string, root func() *Key) File {
	return File{Name: name, JSON: sync.OnceValue(func() []byte { return encode(title, root()) })}
}

// Project returns the top of heddle.yaml: the API's settings, with a name and a plan's beads.
func Project() *Key {
	spec := loadSpec()
	name := &Key{Name: "name", Type: Text, isName: true, Description: "The project's name.", Default: "the folder's name"}
	beads := &Key{Name: "beads", Type: List, Item: plannedBead(spec), Description: "A plan: beads that `heddle apply` and `heddle run` create, and keep in step with this file."}
	root := spec.key("Settings")
	root.Description = "A Heddle project: its workers, its settings and the beads that it plans."
	root.Keys = slices.Concat([]*Key{name}, root.Keys, []*Key{beads})
	root.Child("prefix").isName = true
	root.Child("dispatch").Child("mode").anyCase = true
	root.Child("prices").Item.require("input", "output")

	repository := root.Child("repository")
	repository.require("url", "gate")
	repository.Child("url").Description = "Whatever git takes, with no password or token. A relative path starts from the project's folder, and works only on hosts that have it."
	land := repository.Child("land")
	land.Choices, land.anyCase = []string{string(landing.Auto), string(landing.Approve)}, true

	workers := root.Child("workers")
	workers.isName = true
	worker := workers.Item
	adaptWorker(worker)
	for _, name := range coder.Names() {
		worker.Child("coder").Choices = append(worker.Child("coder").Choices, string(name))
	}
	strategy := worker.Child("placement")
	strategy.Choices = slices.DeleteFunc(strategy.Choices, func(choice string) bool { return choice == string(placement.SingleAgent) })
	strategy.Description = "How an agent is chosen. `balanced` takes the least full, and `random` any with room."
	return root
}

func plannedBead(spec spec) *Key {
	bead := spec.key("NewBead")
	bead.remove("blocks")
	id := bead.Child("id")
	id.Description, id.Default = "The bead's id. An entry without one is known by its title, so a new title makes a new bead.", "made from the title"
	inherit := bead.Child("inheritLabels")
	inherit.Description, inherit.Default = "Has no effect here: a plan's beads never take their parent's labels.", ""
	priority := bead.Child("priority")
	priority.Type, priority.Description = Priority, "From 0, the most urgent, to 4. `P0` to `P4` mean the same."
	bead.Child("params").Item = &Key{Type: Text}
	bead.Child("matrix").Item = &Key{Type: List, Item: &Key{Type: Text}, bounds: bounds{MinItems: new(1)}}
	return bead
}

// adaptWorker describes a worker as it is written in a file, whose paths the CLI completes.
func adaptWorker(worker *Key) {
	worker.Child("gpus").Maximum = new(float64(gpu.MaxPerPeer))
	worker.Child("env").Item.mayBeEmpty, worker.Child("files").Item.mayBeEmpty = true, true
	worker.Child("upload").Description = "Files and folders, from this file's folder, to copy to where it starts on any host."
	workdir := worker.Child("workdir")
	workdir.Description += " For any other host process, a relative path starts from this file's folder."
	workdir.Default = "its checkout or upload; else the image's, or an empty folder"
	worker.Child("mounts").Item.Child("source").Description = "A path on the host. A relative one starts from this file's folder."
}

// Scenario returns the top of a scenario.
func Scenario() *Key {
	root := loadSpec().key("Scenario")
	root.Description = "A list of phases that start and stop groups of peers."
	phase := root.Child("phases").Item
	root.Child("name").MaxLength, phase.Child("name").MaxLength = new(scenario.MaxNameLength), new(scenario.MaxNameLength)
	phase.Child("group").isName, phase.Child("job").isName = true, true
	for _, name := range []string{"count", "repeat", "parallelism"} {
		phase.Child(name).Maximum = new(float64(scenario.MaxPeers))
	}
	phase.Child("ratio").bounds = bounds{ExclusiveMinimum: new(0.0), Maximum: new(1.0)}
	for _, action := range phase.Child("action").Choices {
		phase.Variants = append(phase.Variants, scenario.Action(action).Variant())
	}

	peer := phase.Child("peer")
	adaptWorker(peer)
	peer.remove("coder", "unconfined", "retryWorker")

	for _, key := range phase.Keys {
		if key.Type != Span {
			continue
		}
		distribution := key.Item
		distribution.Child("shape").bounds = bounds{Minimum: new(scenario.MinShape), Maximum: new(scenario.MaxShape)}
		for _, name := range distribution.Child("distribution").Choices {
			distribution.Variants = append(distribution.Variants, scenario.DistributionVariant(name))
		}
	}
	return root
}

// require marks keys that the API calls required only in their descriptions.
func (k *Key) require(names ...string) {
	for _, name := range names {
		child := k.Child(name)
		child.Required, child.Description = true, strings.TrimPrefix(child.Description, "Required. ")
	}
}

// remove drops keys that the API has elsewhere, and refuses in this place.
func (k *Key) remove(names ...string) {
	k.Keys = slices.DeleteFunc(k.Keys, func(child *Key) bool { return slices.Contains(names, child.Name) })
}

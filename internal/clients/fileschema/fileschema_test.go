package fileschema_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/fileschema"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const repository = "../../.."

var projectSchema, scenarioSchema = resolve(fileschema.ProjectFile()), resolve(fileschema.ScenarioFile())

func resolve(file fileschema.File) *jsonschema.Resolved {
	var schema jsonschema.Schema
	if err := json.Unmarshal(file.JSON(), &schema); err != nil {
		panic(err)
	}
	return testkit.Must(schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true}))
}

// asAnEditorReads gives a document's value by YAML 1.2, in which dates and 1_000 are strings.
func asAnEditorReads(text string) (value any, err error) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil || doc.IsZero() {
		return nil, err
	}
	var retag func(*yaml.Node)
	retag = func(n *yaml.Node) {
		if n.Tag == "!!timestamp" || n.Kind == yaml.ScalarNode && strings.Contains(n.Value, "_") {
			n.Tag = "!!str"
		}
		for _, child := range n.Content {
			retag(child)
		}
	}
	retag(&doc)
	err = doc.Decode(&value)
	return value, err
}

func validate(schema *jsonschema.Resolved, text string) error {
	return schema.Validate(testkit.Must(asAnEditorReads(text)))
}

func loadProject(t *testing.T, text string) (*projectfile.Project, error) {
	t.Helper()
	return projectfile.Load(controllertest.Files{projectfile.Name: text}.Write(t))
}

func readProject(t *testing.T, text string) error {
	t.Helper()
	_, err := loadProject(t, text)
	return err
}

// readScenario completes a peer's paths and its upload, as the CLI does.
func readScenario(_ *testing.T, text string) error {
	_, err := scenario.ParseWith("", []byte(text), func(w *peer.Worker) error {
		if len(w.Upload) > 0 {
			w.UploadID = strings.Repeat("0", 64)
		}
		for i, mount := range w.Mounts {
			w.Mounts[i].Source = filepath.Join("/", mount.Source)
		}
		return nil
	})
	return err
}

func TestTheExamplesAndTheManualsSamplesPassTheSchemasAndTheReaders(t *testing.T) {
	t.Parallel()
	samples := map[string]string{}
	fenced := regexp.MustCompile("(?ms)^```yaml\n(.*?)^```")
	for _, top := range []string{"README.md", "docs", "examples"} {
		if err := fs.WalkDir(os.DirFS(repository), top, func(path string, _ fs.DirEntry, err error) error {
			switch filepath.Ext(path) {
			case ".yaml":
				samples[path] = string(testkit.Must(os.ReadFile(filepath.Join(repository, path))))
			case ".md":
				for i, match := range fenced.FindAllSubmatch(testkit.Must(os.ReadFile(filepath.Join(repository, path))), -1) {
					samples[fmt.Sprintf("%s, sample %d", path, i+1)] = string(match[1])
				}
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	checked := map[*jsonschema.Resolved]int{}
	for name, text := range samples {
		value, err := asAnEditorReads(text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
		top, _ := value.(map[string]any)
		schema, read := projectSchema, readProject
		if _, isScenario := top["phases"]; isScenario {
			schema, read = scenarioSchema, readScenario
		} else if !slices.ContainsFunc(slices.Collect(maps.Keys(top)), func(key string) bool { return key != "name" && schema.Schema().Properties[key] != nil }) {
			continue // It is a fragment, or another program's file.
		}
		checked[schema]++
		if bySchema, byReader := validate(schema, text), read(t, text); bySchema != nil || byReader != nil {
			t.Errorf("%s:\nthe schema says: %v\nthe reader says: %v", name, bySchema, byReader)
		}
	}
	if checked[projectSchema] < 5 || checked[scenarioSchema] < 2 {
		t.Errorf("found only %d projects and %d scenarios", checked[projectSchema], checked[scenarioSchema])
	}
}

func agree(t *testing.T, schema *jsonschema.Resolved, read func(*testing.T, string) error, valid bool, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if bySchema, byHeddle := validate(schema, text), read(t, text); (bySchema == nil) != valid || (byHeddle == nil) != valid {
			t.Errorf("%s\nshould be valid: %t\nthe schema says: %v\nHeddle says: %v", text, valid, bySchema, byHeddle)
		}
	}
}

func TestTheSchemaOfAProjectAgreesWithTheCLIAndTheController(t *testing.T) {
	t.Parallel()
	cluster := controllertest.Start(t, controllertest.Options{})
	api := testkit.Must(client.New(client.Config{URL: cluster.URL(), Token: controllertest.AdminToken}))
	apply := func(t *testing.T, text string) error {
		t.Helper()
		p, err := loadProject(t, text)
		if err == nil {
			_, err = p.Apply(t.Context(), api, client.Plan{Settings: &p.Settings, Beads: p.Beads, DryRun: true})
		}
		return err
	}
	worker := func(keys string) string { return "workers: {default: {image: i, " + keys + "}}" }
	bead := func(keys string) string { return "beads: [{title: A, " + keys + "}]" }
	agree(t, projectSchema, apply, true,
		"", "# only a comment", "name: 12", "workers:\ndispatch:\n  mode:\n  onLost:\nbeads:",
		"dispatch: {enabled: yes, serialWithoutFootprint: Off, mode: Wave, width: 1_000, maxAttempts: 0x10, retryDelay: 0}",
		"repository: {url: ., gate: none, land: Approve}", "budget: {total: 1_000.5, perDay: 1e2, perBead: .5}", "prices: {m: {input: 0, output: 1.5}}",
		"workers: {a: &a {command: [sleep, 1]}, b: {<<: *a, timeout: 1h 30m}}",
		worker("env: {A: 1.10, B: true, C: , D: 2026-01-01}, user: 1000, memory: 10000000, cpus: 0.5, stopGrace: 0s, idleTimeout: 1.5h"),
		worker("coder: codex, capabilities: [cap_net_admin], mounts: [{source: ., target: /src, readOnly: on}], files: {/a: }"),
		bead("priority: P1"), bead("priority: p0"), bead("priority: 4"), bead(`priority: "3"`), "beads: [{id: 1, title: 2026}]",
		bead("deferUntil: 2026-03-01, dueAt: 2026/3/1 09:30"), bead("dueAt: 2026-03-01T09:30:00+01:00"),
		bead("params: {a: 1, b: x, c: true}, matrix: {d: [0.1, y]}, metadata: {any: [{thing: }]}"),
	)
	agree(t, projectSchema, apply, false,
		"worker: {}", "name: a b", "prefix: -a", "- title: A", "workers: [a]", "workers: {a b: {image: i}}", "workers: {a: }",
		"dispatch: {max_attempts: 3}", "dispatch: {width: 0}", `dispatch: {width: "3"}`, "dispatch: {width: 1.5}", "dispatch: {enabled: maybe}",
		"dispatch: {mode: batch}", "dispatch: {onLost: never}", "dispatch: {followUps: {deep: 1}}", "dispatch: {resources: {a: 0}}", "dispatch: {areas: {a: }}",
		"repository: {url: .}", "repository: {gate: none}", "repository: {url: ., gate: none, land: manual}", "budget: {total: -1}", "budget: {total: $5}", "prices: {m: {input: 1}}",
		worker("comand: [a]"), worker("command: make test"), worker("command: [a, null]"), worker("env: [A=1]"), worker("coder: clod"), worker("gpus: 65"),
		worker("timeout: 30"), worker("timeout: 2 days"), worker("placement: single-agent"), worker("mounts: [{source: /a}]"), worker("healthCheck: {interval: 1s}"),
		"beads: [{id: a}]", bead("depends_on: [b]"), bead("priority: high"), bead("priority: 5"), bead("priority: P5"), bead("dueAt: 1/2/2026"),
		bead("matrix: {a: 1}"), bead("matrix: {a: []}"), bead("params: {a: [1]}"), bead("params: {a: }"), "beads: [{id: a, title: A}, {title: B, blocks: [a]}]",
	)
}

func TestTheSchemaOfAScenarioAgreesWithItsReader(t *testing.T) {
	t.Parallel()
	join := func(keys string) string { return "phases: [{action: join, peer: {image: i}, " + keys + "}]" }
	then := func(phase string) string { return "phases: [{action: join, peer: {image: i}}, {" + phase + "}]" }
	agree(t, scenarioSchema, readScenario, true,
		"{seed: -9223372036854775808, name: 7, phases: [{action: stop-all, name: end}]}",
		join("count: 1_000, parallel: yes, parallelism: 8, group: 1, placement: single-agent, onError: continue, await: no, job: j"),
		join("interval: 0, lifetime: "), join("interval: {distribution: poisson, mean: 2s, unit: 1ms, min: 0}, lifetime: {distribution: pareto, shape: 1.5, scale: 30s, max: 1h}"),
		then("action: wait-ready, ratio: 0.9, timeout: 2m"), then("action: wait-exit"), then("action: leave, count: 1, kill: true"),
		then("action: wait, duration: {distribution: log-normal, mean: 1s, stddev: 1s}"), then("action: wait-jobs"),
	)
	agree(t, scenarioSchema, readScenario, false,
		"", "name: a", "phases: []", "phases: [{count: 1}]", "phases: [{action: join}]", "{sede: 1, phases: [{action: stop-all}]}",
		join("cuont: 2"), join("count: 0"), join("count: 1000001"), join("kill: true"), join("group: a b"), join("onError: ignore"), join("interval: 5"), join("interval: soon"),
		join("interval: {mean: 1s}"), join("interval: {distribution: uniform}"), join("interval: {distribution: normal, mean: 1s}"),
		join("interval: {distribution: exponential, mean: 1s, shape: 2}"), join("interval: {distribution: gamma, scale: 1s, shape: 0}"),
		"phases: [{action: join, peer: {imgae: i}}]", "phases: [{action: join, peer: {coder: claude}}]",
		"phases: [{action: join, peer: {image: i, unconfined: true}}]", "phases: [{action: join, peer: {image: i, retryWorker: a}}]",
		then("action: sleep"), then("action: wait"), then("action: wait, duration: "), then("action: wait-ready, ratio: 0"), then("action: wait-ready, ratio: 90"), then("action: stop-all, group: a"),
	)
}

// A reader lists the keys that it knows when it meets one that resembles none of them.
func TestTheSchemasAndTheReadersHaveTheSameKeys(t *testing.T) {
	t.Parallel()
	// The readers know these only to refuse them, as the tests above show.
	refused := map[string][]string{"{beads: [%s]}": {"blocks"}, "{phases: [{peer: %s}]}": {"coder", "unconfined", "retryWorker"}}
	listed := regexp.MustCompile(`the keys here are (.*)\)`)
	var compare func(s *jsonschema.Schema, read func(*testing.T, string) error, place string)
	compare = func(s *jsonschema.Schema, read func(*testing.T, string) error, place string) {
		properties := map[string]*jsonschema.Schema{}
		maps.Copy(properties, s.Properties)
		for _, variant := range s.AllOf {
			maps.Copy(properties, variant.Then.Properties)
		}
		switch {
		case s.Items != nil:
			compare(s.Items, read, fmt.Sprintf(place, "[%s]"))
		case len(properties) > 0:
			err := read(t, fmt.Sprintf(place, "{zzzzzzzzzzzz: 1}"))
			match := listed.FindStringSubmatch(fmt.Sprint(err))
			if match == nil {
				t.Fatalf("%s: the reader lists no keys: %v", place, err)
			}
			inSchema := slices.AppendSeq(slices.Clone(refused[place]), maps.Keys(properties))
			if diff := cmp.Diff(slices.Sorted(strings.SplitSeq(match[1], ", ")), slices.Sorted(slices.Values(inSchema))); diff != "" {
				t.Errorf("%s (-only in the reader +only in the schema):\n%s", place, diff)
			}
			for name, property := range properties {
				compare(property, read, fmt.Sprintf(place, "{"+name+": %s}"))
			}
		case s.AdditionalProperties != nil:
			compare(s.AdditionalProperties, read, fmt.Sprintf(place, "{a: %s}"))
		}
	}
	compare(projectSchema.Schema(), readProject, "%s")
	compare(scenarioSchema.Schema(), readScenario, "%s")
}

func TestEveryKeyIsDescribed(t *testing.T) {
	t.Parallel()
	var walk func(path string, k *fileschema.Key)
	walk = func(path string, k *fileschema.Key) {
		if k.Name != "" && !strings.HasSuffix(k.Description, ".") {
			t.Errorf("%s needs a description in openapi.yaml, in whole sentences; it has %q", path, k.Description)
		}
		for _, child := range k.Keys {
			walk(path+"."+child.Name, child)
		}
		if k.Item != nil {
			walk(path+"[]", k.Item)
		}
	}
	walk("heddle.yaml", fileschema.Project())
	walk("scenario", fileschema.Scenario())
}

func TestTheSchemaStatesTheDefaultsThatTheControllerFillsIn(t *testing.T) {
	t.Parallel()
	var filled map[string]any
	if err := json.Unmarshal(testkit.Must(json.Marshal(dispatch.Settings{Repository: &landing.Settings{}}.WithDefaults())), &filled); err != nil {
		t.Fatal(err)
	}
	var compare func(s *jsonschema.Schema, filled map[string]any)
	compare = func(s *jsonschema.Schema, filled map[string]any) {
		for name, value := range filled {
			if inner, isObject := value.(map[string]any); isObject {
				compare(s.Properties[name], inner)
			} else if stated, want := string(s.Properties[name].Default), string(testkit.Must(json.Marshal(value))); stated != want {
				t.Errorf("openapi.yaml says that %s is %q by default, and it is %s", name, stated, want)
			}
		}
	}
	compare(projectSchema.Schema(), filled)
}

func TestAControllerServesTheSchemasWithoutAToken(t *testing.T) {
	t.Parallel()
	url := controllertest.Start(t, controllertest.Options{}).URL()
	for _, file := range fileschema.Files() {
		reply, err := http.Get(url + "/schemas/" + file.Name)
		if err != nil {
			t.Fatal(err)
		}
		text := testkit.Must(io.ReadAll(reply.Body))
		reply.Body.Close()
		if reply.StatusCode != http.StatusOK || !bytes.Equal(text, file.JSON()) {
			t.Errorf("%s: %s: %.100s", file.Name, reply.Status, text)
		}
	}
}

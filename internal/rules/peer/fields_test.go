package peer_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/testkit"
)

// trait is something that the code must do for a field, and that the compiler cannot ask for.
type trait int

const (
	// containerOnly: a host process that has it is refused. See Worker.fieldRules.
	containerOnly trait = 1 << iota
	// anyAgent: it needs no feature, because the first agentd knew it or only the controller reads it. See Worker.fieldRules.
	anyAgent
	// privilege: a follow-up whose worker has it, and whose filer does not, is held for approval. See Settings.Escalation.
	privilege
	// confidential: only an admin is shown its value. See Worker.Redacted.
	confidential
)

// workerFields has each field of a worker, with a value in JSON and its traits.
var workerFields = map[string]struct {
	value  string
	traits trait
}{
	"coder":        {`"claude"`, 0},
	"model":        {`"small"`, anyAgent},
	"unconfined":   {`true`, anyAgent}, // It is a privilege only among coders, which need a feature anyway.
	"retryWorker":  {`"process"`, anyAgent | privilege},
	"image":        {`"other"`, anyAgent},
	"command":      {`["other"]`, anyAgent},
	"entrypoint":   {`["sh"]`, anyAgent | containerOnly},
	"env":          {`{"KEY": "value"}`, anyAgent | confidential},
	"secrets":      {`["KEY"]`, anyAgent | privilege},
	"workdir":      {`"/work"`, anyAgent},
	"upload":       {`["scripts"]`, 0},
	"uploadId":     {`"id"`, 0},
	"checkout":     {`false`, anyAgent}, // Whether it needs a feature depends on its project.
	"timeout":      {`"1m"`, anyAgent},
	"startTimeout": {`"1m"`, anyAgent},
	"idleTimeout":  {`"1m"`, 0},
	"stopGrace":    {`"0s"`, 0},
	"user":         {`"node"`, anyAgent | containerOnly},
	"network":      {`"host"`, anyAgent | containerOnly | privilege},
	"cpus":         {`1`, anyAgent | containerOnly},
	"memory":       {`"1g"`, anyAgent | containerOnly},
	"gpus":         {`1`, privilege},
	"shmSize":      {`"1g"`, containerOnly},
	"capabilities": {`["CHOWN"]`, containerOnly | privilege},
	"mounts":       {`[{"source": "/data", "target": "/data"}]`, containerOnly | privilege},
	"files":        {`{"/etc/key": "text"}`, anyAgent | containerOnly | confidential},
	"healthCheck":  {`{"command": ["true"]}`, anyAgent | containerOnly},
	"placement":    {`"random"`, anyAgent},
	"agentId":      {`"host"`, anyAgent},
	"agentLabels":  {`["fast"]`, anyAgent},
}

func TestAWorkerHasTheSameFieldsInTheCodeTheAPIAndThisTest(t *testing.T) {
	var api struct {
		Components struct {
			Schemas map[string]struct{ Properties map[string]any }
		}
	}
	if err := yaml.Unmarshal(heddle.OpenAPI, &api); err != nil {
		t.Fatal(err)
	}
	inAPI := api.Components.Schemas["Worker"].Properties
	var names []string
	for field := range reflect.TypeFor[peer.Worker]().Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
		if options != "omitempty" {
			t.Errorf("%s needs omitempty, or the id of every worker's spec would change", name)
		}
	}
	slices.Sort(names)
	for where, listed := range map[string][]string{"openapi.yaml": slices.Sorted(maps.Keys(inAPI)), "workerFields": slices.Sorted(maps.Keys(workerFields))} {
		if !slices.Equal(names, listed) {
			t.Errorf("peer.Worker has the fields\n%v\nand %s has\n%v", names, where, listed)
		}
	}
}

func TestEachFieldOfAWorkerHasItsTraits(t *testing.T) {
	for name, field := range workerFields {
		with := func(w peer.Worker) peer.Worker {
			if err := json.Unmarshal([]byte(`{"`+name+`": `+field.value+`}`), &w); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			return w
		}
		plain := peer.Worker{Image: "x"}
		container, process := with(plain), with(peer.Worker{Command: []string{"x"}})
		needs, refusal := container.Needs(), process.Check(false)
		settings := dispatch.Settings{Workers: map[string]peer.Worker{"plain": plain, "new": container, "process": process}}
		for _, c := range []struct {
			trait trait
			name  string
			has   bool
		}{
			{containerOnly, "containerOnly", refusal != nil && strings.Contains(refusal.Error(), name+": only a container")},
			{anyAgent, "anyAgent", len(needs.Features)+len(needs.Capabilities)+needs.GPUs == 0},
			{privilege, "privilege", settings.Escalation("new", []string{"plain"}) != ""},
			{confidential, "confidential", !strings.Contains(string(testkit.Must(json.Marshal(container.Redacted()))), strings.ReplaceAll(field.value, " ", ""))},
		} {
			if want := field.traits&c.trait != 0; c.has != want {
				t.Errorf("%s: %s is %t in the code, and %t in workerFields", name, c.name, c.has, want)
			}
		}
		for _, feature := range needs.Features {
			if feature != placement.BindMounts && !slices.Contains(placement.BuiltIn(), string(feature)) {
				t.Errorf("%s needs the feature %s, which no agentd has: add it to placement.BuiltIn", name, feature)
			}
		}
	}
}

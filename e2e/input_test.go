package e2e

import (
	"net"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

// refused checks that a command exits 1 with one message, which has each of the texts.
func refused(t *testing.T, command *rig.Process, texts ...string) {
	t.Helper()
	message := command.Exits(1).Stderr()
	if !strings.HasPrefix(message, "Error: ") || strings.Count(message, "\n") != 1 {
		t.Errorf("%s did not give one message", command)
	}
	for _, text := range texts {
		if !strings.Contains(message, text) {
			t.Errorf("the message of %s does not have %q", command, text)
		}
	}
}

func TestAMistakeInAFolderIsNamedByFileAndLineAndNothingIsStored(t *testing.T) {
	t.Parallel()
	const sound = "workers: {default: {command: ['true']}}\nbeads:\n  - {id: a, title: A}\n"
	cluster := rig.NewCluster(t, rig.Options{})
	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"a misspelt key": {
			map[string]string{"heddle.yaml": sound + "  - {id: b, title: B, dependOn: [a]}\n"},
			[]string{"heddle.yaml:4", "dependOn", "dependsOn"},
		},
		"an unknown worker": {
			map[string]string{"heddle.yaml": sound + "  - {id: b, title: B, labels: ['worker:nobody']}\n"},
			[]string{"heddle.yaml:4", `no worker "nobody"`},
		},
		"an unknown validator": {
			map[string]string{"heddle.yaml": sound + "epicValidation: {worker: nobody}\n"},
			[]string{"heddle.yaml:4", `no worker "nobody"`},
		},
		"an unknown dependency": {
			map[string]string{"heddle.yaml": sound + "  - {id: b, title: B, dependsOn: [z]}\n"},
			[]string{"heddle.yaml:4", `"z"`},
		},
		"a cycle": {
			map[string]string{"heddle.yaml": sound + "  - {id: b, title: B, dependsOn: [c]}\n  - {id: c, title: C, dependsOn: [b]}\n"},
			[]string{"heddle.yaml:", "b → c"},
		},
		"a conflict in the bd file": {
			map[string]string{"heddle.yaml": sound, ".beads/issues.jsonl": "\n<<<<<<< HEAD\n"},
			[]string{"issues.jsonl", "line 2"},
		},
		"no heddle.yaml": {map[string]string{"heddle.yml": sound}, []string{"has no heddle.yaml"}},
	} {
		t.Run(name, func(t *testing.T) {
			env := []string{"HEDDLE_URL=" + cluster.URL, "HEDDLE_TOKEN=" + cluster.Token}
			refused(t, rig.Start(t, "heddle", env, "run", rig.Folder(t, c.files)), c.want...)
			if stored := testkit.Must(client.Collect(cluster.API.Projects(t.Context(), client.ListProjectsParams{}), 0)); len(stored) != 0 {
				t.Errorf("project %s was stored", stored[0].Name)
			}
		})
	}
}

func TestABadSettingIsNamed(t *testing.T) {
	t.Parallel()
	taken := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { taken.Close() })
	nowhere, project := rig.FreeAddress(), newScripted(t, "house", chain).dir
	database := "HEDDLE_DATABASE_URL=postgres://heddle:hunter2@" + nowhere + "/heddle"
	serving := []string{database, "HEDDLE_ADMIN_TOKEN=long-enough-to-be-a-token", "HEDDLE_LISTEN=" + rig.FreeAddress()}
	for name, c := range map[string]struct {
		args, env, want []string
	}{
		"an unreachable database":   {[]string{"serve"}, serving, []string{"HEDDLE_DATABASE_URL", nowhere}},
		"a busy port":               {[]string{"serve"}, append(slices.Clip(serving), "HEDDLE_LISTEN="+taken.Addr().String()), []string{"HEDDLE_LISTEN", taken.Addr().String()}},
		"a short admin token":       {[]string{"serve"}, append(slices.Clip(serving), "HEDDLE_ADMIN_TOKEN=hunter2"), []string{"HEDDLE_ADMIN_TOKEN", "16"}},
		"no database to migrate":    {[]string{"migrate", "up"}, nil, []string{"HEDDLE_DATABASE_URL"}},
		"none reached to migrate":   {[]string{"migrate", "status"}, serving, []string{"HEDDLE_DATABASE_URL", nowhere}},
		"an unreachable controller": {[]string{"run", project}, []string{"HEDDLE_URL=http://" + nowhere, "HEDDLE_TOKEN=hunter2"}, []string{"HEDDLE_URL", nowhere}},
		"a home that is a file":     {[]string{"run", project}, []string{"HEDDLE_HOME=" + filepath.Join(project, "work.sh")}, []string{"HEDDLE_HOME", "work.sh"}},
		"no capacity":               {[]string{"run", project}, []string{"HEDDLE_AGENT_CAPACITY=0"}, []string{"HEDDLE_AGENT_CAPACITY"}},
		"a path that is not there":  {[]string{"run", "examples/primse"}, nil, []string{"examples/primse"}},
		"an empty --only":           {[]string{"run", project, "--only", ""}, nil, []string{"--only"}},
	} {
		t.Run(name, func(t *testing.T) {
			command := rig.Start(t, "heddle", c.env, c.args...)
			refused(t, command, c.want...)
			if strings.Contains(command.Output(), "hunter2") {
				t.Error("it printed a secret")
			}
		})
	}
}

func TestMigratingAsAStepOfItsOwn(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	migrate := func(verb string) *rig.Process {
		return rig.Start(t, "heddle", []string{"DATABASE_URL=" + url}, "migrate", verb)
	}
	migrate("status").Exits(0, "00001_schema.sql", "pending")

	migrate("up").Exits(0, "Applied 00001_schema.sql")

	if again := migrate("up").Exits(0, "up to date"); strings.Contains(again.Output(), "Applied") {
		t.Error("a migration was applied twice")
	}
	if status := migrate("status").Exits(0, "applied"); strings.Contains(status.Output(), "pending") {
		t.Error("a migration is still pending")
	}
	replica := rig.NewCluster(t, rig.Options{DatabaseURL: url, Env: []string{"HEDDLE_AUTO_MIGRATE=false"}}).Replicas[0]
	replica.Signal(syscall.SIGTERM)
	replica.Exits(0)
}

package scheduler_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const project = "/projects/p"

// start gives a cluster with the project p, which dispatches. policy is more
// fields for its dispatch section, and beads are the entries of its plan.
func start(t *testing.T, options controllertest.Options, policy string, beads ...string) *controllertest.Cluster {
	t.Helper()
	t.Parallel()
	c := controllertest.Start(t, options)
	c.Put(project, settings(policy, "")).OK()
	plan(c, beads...)
	return c
}

func settings(policy, more string) string {
	return fmt.Sprintf(`{"workers": {"default": {"command": ["work"]}, "reviewer": {"command": ["review"]}},
		"dispatch": {"enabled": true, "retryDelay": "0s"%s}%s}`, comma(policy), comma(more))
}

func comma(fields string) string {
	if fields == "" {
		return ""
	}
	return ", " + fields
}

func plan(c *controllertest.Cluster, beads ...string) {
	c.Post(project+"/apply", `{"beads": [`+strings.Join(beads, ",")+`]}`).OK()
}

// task is a plan's entry, with more fields if any.
func task(id string, more ...string) string {
	return fmt.Sprintf(`{"id": %q, "title": "Do %s"%s}`, id, id, comma(strings.Join(more, ", ")))
}

func path(id string) string { return project + "/beads/" + id }

package scheduler_test

import (
	"testing"

	"github.com/heddle-run/heddle/client"
)

func TestAResultFileWithNothingInItFailsItsAttempt(t *testing.T) {
	files := map[string][2]string{
		"spaces": {" \r\n", "it is blank"},
		"bom":    {"\uFEFF", "it is blank"},
		"utf-16": {"\xff\xfe\n\x00", "it is blank"},
		"null":   {"null\n", "not null"},
	}
	c := start(t, one, `"maxAttempts": 1, "pauseAfterFailures": 0`, task("no-file"), task("object"))
	agent := c.Agent("host", len(files)+2)
	reports := []client.PeerReport{agent.Begin("no-file").Exit(0), agent.Begin("object").Result(`{}`)}
	for id, file := range files {
		plan(c, task(id))
		reports = append(reports, agent.Begin(id).Result(file[0]))
	}
	agent.Sync(reports...)

	c.Await(project+"/progress", "settled", true).Has("failed", len(files), "done", 2)
	for id, file := range files {
		mentions(t, c.Get(path(id)), "failure", file[1])
	}
}

package controllertest

import (
	"net/http"
	"strings"
)

// Run starts a scenario whose phases are the given YAML values, and returns the run's path.
func (c *Caller) Run(phases ...string) string {
	c.tb.Helper()
	text := "seed: 1\nphases:\n- " + strings.Join(phases, "\n- ")
	return "/runs/" + c.Call(http.MethodPost, "/runs", text, "Content-Type", "application/yaml").Is(http.StatusAccepted).Get("id").String()
}

// Pass returns once a pass that began after the call has committed, so that a test can say what a pass did not do.
// It leaves a completed run behind.
func (c *Caller) Pass() {
	c.tb.Helper()
	c.Await(c.Run("{action: wait, duration: 0s}"), "state", "completed")
}

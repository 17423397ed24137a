package dashboard_test

import (
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestResultsAreSortedDownloadedAndRerun(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	apply := func(command string) {
		c.Post("/projects/lab/apply", `{"settings": {"workers": {"default": {"command": ["`+command+`"]}}, "dispatch": {"enabled": true}},
			"beads": [{"id": "train", "title": "Train", "matrix": {"rate": [0.1, 1e-3]}}]}`).OK()
	}
	apply("first")
	host := c.Agent("host", 2)
	fast, slow := host.Begin("train.rate-0.1"), host.Begin("train.rate-1e-3")
	host.Sync(fast.Result(`{"output": {"loss": 10, "note": "<b>x</b>"}}`), slow.Result(`{"output": {"loss": 9.50}}`))
	c.Await("/projects/lab/beads/train", "status", "closed")
	apply("second")

	b.open("/peers/" + fast.ID)
	b.sees("#ran", "first")
	b.sees("#ran", "rate=0.1")

	b.open("/projects/lab")
	b.click("nav a", "Results")
	b.sees("#results tbody tr", "<b>x</b>")
	b.click("#results th a", "loss")
	b.sees("#results tbody tr", "9.50")
	b.eval(`void fetch(document.querySelector("#results a[download]").href).then(r => r.text()).then(text => window.csv = text)`)
	b.holds(`(window.csv ?? "").startsWith("id,status,rate,loss,note,stale\ntrain.rate-1e-3,closed,1e-3,9.50,,worker default has changed: command\n")`)

	b.open("/projects/lab/beads/train")
	b.sees("#results", "Stale")
	b.click(".head button", "Rerun")
	b.sees("dialog", "reopens 3 beads")
	b.click("dialog button", "Rerun")
	c.Await("/projects/lab/beads/train", "status", "open")
}

package dashboard_test

import (
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestUsageAndTheDigestNeverShowAnUnknownCostAsZero(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	c.Post("/projects/shop/apply", `{
		"settings": {"workers": {"default": {"command": ["work"]}, "smart": {"coder": "claude", "model": "opus"}}, "dispatch": {"enabled": true, "maxAttempts": 1},
		             "budget": {"total": 200, "perBead": 5}, "prices": {"opus": {"input": 0.075, "output": 15}}},
		"beads": [{"id": "e", "title": "Epic", "type": "epic"}, {"id": "a", "title": "<b>Dear</b>", "parent": "e"},
		          {"id": "b", "title": "Tiny"}, {"id": "c", "title": "Unpriced", "parent": "e"}]}`).OK()
	lab := c.Agent("lab", 3)
	first, second, third := lab.Begin("a"), lab.Begin("b"), lab.Begin("c")
	failure := third.Exit(3)
	failure.Result = []byte(`{"usage": {"inputTokens": 8100, "outputTokens": 96}}`)
	lab.Sync(first.Result(`{"usage": {"costUsd": 1.2}}`), second.Result(`{"usage": {"costUsd": 0.0004}}`), failure)

	b.open("/projects/shop")
	b.click("nav a", "Usage")
	b.sees("#totals", "At least $1.20")
	b.sees("#budgets", "at least $1.20 of $200.00")
	b.sees("#group-a", "<b>Dear</b>")
	b.sees("#group-b", "$0.0004")
	b.sees("#group-c", "unknown (1 attempt unpriced)")
	b.click("#groups nav a", "Epic")
	b.sees("#group-e", "at least $1.20 (1 attempt unpriced)")
	b.sees("#groups", "(no epic)")

	b.click("nav a", "Digest")
	b.sees("#done-a", "$1.20")
	b.sees("#failed-c", "exit code 3")
	b.sees("#failed-c", "unknown")
	b.sees("#waiting", "heddle retry c")
	b.click("#failed-c a", "Unpriced")
	b.sees("#usage", "8,100 in, 96 out")
	b.sees("#usage", "an unknown part of $5.00")

	b.open("/projects/shop/settings")
	b.sees("#worker-smart", "claude")
	b.sees("#worker-smart", "opus")
	b.sees("#prices", "$0.075")
	b.sees("#budget", "$200.00")

	b.expect("400")
	b.open("/projects/shop/usage?since=lately")
	b.sees("main", "write a length of time")
}

func TestABeadWhoseWorkerTheBudgetCannotCountIsMarkedOnTheBoard(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	c.Post("/projects/shop/apply", `{"settings": {"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true}, "budget": {"total": 9}},
		"beads": [{"id": "a", "title": "First"}, {"id": "b", "title": "Second", "dependsOn": ["a"]}]}`).OK()
	lab := c.Agent("lab", 1)
	lab.Sync(lab.Begin("a").Result(`{"usage": {"inputTokens": 5, "outputTokens": 1}}`))
	b.open("/projects/shop")
	b.sees("#bead-b .badge", "Budget")
	b.click("#attention li a", "budget")
	b.sees("#totals", "Unknown")
}

package landing

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/codertest"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

// sameLine has two beads change one line from the same base. Whichever comes second resolves the conflict.
func sameLine(own, other string) string {
	return fmt.Sprintf(`@coder cost 0.17
		@coder sh touch $RECORDS/%[1]s; until [ -e $RECORDS/%[2]s ]; do sleep 0.1; done
		@coder [sh=grep -q Shop README.md] write README.md %[1]s
		@coder [has=README.md] [sh=grep -q '^<<<<<<<' README.md] write README.md left and right`, own, other)
}

// backlog has, by bead, its worker and its stand-in's script. A second try gets further only if it has what the first left, or is told what it needs.
var backlog = []struct{ id, worker, script string }{
	{"limited", "default", `@coder cost 0.11
		@coder [!sh=test -e $RECORDS/limit-lifted] rate-limit 3s
		@coder write limited.txt done`},
	{"hangs", "impatient", `@coder cost 0.23
		@coder [!has=printed nothing] write draft.txt half
		@coder [!has=printed nothing] hang
		@coder [sh=test -e draft.txt] write hangs.txt done`},
	{"asks", "default", `@coder cost 0.07
		@coder [!has=Use blue] write palette.txt red, blue
		@coder [!has=Use blue] run until bd ask "Which colour?"; do sleep 1; done
		@coder [has=Use blue] write colour.txt blue`},
	{"left", "steady", sameLine("left", "right")},
	{"right", "steady", sameLine("right", "left")},
	{"red", "default", `@coder cost 0.31
		@coder [!has=FAIL: broken.txt] write broken.txt oops
		@coder [has=FAIL: broken.txt] run mv broken.txt mended.txt`},
	{"survives", "steady", `@coder cost 1.01
		@coder sh touch $RECORDS/begun; until [ -e $RECORDS/all-dead ]; do sleep 0.1; done
		@coder write survives.txt done`},
}

// The validator reports only tokens, at these prices for a million.
const inputPrice, outputPrice = 2.0, 10.0

func withCoders(image string, ledger codertest.Ledger) option {
	return func(p *project) {
		p.remote.Commit("main", "Test for what is broken", gittest.Files{"test.sh": "if [ -e broken.txt ]; then echo 'FAIL: broken.txt'; exit 1; fi\n"})
		coder := func(tool, role, idle string) client.Worker {
			return client.Worker{
				Coder: tool, Image: image, Network: "host", IdleTimeout: idle,
				Env:    map[string]string{"RECORDS": p.records, codertest.LedgerVariable: ledger.Dir, codertest.RoleVariable: role},
				Mounts: []client.Mount{{Source: p.records, Target: p.records}, {Source: ledger.Dir, Target: ledger.Dir}},
			}
		}
		p.settings.Workers = map[string]client.Worker{
			"default": coder("claude", "coder", ""), "steady": coder("claude", "coder", ""), "impatient": coder("claude", "coder", "6s"),
			"reviewer": coder("claude", "review", ""), "validator": coder("codex", "validate", ""), "tests": {Image: image, Command: []string{"sh", "test.sh"}},
		}
		p.settings.Repository.Review = "reviewer"
		p.settings.EpicValidation = client.EpicValidation{Worker: "validator", DocsUpdate: new(false)}
		p.settings.Dispatch.MaxAttempts = 5 // A kill just as a peer starts may cost one.
		p.settings.Budget = client.Budget{Total: new(100.0)}
		p.settings.Prices = map[string]client.Price{"validator": {Input: new(inputPrice), Output: new(outputPrice)}}
	}
}

func TestAnEpicGoesFromBacklogToBranchOvernightAndItsCostIsRightThroughKills(t *testing.T) {
	t.Parallel()
	image, ledger := codertest.Image(t), codertest.NewLedger(t)
	f := startFleet(t, rig.Options{Env: []string{"HEDDLE_ONLINE_WINDOW=2s"}})
	for _, id := range []string{"east", "west"} {
		f.startHost(id, "HEDDLE_AGENT_RUNTIMES=docker", "HEDDLE_AGENT_BIND_MOUNTS=true", "HEDDLE_AGENT_HOST_NETWORK=true")
	}
	p := f.newProject(t, withCoders(image, ledger))
	p.file(client.NewBead{ID: "night", Title: "A night's work", Type: "epic", Description: "@validate tokens 40000 3000\n" + `@validate say {"met": true}`})
	for _, b := range backlog {
		script := strings.ReplaceAll(b.script, "\t", "") + "\n@review cost 0.02\n" + `@review say {"approve": true}`
		p.file(client.NewBead{ID: b.id, Title: "Do " + b.id, Parent: "night", Labels: []string{"worker:" + b.worker}, Description: script})
	}

	// One coder ends while nothing of Heddle's is alive.
	awaitFile(t, p.record("begun"))
	programs := []interface {
		Kill()
		Restart()
	}{p.Replicas[0], p.hosts["east"], p.hosts["west"]}
	for _, program := range programs {
		program.Kill()
	}
	write(t, p.record("all-dead"), "")
	testkit.Eventually(t, func() error {
		if !slices.ContainsFunc(ledger.Entries(t), func(e codertest.Entry) bool { return e.Bead == "survives" }) {
			return errors.New("the coder of survives has not ended")
		}
		return nil
	})
	for _, program := range programs {
		program.Restart()
	}

	// Then each program is killed in turn, whenever a few more coders have ended.
	for turn, answered := 0, false; p.bead("night").Status != "closed"; turn++ {
		ended := len(ledger.Entries(t))
		testkit.Eventually(t, func() error {
			if hold := p.bead("asks").Hold; !answered && hold != nil {
				wantText(t, "the question", hold.Reason, "Which colour?")
				p.heddle("answer", "asks", "Use blue")
				answered = true
			}
			if p.countEvents("worker.held") > 0 {
				write(t, p.record("limit-lifted"), "")
			}
			if len(ledger.Entries(t)) < ended+3 && p.bead("night").Status != "closed" {
				return fmt.Errorf("nothing more has ended; the inbox has %+v", p.inbox())
			}
			return nil
		})
		programs[turn%len(programs)].Restart()
	}
	p.AwaitIdle()

	p.wantFiles("colour.txt", "draft.txt", "hangs.txt", "limited.txt", "mended.txt", "palette.txt", "survives.txt")
	wantEqual(t, "the line that two beads changed", p.remote.File(branch, "README.md"), "left and right\n")
	wantEqual(t, "the count of commits that beads landed", len(trailer.FindAllString(p.remote.Git("log", "--format=%B", branch), -1)), len(backlog))
	p.wantPeer("limited", "postponed")
	p.wantPeer("hangs", "timed-out")
	p.wantCost(ledger)
	wantText(t, "the digest", p.heddle("digest"), "Do survives", "Do red")
}

func (p *project) wantPeer(beadID string, outcome client.Outcome) {
	p.t.Helper()
	if !slices.ContainsFunc(p.peers(), func(peer client.Peer) bool { return peer.BeadID == beadID && peer.Outcome == outcome }) {
		p.t.Errorf("no peer of %s has the outcome %s", beadID, outcome)
	}
}

// wantCost compares each bead's usage, and the project's, with what the stand-ins say that they printed.
func (p *project) wantCost(ledger codertest.Ledger) {
	p.t.Helper()
	cents := func(usd float64) int { return int(math.Round(usd * 100)) }
	spent, total := map[string]int{}, 0
	for _, e := range ledger.Entries(p.t) {
		if e.Tool == "codex" {
			e.CostUSD = (float64(e.InputTokens)*inputPrice + float64(e.OutputTokens)*outputPrice) / 1e6
		}
		spent[e.Bead] += cents(e.CostUSD)
		total += cents(e.CostUSD)
	}
	usage := testkit.Must(p.API.GetUsageWithResponse(p.t.Context(), p.name, &client.GetUsageParams{By: new(client.GetUsageParamsByBead)})).JSON200
	wantEqual(p.t, "the total in cents", cents(usage.CostUsd), total)
	wantEqual(p.t, "the count of beads with a cost", len(usage.Groups), len(backlog)+1)
	for _, group := range usage.Groups {
		wantEqual(p.t, "the cents spent on "+group.Key, cents(group.CostUsd), spent[group.Key])
	}
	if spent["hangs"] < 2*23 {
		p.t.Errorf("the bead that hung cost %d cents, so its first coder was not stopped in the way that has it print its cost", spent["hangs"])
	}
	interrupted := slices.DeleteFunc(p.peers(), func(peer client.Peer) bool { return peer.Outcome != "lost" && peer.Outcome != "host-fault" })
	if usage.Unpriced > len(interrupted) {
		p.t.Errorf("%d attempts have no cost, and the kills interrupted only %d starts", usage.Unpriced, len(interrupted))
	}
}

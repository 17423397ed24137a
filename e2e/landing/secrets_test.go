package landing

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-run/heddle/client"
)

var withSecret = withWorker("default", func(w *client.Worker) { w.Secrets = []string{"API_KEY"} })

// plantHooks fills a checkout's .git with each setting by which git would run a program, which leaves the file hooked.
const plantHooks = `
	mkdir -p .git/hooks .git/info
	for hook in pre-commit post-commit pre-push post-checkout post-index-change reference-transaction mark; do
		printf '#!/bin/sh\ntouch %s/hooked\n' "$RECORDS" >.git/hooks/$hook; chmod +x .git/hooks/$hook
	done
	mark="touch $RECORDS/hooked; cat #"
	printf '[core]\nfsmonitor = "%s"\n[filter "mark"]\nclean = "%s"\n[diff "mark"]\ncommand = "%s"\n' "$mark" "$mark" "$mark" >>.git/config
	echo '* filter=mark diff=mark' | tee .gitattributes >.git/info/attributes`

func TestAWorkersHooksAndGitSettingsNeverRunOutsideIt(t *testing.T) {
	p := sharedFleet(t).newProject(t)
	p.create("a")
	w := p.nextWorker("a")
	w.run(plantHooks + "\necho done >a; git add a")
	remove(t, p.record("hooked")) // The worker's own git has shown that they work.
	w.finish("echo more >>a")

	p.awaitLanded("a")
	p.submit("b", "test ! -e .git/hooks/mark; echo done >b")
	p.awaitLanded("a", "b")
	p.wantFiles(".gitattributes", "a", "b")
	wantEqual(t, "whether a hook ran", exists(p.record("hooked")), false)
}

func TestAChangeThatHoldsASecretIsNeverPushedAndItsAttemptFailsNamingTheFile(t *testing.T) {
	f := sharedFleet(t)
	for name, c := range map[string]struct{ variable, then string }{
		"a secret that is committed":     {"API_KEY", "git add -A; git commit -qm Configure"},
		"the worker's token":             {"HEDDLE_TOKEN", "true"},
		"a secret in work that is saved": {"API_KEY", "exit 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := f.newProject(t, withSecret)
			p.create("a")
			w := p.nextWorker("a")
			value := w.run(fmt.Sprintf(`echo "key = $%s" >config.ini; echo "$%[1]s"`, c.variable))
			w.finish(c.then)
			p.wantKeptOffTheRemote(value)
		})
	}
}

// wantKeptOffTheRemote follows an attempt at the bead a that has left the secret in config.ini.
func (p *project) wantKeptOffTheRemote(secret string) {
	p.t.Helper()
	next := p.nextWorker("a")
	cause := next.lastFailure().Cause
	wantText(p.t, "the failure", cause, "secret", "config.ini")
	if strings.Contains(cause, secret) {
		p.t.Errorf("the failure quotes the secret: %s", cause)
	}
	p.wantNowhereOnRemote(secret)
	next.finish("echo 'key = from the environment' >config.ini")
	p.awaitLanded("a")
	p.wantAttempts("a", 2)
	p.wantNowhereOnRemote(secret)
}

func TestATokenInAChangeIsFoundByAnAgentThatWasRestartedMeanwhile(t *testing.T) {
	p := newFleet(t, "east").newProject(t)
	p.create("a")
	w := p.nextWorker("a")
	token := w.run(`echo "key = $HEDDLE_TOKEN" >config.ini; echo "$HEDDLE_TOKEN"`)
	p.hosts["east"].Signal(syscall.SIGTERM)
	p.hosts["east"].Exits(0).Restart()
	w.finish("true")
	p.wantKeptOffTheRemote(token)
}

func TestASecretThatIsOnlyInAWorkersOwnHistoryNeverReachesTheRemote(t *testing.T) {
	p := sharedFleet(t).newProject(t, withSecret)
	p.submit("a", `echo "$API_KEY" >config.ini; git add -A; git commit -qm "Use $API_KEY"; echo none >config.ini; git commit -qam Undo`)

	p.awaitLanded("a")
	p.wantAttempts("a", 1)
	p.wantNowhereOnRemote(apiKey)
}

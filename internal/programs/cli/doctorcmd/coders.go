package doctorcmd

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heddle-run/heddle/agentd/bdbinary"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/gitrepo"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/localstack"
	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/support/shell"
)

const trialTimeout = time.Minute

// coderChecks looks at a project's coders from this host.
type coderChecks struct {
	settings client.Settings
	// fromFolder is false if the settings are the controller's.
	fromFolder bool
	// top is the working copy that stands for a checkout, or "" if there is none here.
	top string
	// runsWorkers is false if the workers may all be on other hosts, so that what this one lacks is only a warning.
	runsWorkers bool
	// ownStack and runsProcesses say what the controller may do here already: anything, or start host processes.
	ownStack, runsProcesses bool
	// offered has the secrets of the agents at work, and is nil if they are unknown.
	offered map[string]bool
}

// checkCoders has findings only for a project that has coders.
func checkCoders(ctx context.Context, con *console.Console, v *probe) []finding {
	var c coderChecks
	c.settings, c.fromFolder = findSettings(ctx, con, v)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.settings.Workers)), func(name string) bool { return c.settings.Workers[name].Coder == "" })
	if len(names) == 0 {
		return nil
	}
	if dir, err := projectfile.NearestFolder(); err == nil && con.NamedProject() == "" {
		c.top, _ = gitrepo.Top(dir)
	}
	c.lookAtAgents(ctx, v)
	each := make([][]finding, len(names))
	var trials sync.WaitGroup
	for i, name := range names {
		trials.Go(func() {
			each[i] = c.checkWorker(ctx, c.settings.Workers[name])
			for j := range each[i] {
				each[i][j].Worker, each[i][j].Detail = name, "worker "+name+": "+each[i][j].Detail
			}
		})
	}
	trials.Wait()
	findings := slices.Concat(each...)
	if slices.ContainsFunc(names, func(name string) bool { return c.settings.Workers[name].Image != "" }) {
		findings = append(findings, checkBd())
	}
	return findings
}

// findSettings prefers the folder's workers, which the next run would store. Other checks report why either cannot be read.
func findSettings(ctx context.Context, con *console.Console, v *probe) (_ client.Settings, fromFolder bool) {
	if file, err := projectfile.LoadForBeads(); err == nil && len(file.Settings.Workers) > 0 && con.NamedProject() == "" {
		return file.Settings, true
	}
	project, err := con.Project()
	if err != nil || v.err != nil {
		return client.Settings{}, false
	}
	reply, err := v.api.GetProjectWithResponse(ctx, project)
	if err != nil {
		return client.Settings{}, false
	}
	return client.Settings{Workers: reply.JSON200.Workers, Repository: reply.JSON200.Repository}, false
}

func (c *coderChecks) lookAtAgents(ctx context.Context, v *probe) {
	c.ownStack = v.controller.Local
	c.runsWorkers = c.ownStack || isLoopback(v.controller.URL)
	if v.err != nil {
		return
	}
	agents, err := client.Collect(v.api.Agents(ctx, client.ListAgentsParams{}), 0)
	if err != nil {
		return
	}
	agents = slices.DeleteFunc(agents, func(a client.Agent) bool { return a.State != client.AgentStateOnline })
	if cfg, err := localstack.AgentConfig(); err == nil && v.controller.Local && len(agents) == 0 {
		agents = []client.Agent{{Secrets: cfg.Secrets}}
	}
	if len(agents) > 0 {
		c.offered = map[string]bool{}
	}
	hostname, _ := os.Hostname() // It is an agent's default id.
	for _, agent := range agents {
		c.runsWorkers = c.runsWorkers || agent.ID == hostname
		c.runsProcesses = c.runsProcesses || agent.ID == hostname && slices.Contains(agent.Runtimes, "process")
		for _, secret := range agent.Secrets {
			c.offered[strings.TrimSpace(secret)] = true
		}
	}
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	return ip.IsLoopback() || parsed.Hostname() == "localhost"
}

func (c *coderChecks) checkWorker(ctx context.Context, w client.Worker) []finding {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	findings := []finding{c.checkTool(ctx, w)}
	findings[0].Check = "coder"
	if login, found := c.checkLogin(w); found {
		login.Check = "login"
		findings = append(findings, login)
	}
	return findings
}

// checkTool starts a worker's tool with its flags, no secrets and an empty task, at which it stops before calling a model.
func (c *coderChecks) checkTool(ctx context.Context, w client.Worker) finding {
	name := coder.Name(w.Coder)
	tool := name.Tool()
	if tool == nil {
		return newFinding(failed, "%q is not a coder", name).withFix("Name claude, codex, gemini or plain.")
	}
	if tool.Program == "" {
		return newFinding(skipped, "a plain coder has no flags, and starting it might cost money")
	}
	// A controller's admin may choose what runs on its agents' hosts, but not on every host that looks at it.
	gainsAccess := len(w.Mounts) > 0 || w.Image == "" && len(w.Command)+len(w.Env) > 0 && !c.runsProcesses
	if gainsAccess && !c.fromFolder && !c.ownStack {
		return newFinding(skipped, "its command, variables or mounts come from the controller: run doctor in the project's folder")
	}
	command, found := c.command(w, tool)
	if !found {
		return newFinding(skipped, "its command needs files that only an attempt has")
	}
	invocation := tool.Invocation(coder.Options{
		Model: w.Model, Container: w.Image != "", Unconfined: w.Unconfined, MaxCostUSD: new(0.01), GateCommand: c.gateCommand(), Dirs: []string{os.TempDir()},
	})
	t := trial{worker: w, command: slices.Concat(command, invocation.Args), env: map[string]string{}}
	maps.Copy(t.env, invocation.Env)
	maps.Copy(t.env, w.Env)
	run, where, install := t.onHost, "on this host", "Install it where agents have it on PATH: npm install -g "+tool.Package
	if w.Image != "" {
		run, where, install = t.inContainer, "in "+w.Image, "Install it in the image; `heddle init --dockerfile` writes a Dockerfile that does."
	}
	output, exitCode, err := run(ctx)
	missing := exitCode == exitNotFound
	switch {
	case ctx.Err() != nil:
		return newFinding(failed, "%s did not end within %s %s, though it had no task", command[0], trialTimeout, where).withFix("Run it by hand, and see what it waits for.")
	case errors.Is(err, errNoEngine):
		return newFinding(skipped, "trying %s needs Docker on this host", w.Image)
	case errors.Is(err, errNoImage):
		return newFinding(warning, "this host does not have the image %s", w.Image).withFix("Build or pull it, and run doctor again.")
	case missing && w.Image == "" && !c.runsWorkers:
		return newFinding(warning, "%s is not found %s", command[0], where).withFix("Run doctor on a host that has an agent.")
	case missing:
		return newFinding(failed, "%s is not found %s%s", command[0], where, excerptOf(output)).withFix(install)
	case err != nil:
		return newFinding(failed, "%s cannot be started %s: %v", command[0], where, err)
	}
	if !coder.TookFlags(name, output, exitCode) {
		return newFinding(failed, "%s exits %d %s%s", command[0], exitCode, where, excerptOf(output)).
			withFix("If it refuses a flag, update it: npm install -g " + tool.Package + "\nIt was run as: " + shell.Line(t.command...))
	}
	return newFinding(passed, "%s starts %s, and takes its flags", command[0], where)
}

func excerptOf(output []byte) string {
	const limit = 300
	text := strings.Join(strings.Fields(string(output)), " ")
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.TrimSuffix(": "+text, ": ")
}

// command returns what precedes the tool's flags. A trial has no checkout, so the working copy's files stand for a checkout's.
func (c *coderChecks) command(w client.Worker, tool *coder.Tool) (command []string, found bool) {
	if len(w.Command) == 0 {
		return []string{tool.Program}, true
	}
	command = slices.Clone(w.Command)
	checksOut := c.settings.Repository != nil && (w.Checkout == nil || *w.Checkout)
	for i, word := range command {
		if _, supplied := w.Files[word]; supplied || mayBeUploaded(w, i, word) {
			return nil, false
		}
		if !checksOut || filepath.IsAbs(word) || i == 0 && !strings.Contains(word, "/") {
			continue
		}
		path := filepath.Join(c.top, w.Workdir, word)
		info, err := os.Stat(path)
		isFile := c.top != "" && err == nil && info.Mode().IsRegular()
		switch {
		case isFile && w.Image == "":
			command[i] = path
		case isFile || i == 0:
			return nil, false
		}
	}
	return command, true
}

func (c *coderChecks) gateCommand() []string {
	if c.settings.Repository == nil {
		return nil
	}
	return c.settings.Workers[c.settings.Repository.Gate].Command
}

// checkLogin has a finding only where a login seems to be missing. Whether a key is good, only a paid call could tell.
func (c *coderChecks) checkLogin(w client.Worker) (f finding, found bool) {
	for _, secret := range w.Secrets {
		if c.offered != nil && !c.offered[secret] {
			return newFinding(warning, "no agent offers the secret %s", secret).
				withFix("Export it where `heddle run`, `heddle up` or agentd starts, with HEDDLE_AGENT_SECRETS=" + strings.Join(w.Secrets, ",") + "."), true
		}
	}
	tool := coder.Name(w.Coder).Tool()
	if tool == nil || tool.LoginVariables == nil {
		return finding{}, false
	}
	// Any of these may bring a login of a kind that is not known here, such as a cloud provider's.
	if len(w.Secrets)+len(w.Env)+len(w.Mounts)+len(w.Files)+len(w.Command) > 0 {
		return finding{}, false
	}
	fix := "add secrets: [" + tool.LoginVariables[0] + "] to the worker in heddle.yaml, and export that variable."
	if !c.ownStack {
		fix += " Each agentd also needs its name in HEDDLE_AGENT_SECRETS."
	}
	if w.Image != "" {
		return newFinding(warning, "it has no secret, so its container has no key").withFix("Unless the image has a login, " + fix), true
	}
	home, _ := os.UserHomeDir()
	if _, err := os.Stat(filepath.Join(home, tool.LoginFile)); err != nil && c.runsWorkers {
		return newFinding(warning, "it has no secret, and there is no ~/%s", tool.LoginFile).withFix("Log in with " + tool.Program + ", or " + fix), true
	}
	return finding{}, false
}

func checkBd() finding {
	path, err := bdbinary.Find()
	f := newFinding(passed, "coders in this host's containers get %s", path)
	if err != nil {
		f = newFinding(warning, "coders in this host's containers will have no bd, so they cannot read or file beads").withFix(err.Error())
	}
	f.Check = "bd"
	return f
}

// mayBeUploaded reports whether a word of a worker's command may name one of its uploaded files.
func mayBeUploaded(w client.Worker, i int, word string) bool {
	hasUpload := len(w.Upload) > 0 || w.UploadID != ""
	return hasUpload && !filepath.IsAbs(word) && !strings.HasPrefix(word, "-") && (i > 0 || strings.Contains(word, "/"))
}

package doctorcmd

import (
	"context"
	"slices"

	"github.com/heddle-run/heddle/agentd/gitmirror"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/localstack"
	"github.com/heddle-run/heddle/internal/rules/placement"
)

// checkLanding has findings only for a project with a repository.
func checkLanding(ctx context.Context, con *console.Console, v *probe) []finding {
	project, err := con.Project()
	if err != nil {
		return nil
	}
	repository := findRepository(ctx, con, v, project)
	if repository == nil {
		return nil
	}
	git, hosts := checkGit(ctx, v), checkRepository(ctx, v, project, repository.URL)
	git.Check, hosts.Check = "git", "repository"
	return []finding{git, hosts}
}

// findRepository prefers the folder's file, which the next run would store. Other checks report why either cannot be read.
func findRepository(ctx context.Context, con *console.Console, v *probe, project string) *client.Repository {
	if file, err := projectfile.LoadForBeads(); err == nil && file.Settings.Repository != nil && con.NamedProject() == "" {
		return file.Settings.Repository
	}
	if v.err != nil {
		return nil
	}
	reply, err := v.api.GetProjectWithResponse(ctx, project)
	if err != nil {
		return nil
	}
	return reply.JSON200.Repository
}

func checkGit(ctx context.Context, v *probe) finding {
	err := gitmirror.Check(ctx)
	switch {
	case err == nil:
		return newFinding(passed, "this host's is new enough")
	case v.controller.Local:
		return newFinding(failed, "%v", err).withFix("Install a current git: the local stack's agents make checkouts with it.")
	}
	return newFinding(warning, "%v", err).withFix("To run agentd on this host, install a current git. Commands need none.")
}

func checkRepository(ctx context.Context, v *probe, project, url string) finding {
	if v.err != nil {
		return newFinding(skipped, "it needs the controller and a token")
	}
	if isUnreachable(ctx, v.api, project) {
		return newFinding(warning, "a host's git could not use %s", url).withFix("The inbox has its words.")
	}
	agents, err := client.Collect(v.api.Agents(ctx, client.ListAgentsParams{}), 0)
	if err != nil {
		return newFinding(skipped, "%v", err)
	}
	agents = slices.DeleteFunc(agents, func(a client.Agent) bool { return a.State != client.AgentStateOnline || !a.Enabled })
	if v.controller.Local && len(agents) == 0 {
		if err := localstack.CheckRepository(url); err != nil {
			return newFinding(failed, "%v", err).withFix("Correct that variable, or unset it.")
		}
		return newFinding(passed, "the local stack's agents may use %s", url)
	}
	agents = slices.DeleteFunc(agents, func(a client.Agent) bool { return !placement.AllowsRepository(a.Repositories, url) })
	if len(agents) == 0 {
		return newFinding(failed, "no agent at work may use %s", url).withFix("On a host with git and a login for it, name it in HEDDLE_AGENT_REPOSITORIES, and restart agentd.")
	}
	return newFinding(passed, "%s may use %s", console.Count(len(agents), "agent"), url)
}

// isUnreachable is false for a project that has yet to be stored.
func isUnreachable(ctx context.Context, api *client.Client, project string) bool {
	reply, err := api.GetBranchWithResponse(ctx, project)
	return err == nil && beadview.IsUnreachable(*reply.JSON200)
}

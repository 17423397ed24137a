package doctorcmd

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/localstack"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// probe is the result of one call to the controller, which tests the controller, its database and the token at once.
type probe struct {
	controller console.Controller
	api        *client.Client // It is nil if there is no controller to call.
	err        error
}

func (v *probe) status() int        { return console.Status(v.err) }
func (v *probe) databaseDown() bool { return client.Code(v.err) == "database_unavailable" }

func (v *probe) answered() bool {
	return v.err == nil || v.status() != 0 && client.Code(v.err) != "unexpected_reply"
}

func runChecks(ctx context.Context, con *console.Console) []finding {
	var v probe
	v.controller, v.err = con.Controller(ctx)
	if v.err == nil {
		v.api, v.err = con.Reader(ctx)
	}
	if v.err == nil {
		_, v.err = v.api.ListProjectsWithResponse(ctx, &client.ListProjectsParams{Limit: new(1)})
	}
	findings := []finding{checkDatabase(ctx, &v), checkController(&v), checkToken(ctx, &v), checkAgents(ctx, &v), checkDocker(ctx)}
	for i, name := range []string{"database", "controller", "token", "agents", "docker"} {
		findings[i].Check = name
	}
	inbox := checkInbox(ctx, &v)
	inbox.Check = "inbox"
	return slices.Concat(findings, checkLanding(ctx, con, &v), checkCoders(ctx, con, &v), []finding{inbox}, checkFolder(ctx, con, &v))
}

// checkFolder has a finding only where commands could not use the folder's project.
func checkFolder(ctx context.Context, con *console.Console, v *probe) []finding {
	if v.err != nil {
		return nil
	}
	err := con.CheckProject(ctx)
	if err == nil || errors.Is(err, console.ErrNoProject) {
		return nil
	}
	cause, fix, _ := strings.Cut(err.Error(), "\n")
	return []finding{{Check: "folder", Verdict: failed, Detail: cause, Fix: fix}}
}

func checkController(v *probe) finding {
	switch {
	case v.api == nil:
		return newFinding(failed, "%v", v.err).withFix("Set HEDDLE_URL and HEDDLE_TOKEN for a controller, or unset both for the local stack.")
	case !v.answered():
		return newFinding(failed, "%v", v.err).withFix("Start `heddle serve` there, or correct HEDDLE_URL. Unset it for the local stack.")
	case v.controller.Local:
		return newFinding(passed, "the local stack answers")
	default:
		return newFinding(passed, "it answers")
	}
}

func checkToken(ctx context.Context, v *probe) finding {
	switch {
	case v.status() == http.StatusUnauthorized:
		return newFinding(failed, "%v", v.err).withFix("Set HEDDLE_TOKEN to the controller's HEDDLE_ADMIN_TOKEN, or to one from `heddle token create`.")
	case v.status() == http.StatusForbidden:
		return newFinding(warning, "it is good, but is an agent's or a peer's").withFix("For other commands, set HEDDLE_TOKEN to an admin's, a member's or a reader's.")
	case v.err != nil:
		return newFinding(skipped, "it needs the controller and its database")
	}
	reply, err := v.api.GetCallerWithResponse(ctx)
	if err != nil {
		return newFinding(passed, "it is a worker's")
	}
	return newFinding(passed, "%s, with the role %s", reply.JSON200.Name, reply.JSON200.Role)
}

func checkAgents(ctx context.Context, v *probe) finding {
	if v.err != nil {
		return newFinding(skipped, "listing them needs the controller and a token")
	}
	agents, err := client.Collect(v.api.Agents(ctx, client.ListAgentsParams{}), 0)
	if err != nil {
		return newFinding(skipped, "%v", err)
	}
	unremovable, err := listUnremovable(ctx, v.api)
	if err != nil {
		return newFinding(skipped, "%v", err)
	}
	var offline, troubled []string
	usable, slots := 0, 0
	for _, a := range agents {
		switch {
		case a.State == client.AgentStateOffline:
			offline = append(offline, a.ID)
		case a.Trouble != "":
			troubled = append(troubled, a.ID+" ("+a.Trouble+")")
		case a.Enabled:
			usable, slots = usable+1, slots+a.Capacity
		}
	}
	bad := warning
	if usable == 0 {
		bad = failed
	}
	switch {
	case len(troubled) > 0:
		return newFinding(bad, "in trouble: %s", problem.Few(troubled)).withFix("Fix that on the host. The agent is tried again by itself.")
	case v.controller.Local && len(offline) == len(agents):
		return newFinding(passed, "none is running; `heddle run` and `heddle up` start their own")
	case len(agents) == 0:
		return newFinding(bad, "none has registered").withFix("Start agentd on a host, with a token from `heddle token create --role agent`.")
	case len(offline) > 0:
		return newFinding(bad, "offline: %s", problem.Few(offline)).withFix("Start agentd there. For a host that is gone for good, run `heddle agents forget ID`.")
	case usable == 0:
		return newFinding(bad, "all are disabled").withFix("Run `heddle agents enable ID`.")
	case len(unremovable) > 0:
		return newFinding(warning, "%s", localstack.DescribeUnremovable(unremovable)).withFix("Fix that on the host. The agent tries the removal again by itself.")
	}
	return newFinding(passed, "%s at work, with %s", console.Count(usable, "agent"), console.Count(slots, "slot"))
}

func listUnremovable(ctx context.Context, api *client.Client) ([]client.Peer, error) {
	peers, err := client.Collect(api.Peers(ctx, client.ListPeersParams{Holding: new(true), Limit: new(client.MaxLimit)}), 0)
	return slices.DeleteFunc(peers, func(p client.Peer) bool { return p.RemovalError == "" }), err
}

func checkDocker(ctx context.Context) finding {
	if err := agentd.DockerReachable(ctx); err != nil {
		return newFinding(warning, "%v", err).withFix("To run containers on this host, start Docker, join its group or set DOCKER_HOST. Host processes need none.")
	}
	return newFinding(passed, "this host's engine answers")
}

func checkInbox(ctx context.Context, v *probe) finding {
	if v.err != nil {
		return newFinding(skipped, "reading it needs the controller and a token")
	}
	items, err := client.Collect(v.api.Inbox(ctx, client.ListInboxParams{WithAgents: new(true), Limit: new(client.MaxLimit)}), 0)
	switch {
	case err != nil:
		return newFinding(skipped, "%v", err)
	case len(items) == 0:
		return newFinding(passed, "nothing needs a person")
	}
	f := newFinding(warning, "it has %s", console.Count(len(items), "item"))
	f.Items = items
	return f
}

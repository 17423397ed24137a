package doctorcmd

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/cli/console"
	"github.com/heddle-run/heddle/internal/localstack"
	"github.com/heddle-run/heddle/internal/problem"
)

// visit is one call to the controller, which tells of it, its database and the token at once.
type visit struct {
	controller console.Controller
	api        *client.Client // nil if there is no controller to call
	err        error
}

func (v *visit) status() int        { return console.Status(v.err) }
func (v *visit) databaseDown() bool { return client.Code(v.err) == "database_unavailable" }

func (v *visit) answered() bool {
	return v.err == nil || v.status() != 0 && client.Code(v.err) != "unexpected_reply"
}

func examine(ctx context.Context, con *console.Console) []finding {
	var v visit
	if v.controller, v.err = con.Controller(ctx); v.err == nil {
		v.api, v.err = con.Reader(ctx)
	}
	if v.err == nil {
		_, v.err = v.api.ListProjectsWithResponse(ctx, &client.ListProjectsParams{Limit: new(1)})
	}
	findings := []finding{checkDatabase(ctx, &v), checkController(&v), checkToken(ctx, &v), checkAgents(ctx, &v), checkDocker(ctx), checkInbox(ctx, &v)}
	for i, name := range []string{"database", "controller", "token", "agents", "docker", "inbox"} {
		findings[i].Check = name
	}
	return append(findings, checkFolder(ctx, con, &v)...)
}

// checkFolder has a finding only where commands could not use the folder's project.
func checkFolder(ctx context.Context, con *console.Console, v *visit) []finding {
	if v.err != nil {
		return nil
	}
	err := con.CheckProject(ctx)
	if err == nil || errors.Is(err, console.ErrNoProject) {
		return nil
	}
	cause, waysOn, _ := strings.Cut(err.Error(), "\n")
	return []finding{{Check: "folder", Verdict: broken, Detail: cause, Mend: waysOn}}
}

func checkController(v *visit) finding {
	switch {
	case v.api == nil:
		return found(broken, "%v", v.err).mend("Set HEDDLE_URL and HEDDLE_TOKEN for a controller, or unset both for the local stack.")
	case !v.answered():
		return found(broken, "%v", v.err).mend("Start `heddle serve` there, or correct HEDDLE_URL. Unset it for the local stack.")
	case v.controller.Local:
		return found(fine, "the local stack answers")
	default:
		return found(fine, "it answers")
	}
}

func checkToken(ctx context.Context, v *visit) finding {
	switch {
	case v.status() == http.StatusUnauthorized:
		return found(broken, "%v", v.err).mend("Set HEDDLE_TOKEN to the controller's HEDDLE_ADMIN_TOKEN, or to one from `heddle token create`.")
	case v.status() == http.StatusForbidden:
		return found(warning, "it is good, but is an agent's or a peer's").mend("For other commands, set HEDDLE_TOKEN to an admin's, a member's or a reader's.")
	case v.err != nil:
		return found(skipped, "it needs the controller and its database")
	}
	reply, err := v.api.GetCallerWithResponse(ctx)
	if err != nil {
		return found(fine, "it is a worker's")
	}
	return found(fine, "%s, with the role %s", reply.JSON200.Name, reply.JSON200.Role)
}

func checkAgents(ctx context.Context, v *visit) finding {
	if v.err != nil {
		return found(skipped, "listing them needs the controller and a token")
	}
	agents, err := client.Collect(v.api.Agents(ctx, client.ListAgentsParams{}), 0)
	if err != nil {
		return found(skipped, "%v", err)
	}
	unremovable, err := listUnremovable(ctx, v.api)
	if err != nil {
		return found(skipped, "%v", err)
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
		bad = broken
	}
	switch {
	case len(troubled) > 0:
		return found(bad, "in trouble: %s", problem.Few(troubled)).mend("Mend that on the host. The agent is tried again by itself.")
	case v.controller.Local && len(offline) == len(agents):
		return found(fine, "none is running; `heddle run` and `heddle up` start their own")
	case len(agents) == 0:
		return found(bad, "none has registered").mend("Start agentd on a host, with a token from `heddle token create --role agent`.")
	case len(offline) > 0:
		return found(bad, "offline: %s", problem.Few(offline)).mend("Start agentd there. For a host that is gone for good, run `heddle agents forget ID`.")
	case usable == 0:
		return found(bad, "all are disabled").mend("Run `heddle agents enable ID`.")
	case len(unremovable) > 0:
		return found(warning, "%s", localstack.DescribeUnremovable(unremovable)).mend("Fix that on the host. The agent tries the removal again by itself.")
	}
	return found(fine, "%s at work, with %s", console.Count(usable, "agent"), console.Count(slots, "slot"))
}

func listUnremovable(ctx context.Context, api *client.Client) ([]client.Peer, error) {
	peers, err := client.Collect(api.Peers(ctx, client.ListPeersParams{Holding: new(true), Limit: new(client.MaxLimit)}), 0)
	return slices.DeleteFunc(peers, func(p client.Peer) bool { return p.RemovalError == "" }), err
}

func checkDocker(ctx context.Context) finding {
	if err := agentd.DockerReachable(ctx); err != nil {
		return found(warning, "%v", err).mend("To run containers on this host, start Docker, join its group or set DOCKER_HOST. Host processes need none.")
	}
	return found(fine, "this host's engine answers")
}

func checkInbox(ctx context.Context, v *visit) finding {
	if v.err != nil {
		return found(skipped, "reading it needs the controller and a token")
	}
	items, err := client.Collect(v.api.Inbox(ctx, client.ListInboxParams{WithAgents: new(true), Limit: new(client.MaxLimit)}), 0)
	switch {
	case err != nil:
		return found(skipped, "%v", err)
	case len(items) == 0:
		return found(fine, "nothing needs a person")
	}
	f := found(warning, "it has %s", console.Count(len(items), "item"))
	f.Items = items
	return f
}

package contract

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	api "github.com/heddle-run/heddle/e2e/contract/ogenclient"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

const project = "shop"

type token string

func (t token) Bearer(context.Context, api.OperationName) (api.Bearer, error) {
	return api.Bearer{Token: string(t)}, nil
}

// as returns a call's reply as the expected type, and panics as testkit.Must does on any other. The client has already
// checked the reply against its schema.
func as[T any](reply any, err error) *T {
	expected, ok := testkit.Must(reply, err).(*T)
	if !ok {
		panic(fmt.Sprintf("the reply is %T, not %T: %+v", reply, expected, reply))
	}
	return expected
}

func ids(page *api.BeadPage) (list []string) {
	for _, bead := range page.Items {
		list = append(list, bead.ID)
	}
	return list
}

// The test claims one bead itself, agentd runs the others, and the test judges their epic.
func TestAClientMadeByOgenDrivesAGraph(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), rig.NewCluster(t, rig.Options{})
	cluster.StartAgent("host", 2)
	c := testkit.Must(api.NewClient(cluster.URL+"/api/v1", token(cluster.Token)))
	epic := api.NewOptString("epic")

	as[api.PutProjectCreated](c.PutProject(ctx, &api.Settings{
		Workers: api.NewOptSettingsWorkers(api.SettingsWorkers{"default": {
			Command: []string{"sh", "-c", `echo "working on $HEDDLE_BEAD_ID"; echo '{"output": [1, 2]}' >"$HEDDLE_RESULT_FILE"`},
			Timeout: api.NewOptDuration("10m"),
		}}),
		EpicValidation: api.NewOptEpicValidation(api.EpicValidation{DocsUpdate: api.NewOptBool(false)}),
	}, api.PutProjectParams{Project: project}))
	for _, bead := range []api.NewBead{
		{ID: epic, Title: "A shop", Type: epic},
		{ID: api.NewOptString("design"), Title: "Design it", Parent: epic},
		{ID: api.NewOptString("server"), Title: "Write the server", Parent: epic, DependsOn: []string{"design"}, Labels: []string{"code", "back"}},
		{ID: api.NewOptString("client"), Title: "Write the client", Parent: epic, DependsOn: []string{"design"}, Labels: []string{"code"}},
	} {
		as[api.Bead](c.CreateBead(ctx, &bead, api.CreateBeadParams{Project: project}))
	}
	labelled := as[api.BeadPage](c.ListBeads(ctx, api.ListBeadsParams{Project: project, Label: []string{"code", "back"}}))
	if got := ids(labelled); !slices.Equal(got, []string{"server"}) {
		t.Errorf("%v have both labels, want only server", got)
	}

	refusal := as[api.ClaimBeadConflict](c.ClaimBead(ctx, &api.ClaimRequest{}, api.ClaimBeadParams{Project: project, ID: "server"}))
	if refusal.Code != "blocked" || !strings.Contains(refusal.Detail, "design") {
		t.Errorf("the claim of a blocked bead got %+v", refusal)
	}
	as[api.Bead](c.ClaimBead(ctx, &api.ClaimRequest{Lease: api.NewOptDuration("1h")}, api.ClaimBeadParams{Project: project, ID: "design"}))
	as[api.Bead](c.CloseBead(ctx, api.OptCloseRequest{}, api.CloseBeadParams{Project: project, ID: "design"}))

	as[api.Project](c.UpdateDispatch(ctx, &api.DispatchPatch{Enabled: api.NewOptBool(true)}, api.UpdateDispatchParams{Project: project}))
	judge := func(verdict api.Verdict) *api.Epic {
		testkit.Eventually(t, func() error {
			if now := as[api.Epic](c.GetEpic(ctx, api.GetEpicParams{Project: project, ID: "epic"})); now.State != api.EpicStateAwaitingVerdict {
				return fmt.Errorf("the epic is %+v", now)
			}
			return nil
		})
		return as[api.Epic](c.PostVerdict(ctx, &verdict, api.PostVerdictParams{Project: project, ID: "epic"}))
	}
	judge(api.Verdict{Met: false, Gaps: []api.Gap{{Title: "Take payments"}}})
	if end := judge(api.Verdict{Met: true}); end.State != api.EpicStateClosed || end.ClosedChildren != 4 || len(end.Rounds) != 2 {
		t.Errorf("the epic ended as %+v, want it closed with four children after two rounds", end)
	}

	if server := as[api.Bead](c.GetBead(ctx, api.GetBeadParams{Project: project, ID: "server"})); strings.ReplaceAll(server.Output.String(), " ", "") != "[1,2]" {
		t.Errorf("the server's output is %s", server.Output)
	}
	var logs []string
	for params := (api.ListPeersParams{Limit: api.NewOptInt(2)}); ; {
		page := as[api.PeerPage](c.ListPeers(ctx, params))
		for _, peer := range page.Items {
			log := as[api.GetPeerLogsOK](c.GetPeerLogs(ctx, api.GetPeerLogsParams{Peer: peer.ID}))
			logs = append(logs, string(testkit.Must(io.ReadAll(log))))
		}
		if page.Next.Null {
			break
		}
		params.After = api.NewOptString(string(page.Next.Value))
	}
	if len(logs) != 3 || !slices.Contains(logs, "working on server\n") || !slices.Contains(logs, "working on client\n") {
		t.Errorf("the peers printed %q, want a line each for the server, the client and the gap", logs)
	}
}

package dashboard

import (
	"strconv"

	"github.com/a-h/templ"
	"github.com/oapi-codegen/nullable"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
)

// peersOfAgent is the most peers that an agent's page lists.
const peersOfAgent = 200

func loadFleet(v *visit) (view.Fleet, error) {
	return client.Collect(v.api.Agents(v.Context(), client.ListAgentsParams{Limit: new(client.MaxLimit)}), 0)
}

func agents(v *visit) (view.Page, error) {
	fleet, err := loadFleet(v)
	return view.Agents(fleet, view.AgentFilter{Text: v.text("q"), Show: v.text("show"), Page: v.number("page", 1, 1, len(fleet)+1)}), err
}

func agent(v *visit) (view.Page, error) {
	a, err := v.api.GetAgentWithResponse(v.Context(), v.PathValue("agent"))
	if err != nil {
		return view.Page{}, err
	}
	peers, err := client.Collect(v.api.Peers(v.Context(), client.ListPeersParams{Agent: &a.JSON200.ID, Holding: new(true), Limit: new(peersOfAgent)}), peersOfAgent)
	return view.Agent(*a.JSON200, peers), err
}

func agentDialog(v *visit) (templ.Component, error) {
	a, err := v.api.GetAgentWithResponse(v.Context(), v.PathValue("agent"))
	if err != nil {
		return nil, err
	}
	switch v.PathValue("dialog") {
	case "settings":
		return view.AgentSettings(*a.JSON200), nil
	case "drain":
		return view.AgentDrain(*a.JSON200), nil
	case "forget":
		return view.AgentForget(*a.JSON200), nil
	}
	return nil, errNoPage
}

func setCapacity(v *visit) (outcome, error) {
	id, capacity := v.PathValue("agent"), nullable.NewNullNullable[int]()
	done := noticef("%s goes back to its CLI default", id)
	if v.text("source") != "default" {
		n, err := strconv.Atoi(v.text("capacity"))
		if err != nil || n < 1 {
			return outcome{}, invalid("capacity", "Enter a whole number, 1 or more. To start nothing here, disable the agent.")
		}
		capacity.Set(n)
		done = noticef("Capacity of %s set to %d", id, n)
	}
	_, err := v.api.SetAgentCapacityWithResponse(v.Context(), id, client.CapacityRequest{Capacity: capacity})
	return done, err
}

func setEnabled(enabled bool) func(*visit) (outcome, error) {
	return func(v *visit) (outcome, error) {
		id := v.PathValue("agent")
		_, err := v.api.SetAgentEnabledWithResponse(v.Context(), id, client.EnabledRequest{Enabled: enabled})
		if enabled {
			return noticef("%s takes new peers again", id), err
		}
		return noticef("%s takes no new peers", id), err
	}
}

func drainAgent(v *visit) (outcome, error) {
	if v.text("deadline") == "" {
		return outcome{}, invalid("deadline", "Enter a duration, such as 10m, or 0s to stop them now.")
	}
	_, err := v.api.DrainAgentWithResponse(v.Context(), v.PathValue("agent"), client.DrainRequest{Deadline: v.text("deadline")})
	return noticef("Draining %s", v.PathValue("agent")), atField("deadline", err)
}

func forgetAgent(v *visit) (outcome, error) {
	_, err := v.api.ForgetAgentWithResponse(v.Context(), v.PathValue("agent"))
	return outcome{Location: "/agents"}, err
}

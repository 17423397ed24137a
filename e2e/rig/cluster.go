package rig

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// Options shape a cluster. The zero value is one replica on a database of its own.
type Options struct {
	Replicas int
	// DatabaseURL is for a test that brings its own, such as a pgtest.Server's that it will crash.
	DatabaseURL string
	// Env is added to each replica's, as in HEDDLE_LOST_AFTER=3s.
	Env []string
}

// Cluster is replicas of `heddle serve` on one database.
type Cluster struct {
	// API calls whichever replica answers, as the admin.
	API      *client.Client
	Replicas []*Replica
	// URL lists the replicas as HEDDLE_URL does, and Token is the admin's.
	URL, Token  string
	DatabaseURL string

	t testing.TB
}

// Replica is one `heddle serve`.
type Replica struct {
	*Process
	URL string
}

// NewCluster starts the replicas together, and returns once each is ready.
func NewCluster(tb testing.TB, options Options) *Cluster {
	tb.Helper()
	c := &Cluster{t: tb, Token: rand.Text(), DatabaseURL: options.DatabaseURL}
	if c.DatabaseURL == "" {
		c.DatabaseURL = controllertest.Migrated.URL(tb)
	}
	var urls []string
	for range max(options.Replicas, 1) {
		address := FreeAddress()
		env := []string{"HEDDLE_DATABASE_URL=" + c.DatabaseURL, "HEDDLE_ADMIN_TOKEN=" + c.Token, "HEDDLE_LISTEN=" + address}
		replica := &Replica{Start(tb, "heddle", append(env, options.Env...), "serve"), "http://" + address}
		c.Replicas, urls = append(c.Replicas, replica), append(urls, replica.URL)
	}
	for _, replica := range c.Replicas {
		replica.awaitReady()
	}
	c.URL = strings.Join(urls, ",")
	c.API = testkit.Must(client.New(client.Config{URL: c.URL, Token: c.Token, RetryFor: time.Minute}))
	return c
}

// Restart is Process.Restart, and returns once the replica is ready at the same address.
func (r *Replica) Restart() {
	r.t.Helper()
	r.Process.Restart()
	r.awaitReady()
}

func (r *Replica) awaitReady() {
	r.t.Helper()
	r.Until(func() error {
		reply, err := http.Get(r.URL + "/readyz")
		if err != nil {
			return err
		}
		reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
			return fmt.Errorf("%s/readyz answers %s", r.URL, reply.Status)
		}
		return nil
	})
}

// StartAgent starts an agentd with a token and a state folder of its own, and
// returns once it is online. It runs host processes and knows every replica,
// unless env says otherwise: HEDDLE_AGENT_RUNTIMES=docker, HEDDLE_URL=….
func (c *Cluster) StartAgent(id string, capacity int, env ...string) *Process {
	c.t.Helper()
	token := testkit.Must(c.API.CreateTokenWithResponse(c.t.Context(), nil, client.NewToken{Role: client.RoleAgent, AgentID: id}))
	agent := Start(c.t, "agentd", slices.Concat([]string{
		"HEDDLE_URL=" + c.URL, "HEDDLE_TOKEN=" + token.JSON201.Secret, "HEDDLE_AGENT_ID=" + id, "HEDDLE_AGENT_RUNTIMES=process",
		"HEDDLE_AGENT_CAPACITY=" + strconv.Itoa(capacity), "HEDDLE_AGENT_STATE_DIR=" + Dir(c.t),
	}, env))
	agent.Until(func() error {
		reply, err := c.API.GetAgentWithResponse(c.t.Context(), id)
		if err == nil && reply.JSON200.State != client.AgentStateOnline {
			return fmt.Errorf("agent %s is %s", id, reply.JSON200.State)
		}
		return err
	})
	return agent
}

// Heddle starts a command against the cluster, as the admin.
func (c *Cluster) Heddle(args ...string) *Process {
	c.t.Helper()
	return Start(c.t, "heddle", []string{"HEDDLE_URL=" + c.URL, "HEDDLE_TOKEN=" + c.Token}, args...)
}

// AwaitIdle waits until no agent has a slot occupied.
func (c *Cluster) AwaitIdle() {
	c.t.Helper()
	testkit.Eventually(c.t, func() error {
		for agent, err := range c.API.Agents(c.t.Context(), client.ListAgentsParams{}) {
			if err != nil {
				return err
			}
			if agent.Occupied != 0 {
				return fmt.Errorf("agent %s has %d slots occupied", agent.ID, agent.Occupied)
			}
		}
		return nil
	})
}

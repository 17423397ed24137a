package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/agentd/docker"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

// Each container appends to one file, which orders all their starts and ends without a clock. None ends until five have
// started, so the fleet must fill up.
const recordingWorker = `
set -e
echo "start $HEDDLE_BEAD_ID $HEDDLE_AGENT_ID $HEDDLE_TOKEN" >>/record/log
wget -q -O- --header "Authorization: Bearer $HEDDLE_TOKEN" --header "Content-Type: application/json" \
	--post-data '{"text": "hello"}' "$HEDDLE_URL/api/v1/projects/$HEDDLE_PROJECT/beads/$HEDDLE_BEAD_ID/comments"
until [ "$(grep -c ^start /record/log)" -ge 5 ]; do sleep 0.1; done
echo "end $HEDDLE_BEAD_ID $HEDDLE_AGENT_ID $HEDDLE_TOKEN" >>/record/log
`

func TestFiftyBeadsRunInContainersThroughTwoReplicasAndTwoAgents(t *testing.T) {
	t.Parallel()
	image := dockertest.Busybox(t)
	cluster := rig.NewCluster(t, rig.Options{Replicas: 2})
	// The ids are this test's alone, since they pick out its containers on a shared engine.
	suffix := strings.TrimSuffix(strings.TrimPrefix(image, "heddle-test"), ":1")
	large, small := "large"+suffix, "small"+suffix
	capacities := map[string]int{large: 3, small: 2}
	for i, id := range []string{large, small} {
		cluster.StartAgent(id, capacities[id], "HEDDLE_URL="+cluster.Replicas[i].URL, "HEDDLE_AGENT_RUNTIMES=docker", "HEDDLE_AGENT_BIND_MOUNTS=true", "HEDDLE_AGENT_HOST_NETWORK=true")
	}
	needs, beads := randomGraph(50)
	dir := rig.Folder(t, map[string]string{"record/log": "", "record/work.sh": recordingWorker, "heddle.yaml": `
name: fifty
dispatch: {maxAttempts: 1}
workers:
  default: &default {image: "` + image + `", user: "` + fmt.Sprint(os.Getuid()) + `", command: [sh, /record/work.sh], mounts: [{source: record, target: /record}]}
  hosted: {<<: *default, network: host}
beads:
` + beads})

	cluster.Heddle("run", dir).Exits(0, "50 of 50 beads done")

	record := replay(t, string(testkit.Must(os.ReadFile(filepath.Join(dir, "record", "log")))), needs)
	if len(record.ended) != 50 || len(record.tokens) != 50 || record.tokens[cluster.Token] {
		t.Errorf("%d beads ended, with %d different tokens; want 50, each with one of its own", len(record.ended), len(record.tokens))
	}
	if diff := cmp.Diff(capacities, record.peak); diff != "" {
		t.Errorf("the most containers at once (-want +got):\n%s", diff)
	}
	peers := testkit.Must(client.Collect(cluster.API.Peers(t.Context(), client.ListPeersParams{}), 0))
	if len(peers) != 50 {
		t.Errorf("there were %d peers, want 50", len(peers))
	}
	for _, peer := range peers {
		comments := testkit.Must(client.Collect(cluster.API.Comments(t.Context(), "fifty", peer.BeadID, client.ListCommentsParams{}), 0))
		if len(comments) != 1 || comments[0].Author != "peer "+peer.ID {
			t.Errorf("%s has the comments %+v, want one by its peer %s", peer.BeadID, comments, peer.ID)
		}
	}
	for id := range capacities {
		if occupied := testkit.Must(cluster.API.GetAgentWithResponse(t.Context(), id)).JSON200.Occupied; occupied != 0 {
			t.Errorf("%s has %d slots occupied after the run", id, occupied)
		}
		if left := dockertest.Containers(t, docker.LabelAgent+"="+id); len(left) != 0 {
			t.Errorf("the engine still holds %d containers of %s", len(left), id)
		}
	}
}

// randomGraph has more roots than the fleet has slots. Every other bead needs up to three earlier ones.
// A third reach the controller from a network of their own, and the rest from the host's.
func randomGraph(size int) (needs map[string][]string, yaml string) {
	const roots = 8
	random, needs := rand.New(rand.NewPCG(1, 2)), map[string][]string{}
	for i := range size {
		id := fmt.Sprintf("b%d", i)
		if i >= roots {
			for _, earlier := range random.Perm(i)[:1+random.IntN(3)] {
				needs[id] = append(needs[id], fmt.Sprintf("b%d", earlier))
			}
		}
		// Later beads are more urgent, so that only their edges hold them back.
		yaml += fmt.Sprintf("  - {id: %s, title: Bead %d, priority: %d, labels: ['worker:%s'], dependsOn: [%s]}\n",
			id, i, 4-5*i/size, []string{"default", "hosted", "hosted"}[i%3], strings.Join(needs[id], ", "))
	}
	return needs, yaml
}

type containersRecord struct {
	started, ended, tokens map[string]bool
	peak                   map[string]int // by agent
}

// replay checks that each bead started once, and only after all that it needs had ended.
func replay(t *testing.T, log string, needs map[string][]string) containersRecord {
	t.Helper()
	r := containersRecord{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]int{}}
	running := map[string]int{}
	for line := range strings.Lines(log) {
		var what, bead, agent, token string
		if _, err := fmt.Sscan(line, &what, &bead, &agent, &token); err != nil {
			t.Fatalf("a container recorded %q: %v", line, err)
		}
		if what == "end" {
			r.ended[bead] = true
			running[agent]--
			continue
		}
		if r.started[bead] {
			t.Errorf("%s ran twice", bead)
		}
		for _, needed := range needs[bead] {
			if !r.ended[needed] {
				t.Errorf("%s started before %s had ended", bead, needed)
			}
		}
		running[agent]++
		r.started[bead], r.tokens[token], r.peak[agent] = true, true, max(r.peak[agent], running[agent])
	}
	return r
}

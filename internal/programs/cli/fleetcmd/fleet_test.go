package fleetcmd_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestAgentsShowWhereTheirCapacityComesFromAndWhetherItIsApplied(t *testing.T) {
	s := newShell(t)
	s.ok("agents", "^No agents")
	s.ok("agents --json", `^\[\]$`)
	a := s.Agent("lab-1", 4, func(r *client.Registration) { r.Labels = []string{"gpu\x1b[2J"} })
	s.Run("{action: join, count: 3, parallel: true, peer: {image: x}}")
	a.AwaitCount(3)
	s.ok("agents list", `^lab-1 online 3/4 \(75%\) 4 \(default\) docker,process gpu\\x1b\[2J$`)

	s.ok("agents capacity lab-1 10", `10 \(override of 4\) Applying…`)
	s.ok("agents", `3/4 \(75%\) 10 \(override of 4\) Applying…`)
	a.Sync()
	a.Sync()
	s.ok("agents show lab-1", `^In use 3/10 \(30%\)$`, `^Capacity 10 \(override of 4\)$`)
	s.ok("agents capacity lab-1 2", "It holds 3 peers. None is stopped")
	s.ok("agents capacity lab-1 default --json", `"capacityOverride": null`)

	s.fails("agents capacity lab-1 0", `"0" is not a capacity`)
	s.fails("agents capacity lab-1", `usage: heddle agents capacity AGENT NUMBER\|default`)
	s.fails("agents capcity", "did you mean capacity")
	s.fails("agents disable lab-1 --readonly", "--readonly forbids")
}

func TestAgentsShowTheirHostsFiguresAndGPUsBesideTheirCapacity(t *testing.T) {
	s := newShell(t)
	a := s.Agent("lab-1", 4, func(r *client.Registration) {
		r.Gpus = []string{"0", "1", "2"}
		r.Host = &client.HostStatus{
			Cpus: 16, Load: new(3.24), MemoryBytes: 64 << 30, MemoryAvailableBytes: new(int64(25 << 29)), DiskBytes: 2 << 40, DiskFreeBytes: new(int64(812 << 30)),
		}
	})
	s.Run("{action: join, peer: {image: x, gpus: 2}}")
	p := a.AwaitCount(1)[0]
	s.ok("agents", `CAPACITY GPUS LOAD MEM FREE DISK FREE`, `4 \(default\) 2/3 3.2/16 12.5 GiB 812 GiB docker`)
	s.ok("agents show lab-1", `^Load 3.2 on 16 CPUs$`, `^Disk 812 GiB free of 2 TiB$`, `^GPU 1: peer `+p.ID+`$`, `^GPU 2: free$`)
	s.ok("peers show "+p.ID, `^GPUs 0, 1$`)
	s.ok("agents capacity lab-1 100")
	narrow := s.onTerminal(80, "agents")
	if !strings.Contains(narrow, "3.2/16  12.5 GiB  812 GiB") || !strings.Contains(narrow, "capacity 100 (override of 4)") {
		t.Errorf("a terminal of 80 columns shows:\n%s", narrow)
	}
	s.ok("agents capacity lab-1 default")
	testkit.Must(a.Send(t.Context(), client.Report{Leaving: true}))
	s.ok("agents", `4 \(default\)( Applying…)? 2/3 docker`)
}

// onTerminal returns what a command prints on a terminal of that width.
func (s shell) onTerminal(columns uint16, line string) string {
	s.t.Helper()
	screen, terminal, err := pty.Open()
	if err != nil {
		s.t.Fatal(err)
	}
	defer screen.Close()
	if err := pty.Setsize(terminal, &pty.Winsize{Rows: 24, Cols: columns}); err != nil {
		s.t.Fatal(err)
	}
	c := &command{t: s.t, line: line}
	c.start(s, console.New(strings.NewReader(""), terminal, terminal))
	c.ends(0)
	terminal.Close()
	shown, _ := io.ReadAll(screen) // A closed terminal ends with an error.
	return string(shown)
}

func TestAgentsAreTakenOutOneByOnePastThoseThatAreRefused(t *testing.T) {
	s := newShell(t)
	a := s.Agent("a", 1)
	s.Agent("b", 1)
	s.fails("agents disable a nobody b", "Disabled a", `there is no agent "nobody"`, "Disabled b")
	s.ok("agents", "^a online, disabled", "^b online, disabled")
	s.ok("agents enable b")
	s.ok("agents drain a --deadline 10m", "Draining a")
	s.ok("agents", "^a online, drained", "^b online 0/1")
	if agent := s.Get("/agents/a"); agent.Get("drainAt").Time().Sub(agent.Get("lastSeen").Time()).Minutes() < 10 {
		t.Errorf("the deadline was not passed on: %s", agent.Body)
	}

	s.fails("agents forget a", "agent a is online")
	testkit.Must(a.Send(t.Context(), client.Report{Leaving: true}))
	s.ok("agents forget a", "Forgot a")
	s.Get("/agents").Has("items.#.id", []string{"b"})
}

func TestPeersAreListedShownAndStopped(t *testing.T) {
	s := newShell(t)
	a := s.Agent("a", 9)
	s.Run("{action: join, group: g, count: 3, parallel: true, peer: {image: x}}")
	peers := a.AwaitCount(3)
	a.Sync(peers[0].Exit(3), client.PeerReport{ID: peers[1].ID, State: client.PeerStateRunning, Address: "10.0.0.7", Health: "starting"})
	s.ok("peers stop 3", "Stopping peer 3 on a")

	if out := s.ok("peers", `^2 a run 1 g/1 running, not ready \S+ no output yet 10.0.0.7$`, "^3 a run 1 g/2 reserved, to stop$"); strings.Contains(out, "g/0") {
		t.Errorf("a removed peer is listed:\n%s", out)
	}
	s.ok("peers list --all --run 1 --group g", "^1 a run 1 g/0 removed exit code 3$")
	s.fails("peers --agent other", "there is no agent")
	s.ok("peers --run 1 --group other", "No peer holds a slot")
	s.ok("peers show 1", "^Removed 20", "exit code 3")
	if got := gjson.Get(s.ok("peers --all --limit 2 --json"), "#.id").Raw; got != `["1","2"]` {
		t.Errorf("the ids in JSON are %s", got)
	}
}

func TestLogsFollowAPeerToItsEndAndFindABeadsAttempts(t *testing.T) {
	s := newShell(t)
	s.Put("/projects/p", `{"workers": {"default": {"image": "x"}}, "dispatch": {"enabled": true, "retryDelay": "0s"}}`).OK()
	s.Post("/projects/p/beads", `{"id": "p-1", "title": "work"}`).OK()
	s.fails("logs p-1 --project p", "p-1 has had no attempt yet")
	s.fails("logs p-2 --project p", `there is no bead "p-2"`)

	a := s.Agent("a", 1)
	first := a.Begin("p-1")
	a.Sync(client.PeerReport{ID: first.ID, State: client.PeerStateRunning, Log: []byte("one\n")})
	following := s.begin("logs -f " + first.ID)
	following.prints("^one$")
	end := first.Exit(1)
	end.Log, end.LogOffset = []byte("two \xff\x00\n"), 4
	a.Sync(end)
	if got := following.ends(0).stdout.String(); got != "one\ntwo \xff\x00\n" {
		t.Errorf("a pipe got %q", got)
	}

	a.Sync(client.PeerReport{ID: a.Begin("p-1").ID, State: client.PeerStateRunning, Log: []byte("again\nand again\n")})
	s.ok("logs p-1 --project p --tail 1", `\Aand again\n\z`)
	s.ok("logs p-1 --project p --attempt 1", `\Aone$`)
	s.ok("peers --bead p-1 --project p --all", "p p-1 attempt 1 removed", "p p-1 attempt 2 running")
}

func TestATokensSecretIsAllThatAScriptCaptures(t *testing.T) {
	s := newShell(t)
	s.Put("/projects/p", `{}`).OK()
	s.Put("/projects/q", `{}`).OK()
	member := s.As(strings.TrimSuffix(s.ok("token create --role member --project p --name ci --expires-in 1h"), "\n"))
	member.Get("/projects/p").OK()
	member.Get("/projects/q").Is(http.StatusForbidden)

	if out := s.ok("token list", `ci member project p \S+ \S+ 20`); strings.Contains(out, member.Token) {
		t.Errorf("the list shows the secret:\n%s", out)
	}
	s.ok("token revoke "+gjson.Get(s.ok("token list --json"), "0.id").String(), "Revoked")
	s.ok("token", "No tokens")
	s.fails("token create", "give the token a role with --role")
	s.fails("token create --role member --expires-in soon", `"soon".*write a length of time`)
}

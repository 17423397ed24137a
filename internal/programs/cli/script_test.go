package cli_test

import (
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/internal/programs/cli"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) {
	testscript.Main(pgtest.Wrap(m, "script_test.go"), map[string]func(){"heddle": cli.Main, "bd": cli.Main})
}

// TestScripts runs each script in testdata as ann, an admin, against a controller of its own.
func TestScripts(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		testkit.Lacks(t, "git", err)
	}
	scripts := testkit.Must(filepath.Glob("testdata/*.txtar"))
	if testing.Short() {
		scripts = []string{"testdata/work_loop.txtar"}
	}
	testscript.Run(t, testscript.Params{
		Files:              scripts,
		RequireUniqueNames: true,
		Setup:              setUp,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"json": checkJSON, "save": positive(save), "await": positive(await),
			"begin": positive(begin), "print": positive(printLine), "finish": positive(finish), "another-controller": positive(anotherController),
			"submit": positive(submit), "gate": positive(gate), "with-host": positive(withHost),
		},
	})
}

// stage is what a script's commands act on.
type stage struct {
	tb      testing.TB
	cluster *controllertest.Cluster
	agent   *controllertest.Agent
	git     *controllertest.GitAgent
	peers   map[string]controllertest.Peer // by bead
}

type stageKey struct{}

func stageOf(ts *testscript.TestScript) *stage { return ts.Value(stageKey{}).(*stage) }

func setUp(env *testscript.Env) error {
	tb := env.T().(testing.TB)
	s := &stage{tb: tb, cluster: controllertest.Start(tb, controllertest.Options{}), peers: map[string]controllertest.Peer{}}
	env.Values[stageKey{}] = s
	env.Vars = append(env.Vars,
		"HEDDLE_URL="+s.cluster.URL(), "HEDDLE_TOKEN="+controllertest.AdminToken, "BEADS_ACTOR=ann", "TZ=UTC",
		"HOME="+env.WorkDir, "HEDDLE_HOME="+filepath.Join(env.WorkDir, ".heddle"), "GIT_CONFIG_NOSYSTEM=1",
		"HEDDLE_INIT_NO_CODER=1",   // whichever coders this machine has
		"GORACE=atexit_sleep_ms=0", // else each command sleeps for a second under the race detector
	)
	return nil
}

func positive(command func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		command(ts, args)
	}
}

func stdoutField(ts *testscript.TestScript, path string) gjson.Result {
	stdout := ts.ReadFile("stdout")
	if !json.Valid([]byte(stdout)) {
		ts.Fatalf("stdout is not JSON")
	}
	return gjson.Get(stdout, path)
}

// checkJSON is `json PATH VALUE…`: each gjson path in stdout has its value, which
// is a string as it is or else compact JSON. `! json PATH…` wants them absent.
func checkJSON(ts *testscript.TestScript, negated bool, args []string) {
	if negated {
		for _, path := range args {
			if field := stdoutField(ts, path); field.Exists() {
				ts.Fatalf("%s is there: %s", path, field.Raw)
			}
		}
		return
	}
	for pair := range slices.Chunk(args, 2) {
		field := stdoutField(ts, pair[0])
		got := field.Str
		if field.Type != gjson.String {
			got = field.Get("@ugly").Raw
		}
		if got != pair[1] {
			ts.Fatalf("%s is %s, not %s", pair[0], got, pair[1])
		}
	}
}

// save is `save VARIABLE [PATH]`: it keeps stdout, or a field of it.
func save(ts *testscript.TestScript, args []string) {
	if len(args) == 1 {
		ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
	} else {
		ts.Setenv(args[0], stdoutField(ts, args[1]).String())
	}
}

// await is `await PATH FIELD TEXT`: it waits until the API says so.
func await(ts *testscript.TestScript, args []string) {
	stageOf(ts).cluster.Await(args[0], args[1], args[2])
}

// begin is `begin BEAD`: an agent starts the bead's peer, whose token is then in $PEER_TOKEN.
func begin(ts *testscript.TestScript, args []string) {
	s := stageOf(ts)
	if s.agent == nil {
		s.agent = s.cluster.Agent("host", 8)
	}
	peer := s.agent.Begin(args[0])
	s.peers[args[0]] = peer
	ts.Setenv("PEER_TOKEN", peer.Spec.Token)
}

// printLine is `print BEAD TEXT`: that is the first output of the bead's peer.
func printLine(ts *testscript.TestScript, args []string) {
	s := stageOf(ts)
	report := s.peers[args[0]].Running()
	report.Log = []byte(args[1] + "\n")
	s.agent.Sync(report)
}

// finish is `finish BEAD CODE [RESULT]`: the bead's peer exits, and leaves that result file.
func finish(ts *testscript.TestScript, args []string) {
	s := stageOf(ts)
	report := s.peers[args[0]].Exit(testkit.Must(strconv.Atoi(args[1])))
	if len(args) > 2 {
		report.Result = []byte(args[2])
	}
	s.agent.Sync(report)
}

// endWithCheckout has the bead's next peer of a kind print a line, make the edits and exit, on an agent whose git is simulated.
func (s *stage) endWithCheckout(bead, kind, line string, edits gitsim.Files, code int) {
	if s.git == nil {
		s.git = s.cluster.GitAgent("git-host", 8, gitsim.New(gitsim.Files{"README.md": "Shop"}))
	}
	peer := s.git.Next(bead, kind)
	report := peer.Exit(code)
	report.Log = []byte(line + "\n")
	s.git.End(peer, edits, report)
}

// submit is `submit BEAD FILE TEXT`: the bead's next worker writes that file, and exits 0.
func submit(ts *testscript.TestScript, args []string) {
	stageOf(ts).endWithCheckout(args[0], "work", "at work on "+args[1], gitsim.Files{args[1]: args[2]}, 0)
}

// gate is `gate BEAD CODE`: the bead's next gate exits.
func gate(ts *testscript.TestScript, args []string) {
	stageOf(ts).endWithCheckout(args[0], "gate", "the gate exits "+args[1], nil, testkit.Must(strconv.Atoi(args[1])))
}

// withHost is `with-host COMMAND…`: the command succeeds, while the agent of `submit` does its git tasks.
func withHost(ts *testscript.TestScript, args []string) {
	ended := make(chan error, 1)
	go func() { ended <- ts.Exec(args[0], args[1:]...) }()
	stageOf(ts).git.Until(func() error {
		if len(ended) == 0 {
			return errors.New("the command is still running")
		}
		return nil
	})
	ts.Check(<-ended)
}

// anotherController is `another-controller VARIABLE`: it starts one on another database, and keeps its URL.
func anotherController(ts *testscript.TestScript, args []string) {
	ts.Setenv(args[0], controllertest.Start(stageOf(ts).tb, controllertest.Options{}).URL())
}

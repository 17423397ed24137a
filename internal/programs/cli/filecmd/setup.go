package filecmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/inbox"
)

// none, as the value of --coder or --gate, asks for none.
const none = "none"

// setupOptions say how init is to set up a coder.
type setupOptions struct {
	coder, gate string
	dockerfile  bool
	// detect lets init use a tool that it finds, and ask lets it put questions.
	detect, ask bool
}

func (o setupOptions) explicit() bool {
	return o.coder != "" && o.coder != none || o.gate != "" || o.dockerfile
}

// coderSetup is what init gives a project to land beads with.
type coderSetup struct {
	Coder coder.Name `json:"name"`
	// Ready is true if heddle.yaml was given the workers. Without a gate, it only has them in comments.
	Ready   bool     `json:"ready"`
	Secrets []string `json:"secrets,omitempty"`
	// Image is what the Dockerfile is to be built as, if one was asked for.
	Image  string `json:"image,omitempty"`
	NoGate bool   `json:"-"`
}

const otherTools = "For another tool, run `heddle init` alone, and give its worker `coder: plain` and a `command` in heddle.yaml"

// installableCoders are those that have a program of their own.
func installableCoders() []coder.Name {
	return slices.DeleteFunc(coder.Names(), func(name coder.Name) bool { return name.Tool().Program == "" })
}

func (o setupOptions) check() error {
	if o.coder == none && o.explicit() {
		return errors.New("--gate and --dockerfile set up a coder, so they cannot go with --coder none")
	}
	if o.coder != "" && o.coder != none && !slices.Contains(installableCoders(), coder.Name(o.coder)) {
		return fmt.Errorf("%q is not a coder that init sets up: name claude, codex, gemini or none. %s", o.coder, otherTools)
	}
	return nil
}

// choose returns nil if no coder is to be set up. It puts the gate that was named in the proposal, which is nil outside of a repository.
func (o setupOptions) choose(ctx context.Context, con *console.Console, project string, proposal *projectfile.Proposal) (*coderSetup, error) {
	if o.coder == none || !o.detect && !o.explicit() {
		return nil, nil
	}
	installed := slices.DeleteFunc(installableCoders(), func(name coder.Name) bool {
		_, err := exec.LookPath(name.Tool().Program)
		return err != nil
	})
	switch missing := o.coder == "" && len(installed) == 0; {
	case !o.explicit() && (missing || proposal == nil):
		return nil, nil
	case proposal == nil:
		return nil, errors.New("a coder's changes land in a git repository, and this folder is in none: run `git init`, and commit")
	case missing:
		return nil, errors.New("none of claude, codex and gemini is on PATH: install one, or name it with --coder. " + otherTools)
	}
	if o.ask {
		if err := o.askAbout(ctx, con, installed, proposal); err != nil || o.coder == none {
			return nil, err
		}
	}
	setup := &coderSetup{Coder: coder.Name(o.coder), NoGate: o.gate == none}
	if o.coder == "" {
		setup.Coder = installed[0]
	}
	if o.gate != "" && !setup.NoGate {
		proposal.SetGate(o.gate)
	}
	setup.Ready = setup.NoGate || len(proposal.Gate) > 0
	// A host process can use the tool's own login. A container has only the secrets that its worker names.
	logins := setup.Coder.Tool().LoginVariables
	if i := slices.IndexFunc(logins, func(name string) bool { return os.Getenv(name) != "" }); i >= 0 || o.dockerfile {
		setup.Secrets = []string{logins[max(i, 0)]}
	}
	if o.dockerfile {
		setup.Image = imageName(project)
	}
	return setup, nil
}

// askAbout asks for whatever the flags have left open.
func (o *setupOptions) askAbout(ctx context.Context, con *console.Console, installed []coder.Name, proposal *projectfile.Proposal) (err error) {
	answers := bufio.NewScanner(con.In)
	ask := func(question, usual string) string {
		if err != nil {
			return usual
		}
		con.Notef("%s [%s] ", question, cmp.Or(usual, "later"))
		var line string
		line, err = readAnswer(ctx, answers)
		return cmp.Or(strings.TrimSpace(line), usual)
	}
	for o.coder == "" {
		o.coder = ask("Which coder works on beads: "+strings.ReplaceAll(strings.Trim(fmt.Sprint(installed), "[]"), " ", ", ")+" or none?", string(installed[0]))
		if wrong := (setupOptions{coder: o.coder}).check(); wrong != nil {
			con.Notef("%v\n", wrong)
			o.coder = ""
		}
	}
	if o.coder == none {
		return err
	}
	if o.gate == "" {
		o.gate = ask("Which command must pass before a change lands?", projectfile.GateLine(proposal.Gate))
	}
	for decided := o.dockerfile; !decided; {
		switch strings.ToLower(ask("Write a Dockerfile, and run the coder and that command in containers?", "no")) {
		case "y", "yes":
			o.dockerfile, decided = true, true
		case "n", "no":
			decided = true
		default:
			con.Notef("answer yes or no\n")
		}
	}
	return err
}

// readAnswer waits for a line, or for Ctrl-C.
func readAnswer(ctx context.Context, answers *bufio.Scanner) (string, error) {
	scanned := make(chan bool, 1)
	go func() { scanned <- answers.Scan() }()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case ok := <-scanned:
		if !ok {
			return "", errors.New("the input ended before an answer, so nothing was written")
		}
		return answers.Text(), nil
	}
}

// printNext says what remains to be done before a first bead lands.
func (s *coderSetup) printNext(con *console.Console, p *projectfile.Proposal, firstReady string) {
	if !s.Ready {
		flags := "--coder " + string(s.Coder)
		if s.Image != "" {
			flags += " --dockerfile"
		}
		con.Printf("To have %s work on beads, name the command that must pass before a change lands:\n\n  heddle init %s --gate 'COMMAND'\n", s.Coder, flags)
		return
	}
	gate := "with no gate"
	if !s.NoGate {
		gate = "once `" + projectfile.GateLine(p.Gate) + "` passes"
	}
	con.Printf("\n%s works on beads, starting from what is committed in %s.\nEach change lands on its branch heddle, %s. Next:\n\n", s.Coder, describeRemote(p), gate)
	if p.Empty {
		con.Printf("  git add -A && git commit -m Start   # a checkout needs a first commit\n")
	}
	if len(s.Secrets) > 0 && os.Getenv(s.Secrets[0]) == "" {
		con.Printf("  export %s=...\n", s.Secrets[0])
	}
	if s.Image != "" {
		con.Printf("  %s\n", buildCommand(s.Image))
	}
	steps := [][2]string{{"heddle doctor", "check the set-up, at no cost"}, {`heddle create "What to change"`, "file a bead"}, {"heddle run", "land it"}}
	if firstReady != "" {
		steps[1] = [2]string{inbox.Command("run", "--only", firstReady), "land one bead"}
		steps[2] = [2]string{"heddle run", "land them all; --dry-run lists them first"}
	}
	for _, step := range steps {
		con.Printf("  %-*s   # %s\n", len(steps[1][0]), step[0], step[1])
	}
	if s.Image == "" {
		con.Printf("\n%s and the gate run as you. To run them in containers instead, use `heddle init --dockerfile`.\n", s.Coder)
	}
}

// printImageSteps says how to move a project's workers into the Dockerfile's image.
func (s *coderSetup) printImageSteps(con *console.Console) {
	con.Printf("\nNext, build the image:\n\n  %s\n\n", buildCommand(s.Image))
	con.Printf("Then add both of these lines to the coder's worker in %s, and the first to the gate's:\n\n", projectfile.Name)
	con.Printf("  image: \"%s\"\n  secrets: [%s]\n\nA container cannot use your login, so export %[2]s before `heddle run`.\n", s.Image, s.Secrets[0])
}

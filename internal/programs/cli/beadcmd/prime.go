package beadcmd

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/shaping"
)

var (
	//go:embed prime.md
	fullGuide string
	//go:embed prime_mcp.md
	mcpGuide string
)

const (
	lastSteps = "\n## Before you stop\n\nClose what is done and file what is left."
	gitSteps  = " If the repository has `.beads/issues.jsonl`, run `heddle sync` and commit it.\n"
	noGit     = " Keep beads out of git: stage, commit and push nothing for them.\n"
)

// guideOptions says which text a coding agent is given.
type guideOptions struct{ mcp, stealth, memoriesOnly bool }

func (c commands) prime() *cobra.Command {
	var o guideOptions
	var hookJSON, export, full bool
	cmd := &cobra.Command{
		Use:   "prime",
		Short: "Print a guide for a coding agent, and the project's memories",
		Long: `Print a guide to the commands for a coding agent, and then the project's
memories. If .beads/PRIME.md exists, it replaces the guide, except inside a
worker. As a session hook, it prints no text in a folder that is not a project.`,
		Args: console.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Claude Code sets the variable for its hooks, the older of which call prime with no flag.
			isHook := hookJSON || o != guideOptions{} || os.Getenv("CLAUDE_PROJECT_DIR") != ""
			o.mcp = o.mcp && !full
			var text string
			switch {
			case export:
				text = o.builtIn()
			case !isHook || c.inProject():
				text = c.guideWithMemories(cmd.Context(), o)
			}
			if hookJSON {
				return c.con.PrintJSONLine(hookReply{Output: hookOutput{sessionStart, text}})
			}
			return c.printGuide(text)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&hookJSON, "hook-json", false, "print it as JSON for a SessionStart hook of Claude Code, Gemini CLI or Codex")
	flags.BoolVar(&o.mcp, "mcp", false, "print a short guide, for an agent that has the tools of heddle mcp or beads-mcp")
	flags.BoolVar(&full, "full", false, "print the whole guide, even with --mcp")
	flags.BoolVar(&o.stealth, "stealth", false, "tell the agent to keep beads out of git")
	flags.BoolVar(&o.memoriesOnly, "memories-only", false, "leave out the guide")
	flags.BoolVar(&export, "export", false, "print only the built-in guide, as a start for .beads/PRIME.md")
	return cmd
}

func (c commands) quickstart() *cobra.Command {
	return &cobra.Command{
		Use:   "quickstart",
		Short: "Print the guide to the everyday commands",
		Args:  console.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return c.printGuide(guideOptions{}.builtIn()) },
	}
}

func (c commands) printGuide(text string) error {
	return c.con.Result(map[string]string{"text": text}, func() { c.con.Printf("%s", console.Text(text)) })
}

// inProject reports whether this folder or the environment names a project, even in a file that is invalid.
func (c commands) inProject() bool {
	_, err := c.con.Project()
	return !errors.Is(err, console.ErrNoProject)
}

func (o guideOptions) builtIn() string {
	guide, end := fullGuide+shaping.Guide, gitSteps
	if o.mcp {
		guide = mcpGuide
	}
	if o.stealth {
		end = noGit
	}
	return guide + lastSteps + end
}

// guideWithMemories returns the guide and the memories. It runs from hooks, so on an error it returns what it has.
func (c commands) guideWithMemories(ctx context.Context, o guideOptions) string {
	var text string
	if !o.memoriesOnly {
		text = c.guide(o)
	}
	memories, err := c.memoriesSection(ctx)
	if err != nil && !errors.Is(err, console.ErrNoProject) {
		c.con.Warnf("the project's memories are left out: %s", console.Text(err.Error()))
	}
	return strings.TrimPrefix(text+memories, "\n")
}

func (c commands) guide(o guideOptions) string {
	if id := workerBeadID(); id != "" {
		return c.guideForPeer(id)
	}
	dir, err := beadsDir()
	if err != nil {
		return o.builtIn()
	}
	custom, err := c.con.ReadText(filepath.Join(dir, "PRIME.md"))
	if err == nil {
		return strings.TrimRight(custom, "\n") + "\n"
	}
	if !errors.Is(err, fs.ErrNotExist) {
		c.con.Warnf("PRIME.md is left out: %v", err)
	}
	if config, err := loadConfig(); err == nil && config.Get(noGitOps) == "true" {
		o.stealth = true
	}
	return o.builtIn()
}

func (c commands) memoriesSection(ctx context.Context) (string, error) {
	s, err := c.open(ctx, c.con.Reader)
	if err != nil {
		return "", err
	}
	memories, err := s.memories()
	if len(memories) == 0 {
		return "", err
	}
	var section strings.Builder
	section.WriteString("\n## What this project remembers\n")
	for _, m := range memories {
		fmt.Fprintf(&section, "\n### %s\n%s\n", console.Line(m.Key), m.Value)
	}
	return section.String(), err
}

package beadcmd

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

func (c commands) hooks() *cobra.Command {
	cmd := &cobra.Command{Use: "hooks", Short: "Answer the git hooks that bd installed"}
	cmd.AddCommand(c.runHook("run"))
	return cmd
}

// olderHook is what the hooks of bd's earlier releases call.
func (c commands) olderHook() *cobra.Command {
	cmd := c.runHook("hook")
	cmd.Hidden = true
	return cmd
}

func (c commands) runHook(name string) *cobra.Command {
	return &cobra.Command{
		Use:   name + " NAME [ARGUMENT…]",
		Short: "Do nothing and exit 0, so that bd's git hooks do not fail",
		// Git's arguments are not parsed as flags, so that none of them can fail a commit.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || args[0] == "--help" || args[0] == "-h" {
				return cmd.Help()
			}
			if path := chainedHook(cmd.Context(), args[0]); path != "" {
				c.con.Warnf("bd would have run %s, and Heddle does not; to keep it, move it back to %s", path, strings.TrimSuffix(path, ".old"))
			}
			return nil
		},
	}
}

// chainedHook returns the repository's own hook, which bd renamed and ran before its own, or "".
func chainedHook(ctx context.Context, name string) string {
	dir, err := exec.CommandContext(ctx, "git", "rev-parse", "--git-path", "hooks").Output()
	if err != nil {
		return ""
	}
	path := filepath.Join(strings.TrimSpace(string(dir)), name+".old")
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return ""
	}
	if script, err := os.ReadFile(path); err != nil || bytes.Contains(script, []byte("bd hook")) {
		return ""
	}
	return path
}

// These are the events of a coding agent's session that Heddle acts on.
const (
	sessionStart     = "SessionStart"
	postCompact      = "PostCompact"
	userPromptSubmit = "UserPromptSubmit"
)

// hookReply is how a session hook adds text to a coding agent's context.
type hookReply struct {
	Continue bool       `json:"continue,omitempty"`
	Output   hookOutput `json:"hookSpecificOutput"`
}

type hookOutput struct {
	Event   string `json:"hookEventName"`
	Context string `json:"additionalContext"`
}

// codexEvent is what Codex writes to a hook's stdin.
type codexEvent struct {
	Name    string `json:"hook_event_name"`
	Session string `json:"session_id"`
	Folder  string `json:"cwd"`
}

func (c commands) codexHook() *cobra.Command {
	return &cobra.Command{
		Use:    "codex-hook EVENT",
		Short:  "Brief Codex when a session starts, and again after its context is compacted",
		Hidden: true,
		Args:   console.Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !c.inProject() {
				return nil
			}
			var event codexEvent
			if !console.IsTerminal(c.con.In) {
				if err := json.NewDecoder(c.con.In).Decode(&event); err != nil && !errors.Is(err, io.EOF) {
					return fmt.Errorf("stdin is not the JSON of a Codex event: %w", err)
				}
			}
			event.Name = cmp.Or(event.Name, args[0])
			if due, err := event.needsGuide(); !due {
				return err
			}
			return c.con.PrintJSONLine(hookReply{Continue: true, Output: hookOutput{event.Name, c.guideWithMemories(cmd.Context(), guideOptions{})}})
		},
	}
}

// needsGuide reports whether to answer the event with the guide. PostCompact
// cannot add context, so it leaves a marker file for the session's next prompt.
func (e codexEvent) needsGuide() (bool, error) {
	if e.Name != postCompact && e.Name != userPromptSubmit {
		return e.Name == sessionStart, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	marker := filepath.Join(cache, "heddle", "codex", fmt.Sprintf("%.16x", sha256.Sum256([]byte(e.Session+"\n"+e.Folder))))
	if e.Name == userPromptSubmit {
		return os.Remove(marker) == nil, nil
	}
	if err := os.MkdirAll(filepath.Dir(marker), 0o700); err != nil {
		return false, err
	}
	return false, os.WriteFile(marker, nil, 0o600)
}

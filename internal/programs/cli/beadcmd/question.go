package beadcmd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

// messageInput gives a command the flags --file and --stdin. It returns what reads the text from those, or from the words.
func (c commands) messageInput(cmd *cobra.Command, noun string) func(words []string) (string, error) {
	var fromFile *string
	console.OptionalFlag(cmd.Flags(), &fromFile, "file", "f", "read the "+noun+" from this `file`; - is stdin", parseUTF8)
	stdinFlag(cmd.Flags(), "file", "read the "+noun+" from stdin")
	return func(words []string) (string, error) {
		switch {
		case fromFile == nil && len(words) == 0:
			return "", console.UsageErrorf(cmd, "the %s is missing: give it as arguments, with --file or with --stdin", noun)
		case fromFile != nil && len(words) > 0:
			return "", fmt.Errorf("give the %s once: as arguments, with --file or with --stdin", noun)
		case fromFile != nil:
			return c.con.ReadText(*fromFile)
		}
		return parseUTF8(strings.Join(words, " "))
	}
}

func (c commands) ask() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ask TEXT…",
		Short: "Ask a person a question, from inside a worker",
		Long: `Ask a person a question, from inside a worker, which should then exit. Its work
is kept and does not land, no attempt is spent, and the bead runs again with the
answer. If the controller cannot be reached, the question goes in the result
file.`,
		Example: `  heddle ask "Which port should the server use?"`,
	}
	read := c.messageInput(cmd, "question")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id := workerBeadID()
		if id == "" {
			return errors.New("only a bead's worker can ask, and HEDDLE_BEAD_ID is not set; `bd label add ID human` leaves a bead to a person")
		}
		if len(args) > 0 && args[0] == id { // Every other command takes the bead's id first.
			args = args[1:]
		}
		text, err := read(args)
		if err != nil {
			return err
		}
		confirm := func() { c.con.Confirmf("Asked. Exit now: %s runs again when it has an answer", id) }
		err = c.writing(func(s *session, _ []string) error {
			b, err := beadOf(s.api.AskQuestionWithResponse(s.ctx, s.project, id, nil, client.Message{Text: text}))
			if err != nil {
				return err
			}
			return s.Result(beadview.NewIssue(*b), confirm)
		})(cmd, args)
		resultFile := os.Getenv("HEDDLE_RESULT_FILE")
		if !client.Transient(err) || resultFile == "" {
			return err
		}
		if err := leaveQuestion(resultFile, text); err != nil {
			return fmt.Errorf("the controller cannot be reached, and the question cannot be left in the result file: %w", err)
		}
		return c.con.Result(map[string]string{"id": id, "question": text}, confirm)
	}
	return cmd
}

// leaveQuestion adds a question to the worker's result file, which needs no controller. Were it lost, the half-done work would land.
func leaveQuestion(path, question string) error {
	if err := bead.CheckMessage(question); err != nil {
		return err
	}
	file, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var earlier struct{ Question string }
	result := map[string]json.RawMessage{}
	if err := cmp.Or(peer.DecodeResult(file, &earlier), peer.DecodeResult(file, &result)); err != nil || result == nil {
		return cmp.Or(err, errors.New("it holds no JSON object"))
	}
	result["question"], _ = json.Marshal(strings.TrimSpace(earlier.Question + "\n\n" + question)) // A string always encodes.
	file, err = json.Marshal(result)
	if err != nil {
		return err
	}
	return os.WriteFile(path, file, 0o600)
}

func (c commands) answer() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "answer ID TEXT…",
		Short: "Answer a worker's question, and run its bead again",
		Long: `Answer the question that a bead's worker asked. The bead then runs again with
the answer, and goes on from its earlier work. "heddle inbox" lists the
questions.`,
		Example:           `  heddle answer app-a1b "Use port 8080"`,
		ValidArgsFunction: c.completeIDs(client.ListBeadsParams{Status: &[]string{string(bead.Blocked)}}),
	}
	return c.messageCommand(cmd, "answer", "Answered", func(s *session, id string, m client.Message) (*client.Bead, error) {
		return beadOf(s.api.AnswerQuestionWithResponse(s.ctx, s.project, id, nil, m))
	})
}

func (c commands) nudge() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "nudge ID TEXT…",
		Short: "Stop a bead's attempt, and start it again with a message",
		Long: `Stop a bead's running attempt, and start it again with a message. The peer is
stopped gracefully, its work is kept, and no attempt is spent.`,
		Example:           `  heddle nudge app-a1b "Leave the schema as it is"`,
		ValidArgsFunction: c.completeIDs(client.ListBeadsParams{Status: &[]string{string(bead.InProgress)}}),
	}
	return c.messageCommand(cmd, "message", "Nudged", func(s *session, id string, m client.Message) (*client.Bead, error) {
		return beadOf(s.api.NudgeBeadWithResponse(s.ctx, s.project, id, nil, m))
	})
}

// messageCommand completes a command that sends one bead a text.
func (c commands) messageCommand(cmd *cobra.Command, noun, verb string, send func(s *session, id string, m client.Message) (*client.Bead, error)) *cobra.Command {
	read := c.messageInput(cmd, noun)
	cmd.Args = console.Args(1, console.Unlimited)
	cmd.RunE = c.writing(func(s *session, args []string) error {
		text, err := read(args[1:])
		if err != nil {
			return err
		}
		return s.change(verb, args[:1], func(b client.Bead) (*client.Bead, error) { return send(s, b.ID, client.Message{Text: text}) })
	})
	return cmd
}

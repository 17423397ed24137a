package beadcmd

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
)

func (c commands) dispatch() *cobra.Command {
	var patch client.DispatchPatch
	var width *int
	cmd := &cobra.Command{
		Use:   "dispatch [on|off]",
		Short: "Show or change whether, and how, ready beads go to workers",
		Long: `Show the project's dispatch settings, with its coders, budget and prices. With an
admin's token, change whether and how it dispatches.
Turning dispatch off stops no peer. A later apply of a heddle.yaml that has
settings puts its own mode and width back.`,
		Example:   "  heddle dispatch on --width 8\n  heddle dispatch --mode wave\n  heddle dispatch off",
		Args:      argCount(0, 1),
		ValidArgs: []cobra.Completion{"on", "off"},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				if args[0] != "on" && args[0] != "off" {
					return fmt.Errorf("dispatch is on or off, not %q", args[0])
				}
				patch.Enabled = new(args[0] == "on")
			}
			patch.Width = clearable(width)
			if patch.Enabled == nil && patch.Mode == "" && width == nil {
				return c.reading(showSettings)(cmd, args)
			}
			return c.writing(func(s *session, _ []string) error {
				return s.printDispatch(s.api.UpdateDispatchWithResponse(s.ctx, s.project, patch))
			})(cmd, args)
		},
	}
	choice(cmd, &patch.Mode, "mode", "", "the `mode`, which refills each slot as it frees or waits for a whole batch", map[string]client.DispatchMode{
		"rolling": client.DispatchModeRolling, "wave": client.DispatchModeWave,
	})
	optional(cmd.Flags(), &width, "width", "", "the most `beads` at once; 0 lets the fleet be the bound", func(text string) (int, error) {
		if n, err := strconv.Atoi(text); err == nil && n >= 0 {
			return n, nil
		}
		return 0, errors.New("write a whole number, or 0 for no bound")
	})
	return cmd
}

func (c commands) pause() *cobra.Command {
	var reason string
	var until *time.Time
	cmd := &cobra.Command{
		Use:     "pause",
		Short:   "Start no more of the project's beads; those that run go on",
		Example: "  heddle pause --reason \"the API is down\"\n  heddle pause --until 90m",
		Args:    argCount(0, 0),
		RunE: c.writing(func(s *session, _ []string) error {
			return s.printDispatch(s.api.PauseProjectWithResponse(s.ctx, s.project, client.PauseRequest{Reason: reason, Until: orZero(until)}))
		}),
	}
	cmd.Flags().StringVarP(&reason, "reason", "r", "", "`text` that says why")
	optional(cmd.Flags(), &until, "until", "", "the `time` it resumes by itself: 30m, 2h, tomorrow, 2026-03-01T09:30", func(text string) (time.Time, error) {
		// In bd 30m means thirty months, but for a pause it means minutes.
		if wait, err := time.ParseDuration(text); err == nil {
			return time.Now().Add(wait), nil
		}
		return parseWhenNow(text)
	})
	return cmd
}

func (c commands) resume() *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "End a pause",
		Args:  argCount(0, 0),
		RunE: c.writing(func(s *session, _ []string) error {
			return s.printDispatch(s.api.ResumeProjectWithResponse(s.ctx, s.project))
		}),
	}
}

func showSettings(s *session, _ []string) error {
	reply, err := s.api.GetProjectWithResponse(s.ctx, s.project)
	if err != nil {
		return err
	}
	settings := beadview.NewSettings(*reply.JSON200)
	return s.Result(settings, func() {
		if !s.Quiet {
			settings.Print(s.Console)
		}
	})
}

func (s *session) printDispatch(reply interface{ GetJSON200() *client.Project }, err error) error {
	if err != nil {
		return err
	}
	dispatch := beadview.NewDispatch(*reply.GetJSON200())
	return s.Result(dispatch, func() {
		if !s.Quiet {
			dispatch.Print(s.Console)
		}
	})
}

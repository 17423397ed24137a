package beadcmd

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (c commands) dispatch() *cobra.Command {
	var patch client.DispatchPatch
	var width *int
	cmd := &cobra.Command{
		Use:   "dispatch [on|off]",
		Short: "Show or change whether, and how, ready beads go to workers",
		Long: `Show the project's dispatch settings, with its coders, budget and prices. With
on, off or a flag, change them, which needs an admin's token.

Turning dispatch off stops no peer. A later "heddle apply" of a heddle.yaml that
has settings restores that file's mode and width.`,
		Example:   "  heddle dispatch on --width 8\n  heddle dispatch --mode wave\n  heddle dispatch off",
		Args:      console.Args(0, 1),
		ValidArgs: []cobra.Completion{"on", "off"},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				if args[0] != "on" && args[0] != "off" {
					return fmt.Errorf("dispatch is on or off, not %q", args[0])
				}
				patch.Enabled = new(args[0] == "on")
			}
			patch.Width = ptr.Clearable(width)
			if patch.Enabled == nil && patch.Mode == "" && width == nil {
				return c.reading(showSettings)(cmd, args)
			}
			return c.writing(func(s *session, _ []string) error {
				return s.printDispatch(s.api.UpdateDispatchWithResponse(s.ctx, s.project, patch))
			})(cmd, args)
		},
	}
	console.ChoiceFlag(cmd, &patch.Mode, "mode", "", "the `mode`, which refills each free slot or waits for a whole batch", console.Choices(client.DispatchModeRolling, client.DispatchModeWave))
	console.OptionalFlag(cmd.Flags(), &width, "width", "", "run at most this `number` of beads at once; 0 for no limit", parseCount)
	return cmd
}

func (c commands) pause() *cobra.Command {
	var reason string
	var until *time.Time
	cmd := &cobra.Command{
		Use:   "pause",
		Short: "Start no more of the project's beads, but let running ones finish",
		Long: `Start no more of the project's beads until "heddle resume", or until the given
time. Those that are running go on.`,
		Example: "  heddle pause --reason \"the API is down\"\n  heddle pause --until 90m",
		Args:    console.NoArgs,
		RunE: c.writing(func(s *session, _ []string) error {
			return s.printDispatch(s.api.PauseProjectWithResponse(s.ctx, s.project, client.PauseRequest{Reason: reason, Until: ptr.OrZero(until)}))
		}),
	}
	reasonFlag(cmd.Flags(), &reason, "record this `text` as the reason")
	console.OptionalFlag(cmd.Flags(), &until, "until", "", "resume automatically at this `time`: 30m, 2h, tomorrow, 2026-03-01T09:30", func(text string) (time.Time, error) {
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
		Short: "End the project's pause",
		Long: `End the project's pause, and any wait for a rate limit, so that its beads start
again.`,
		Args: console.NoArgs,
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
	return s.Result(settings, func() { settings.Print(s.Console) })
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

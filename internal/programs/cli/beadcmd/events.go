package beadcmd

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (c commands) history() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:               "history ID",
		Short:             "Show a bead's events, and the text that each edit replaced",
		Args:              console.Args(1, 1),
		ValidArgsFunction: c.anyID(),
		RunE: c.reading(func(s *session, args []string) error {
			if err := s.tracker().ResolveEvenIfDeleted(s.ctx, &args[0]); err != nil {
				return err
			}
			return s.printEvents(client.ListEventsParams{Project: &s.project, Bead: &args[0]}, limit, func(e client.Event) {
				beadview.Event(s.Console, e, false)
				beadview.Replaced(s.Console, e)
			})
		}),
	}
	console.LimitFlag(cmd.Flags(), &limit, "the latest events")
	return cmd
}

func (c commands) events() *cobra.Command {
	var params client.ListEventsParams
	var follow, everywhere bool
	var kinds []string
	var limit int
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Show what changed, or follow changes as they happen",
		Long: `Show the project's events, oldest first. Outside a project, or with
--all-projects, show those of every project and of the fleet. Events of runs and
agents belong to no project, so asking only for those works anywhere.

--follow starts from now, unless --after is given, and misses nothing when a
controller restarts. With --json it prints one object a line.`,
		Example: `  heddle events --kind change.landed,bead.failed -n 20
  heddle events --follow --json --kind inbox.added --all-projects`,
		Args: console.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			s := &session{Console: c.con, ctx: cmd.Context()}
			if len(kinds) > 0 {
				params.Kind = &kinds
			}
			if !everywhere && (cmd.Flags().Changed("project") || !asksForFleet(params)) {
				_, s.project, err = s.OpenProject(s.ctx, s.Reader)
				if err != nil && (params.Bead != nil || !errors.Is(err, console.ErrNoProject)) {
					return err
				}
			}
			s.api, err = s.Reader(s.ctx)
			if err != nil {
				return err
			}
			if err := s.tracker().ResolveEvenIfDeleted(s.ctx, params.Bead); err != nil {
				return err
			}
			params.Project = ptr.NilIfZero(s.project)
			if follow {
				return s.follow(params)
			}
			return s.printEvents(params, limit, func(e client.Event) { beadview.Event(s.Console, e, params.Project == nil) })
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&follow, "follow", "f", false, "keep printing events until interrupted")
	flags.BoolVar(&everywhere, "all-projects", false, "show every project's events, and the fleet's")
	console.LimitFlag(flags, &limit, "the latest events")
	console.OptionalFlag(flags, &params.After, "after", "", "start after this `cursor`, which --json gives", parseUTF8)
	console.OptionalFlag(flags, &params.Bead, "bead", "", "only events of this `bead`", parseUTF8)
	console.OptionalFlag(flags, &params.Run, "run", "", "only events of this `run`", parseUTF8)
	console.RepeatableFlag(flags, "kind", "", "only events of these `kinds`, such as inbox.added,change.landed", func(list string) error {
		kinds = append(kinds, strings.Split(list, ",")...)
		return nil
	})
	_ = cmd.RegisterFlagCompletionFunc("kind", completeKinds) // The flag exists, and has no other.
	cmd.MarkFlagsMutuallyExclusive("bead", "run")
	cmd.MarkFlagsMutuallyExclusive("bead", "all-projects")
	cmd.MarkFlagsMutuallyExclusive("follow", "limit")
	return cmd
}

// asksForFleet reports whether the events that are asked for are those of runs or agents, which no project has.
func asksForFleet(params client.ListEventsParams) bool {
	ofProject := func(kind string) bool { return !event.Kind(kind).OfFleet() }
	return params.Run != nil || params.Bead == nil && params.Kind != nil && !slices.ContainsFunc(*params.Kind, ofProject)
}

func completeKinds(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	for _, kind := range event.Kinds() {
		names = append(names, string(kind))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// maxLastEvents is the most that the API takes for last.
const maxLastEvents = 1_000_000_000

func (s *session) printEvents(params client.ListEventsParams, latest int, printText func(client.Event)) error {
	params.Limit = new(client.MaxLimit)
	if latest > 0 {
		params.Last = new(min(latest, maxLastEvents))
	}
	events := []client.Event{}
	for event, err := range s.api.Events(s.ctx, params) {
		if err != nil {
			return err
		}
		events = append(events, event)
		if latest > 0 && len(events) > latest { // More were written between two pages.
			events = events[1:]
		}
	}
	if len(events) == 0 && !s.JSON {
		s.Hintf("No events.")
	}
	return console.PrintEach(s.Console, events, nil, printText)
}

// follow ends only on a refusal or a signal. A stream that breaks is resumed from the last event.
func (s *session) follow(params client.ListEventsParams) error {
	// Asking for a page turns "now" into a cursor, and fails at once if the controller is unreachable.
	params.After = cmp.Or(params.After, new("now"))
	first, err := s.api.ListEventsWithResponse(s.ctx, &params)
	if err != nil {
		return err
	}
	if *params.After == "now" {
		params.After = &first.JSON200.Cursor
	}
	for connected := true; ; {
		err := s.stream(&params)
		switch {
		case s.ctx.Err() != nil:
			return nil //nolint:nilerr // a signal is how following ends
		case err != nil && !client.Transient(err):
			return err
		case err != nil && connected:
			s.Warnf("%v; still trying", err)
		}
		connected = err == nil
		select {
		case <-s.ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// stream prints server-sent events until the connection ends, moving params.After along.
func (s *session) stream(params *client.ListEventsParams) error {
	reply, err := s.api.ListEvents(s.ctx, params, func(_ context.Context, req *http.Request) error {
		req.Header.Set("Accept", "text/event-stream")
		return nil
	})
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	for lines := bufio.NewReader(reply.Body); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return nil // However this stream ended, the next one resumes from params.After.
		}
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		if !isData {
			continue
		}
		var event client.Event
		if err := json.Unmarshal(data, &event); err != nil {
			return fmt.Errorf("the controller's event: %w", err)
		}
		params.After = &event.Cursor
		if !s.JSON {
			beadview.Event(s.Console, event, params.Project == nil)
		} else if err := s.PrintJSONLine(event); err != nil {
			return err
		}
	}
}

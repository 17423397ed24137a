package beadcmd

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"strconv"
	"time"

	"github.com/oapi-codegen/nullable"
	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// edit holds the flags of `update`.
type edit struct {
	fields
	patch client.BeadPatch
	claim bool
	terms client.ClaimRequest
}

func (c commands) update() *cobra.Command {
	e := edit{fields: fields{metadata: metadata{}}}
	var allowEmpty bool
	cmd := &cobra.Command{
		Use:   "update ID…",
		Short: "Change or claim beads",
		Long: `Change the given fields, and no others. An empty value clears a field.

--claim sets the assignee and the status in_progress atomically: of all who ask
at once, one gets the bead. "heddle unclaim" releases it.

Times are written as 2026-03-01, 2026-03-01T09:30, +2d, -6h or tomorrow. As in
bd, +2m means two months, and +2min two minutes.`,
		Example:           "  heddle update app-a1b --claim --lease 30m\n  heddle update app-a1b -p 0 --add-label urgent --if-version 7",
		Args:              console.Args(1, console.Unlimited),
		ValidArgsFunction: c.liveID(),
		RunE: c.writing(func(s *session, ids []string) error {
			if err := c.readFiles(&e.fields, allowEmpty); err != nil {
				return err
			}
			if err := s.resolve(e.parent); err != nil {
				return err
			}
			patch, err := e.build()
			if err != nil {
				return err
			}
			if reflect.ValueOf(patch).IsZero() {
				return s.updateNothing(ids)
			}
			verb := "Updated"
			if e.claim {
				verb = "Claimed"
			}
			s.warnUnknownType(ptr.OrZero(e.beadType))
			return s.change(verb, ids, func(b client.Bead) (*client.Bead, error) { return withForceHint(s.patch(b, patch)) })
		}),
	}
	flags := cmd.Flags()
	c.fieldFlags(cmd, &e.fields)
	console.OptionalFlag(flags, &e.patch.Status, "status", "s", "its `status`: open, in_progress, blocked, deferred or closed", parseUTF8)
	flags.StringVar(&e.patch.AppendNotes, "append-notes", "", "add this `text` to its notes")
	listFlag(flags, &e.patch.AddLabels, "add-label", "", "add these `labels`")
	listFlag(flags, &e.patch.RemoveLabels, "remove-label", "", "remove these `labels`")
	console.RepeatableFlag(flags, "set-labels", "", "replace its labels with these `labels`", func(text string) error {
		e.patch.Labels = new(append(append([]string{}, ptr.OrZero(e.patch.Labels)...), split(text)...))
		return nil
	})
	console.RepeatableFlag(flags, "set-metadata", "", "set one key of its metadata, as `KEY=VALUE`", e.metadata.setPair)
	console.RepeatableFlag(flags, "unset-metadata", "", "remove this `key` from its metadata", func(text string) error {
		key, err := parseUTF8(text)
		e.patch.UnsetMetadata = append(e.patch.UnsetMetadata, key)
		return err
	})
	cmd.MarkFlagsMutuallyExclusive("metadata", "set-metadata")
	flags.BoolVar(&e.claim, "claim", false, "claim it, unless someone else has")
	leaseFlag(flags, &e.terms.Lease)
	flags.BoolVarP(&e.terms.Force, "force", "f", false, "with --claim: claim it even if it is blocked or deferred")
	flags.Func("if-version", "fail unless it still has this `version`, which show gives", func(text string) (err error) {
		e.patch.IfVersion, err = strconv.ParseInt(text, 10, 64)
		if err != nil || e.patch.IfVersion < 1 {
			return errors.New("a version is a whole number from 1")
		}
		return nil
	})
	flags.BoolVar(&allowEmpty, "allow-empty-description", false, "let an empty file or stdin clear the description")
	aliases(flags, map[string]string{"label": "add-label", "note": "append-notes"}) // koryph's guides use these.
	return cmd
}

// updateNothing succeeds, as bd does. beads-mcp calls update with no field, and wants the bead back.
func (s *session) updateNothing(ids []string) error {
	s.Notef("There is nothing to change: give --claim, --status or another flag.\n")
	unchanged, failure := s.changeEach(ids, func(b client.Bead) (*client.Bead, error) { return &b, nil })
	return console.PrintEach(s.Console, unchanged, failure, func(beadview.Issue) {})
}

func (e *edit) build() (client.BeadPatch, error) {
	p := e.patch
	p.Title, p.Type, p.Priority = e.title, e.beadType, e.priority
	p.Description, p.Design, p.AcceptanceCriteria, p.Notes, p.ExternalRef = e.description, e.design, e.acceptance, e.notes, e.external
	p.Assignee, p.Parent, p.EstimatedMinutes = ptr.Clearable(e.assignee), ptr.Clearable(e.parent), ptr.Clearable(e.estimate)
	p.DeferUntil, p.DueAt = ptr.Clearable(e.deferUntil), ptr.Clearable(e.due)
	p.SpecID, p.SetMetadata, p.Params = e.spec, e.metadata.object(), client.Params(e.params)
	switch {
	case e.claim:
		e.terms.Assignee = ptr.OrZero(e.assignee)
		p.Claim, p.Assignee = &e.terms, nil
	case e.terms.Lease != "":
		return p, errLeaseAlone
	case e.terms.Force:
		return p, errors.New("--force needs --claim; to close a blocked bead, use close --force")
	case p.IfVersion != 0 && reflect.DeepEqual(p, client.BeadPatch{IfVersion: p.IfVersion}):
		return p, errors.New("there is nothing to change: give --claim, --status or another flag")
	}
	return p, nil
}

func (s *session) patch(b client.Bead, patch client.BeadPatch) (*client.Bead, error) {
	// As in bd, clearing the time also ends the status that goes with it.
	if patch.DeferUntil.IsNull() && patch.Status == nil && patch.Claim == nil && bead.Status(b.Status) == bead.Deferred {
		patch.Status, patch.IfVersion = new(string(bead.Open)), cmp.Or(patch.IfVersion, b.Version)
	}
	if patch.Params != nil { // The flag sets some, and the API replaces them all.
		all := client.Params{}
		maps.Copy(all, b.Params)
		maps.Copy(all, patch.Params)
		patch.Params, patch.IfVersion = all, cmp.Or(patch.IfVersion, b.Version)
	}
	return beadOf(s.api.UpdateBeadWithResponse(s.ctx, s.project, b.ID, nil, patch))
}

func (c commands) deferral() *cobra.Command {
	var until *time.Time
	cmd := &cobra.Command{
		Use:               "defer ID…",
		Short:             "Put beads aside, until a time or until they are undeferred",
		Args:              console.Args(1, console.Unlimited),
		ValidArgsFunction: c.liveID(),
		RunE: c.writing(func(s *session, ids []string) error {
			// With a time the status stays, so that the bead comes back by itself.
			patch := client.BeadPatch{DeferUntil: ptr.Clearable(until)}
			if ptr.OrZero(until).IsZero() {
				patch.Status = new(string(bead.Deferred))
			}
			return s.change("Deferred", ids, func(b client.Bead) (*client.Bead, error) { return s.patch(b, patch) })
		}),
	}
	console.OptionalFlag(cmd.Flags(), &until, "until", "", "bring it back at this `time`: 2026-03-01, +2d, tomorrow", parseWhenNow)
	return cmd
}

func (c commands) undefer() *cobra.Command {
	return &cobra.Command{
		Use:               "undefer ID…",
		Short:             "Bring deferred beads back",
		Args:              console.Args(1, console.Unlimited),
		ValidArgsFunction: c.liveID(),
		RunE: c.writing(func(s *session, ids []string) error {
			return s.change("Undeferred", ids, func(b client.Bead) (*client.Bead, error) {
				return s.patch(b, client.BeadPatch{DeferUntil: nullable.NewNullNullable[time.Time]()})
			})
		}),
	}
}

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
	"github.com/heddle-run/heddle/internal/rules/bead"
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

A claim is atomic: of all who ask at once, one gets the bead. It sets the
assignee and the status in_progress. To give it up, use unclaim.`,
		Example:           "  heddle update app-a1b --claim --lease 30m\n  heddle update app-a1b -p 0 --add-label urgent --if-version 7",
		Args:              argCount(1, unlimited),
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
			s.warnUnknownType(orZero(e.kind))
			return s.change(verb, ids, func(b client.Bead) (*client.Bead, error) { return withForceHint(s.patch(b, patch)) })
		}),
	}
	flags := cmd.Flags()
	c.fieldFlags(cmd, &e.fields)
	optional(flags, &e.patch.Status, "status", "s", "its `status`: open, in_progress, blocked, deferred or closed", parseUTF8)
	flags.StringVar(&e.patch.AppendNotes, "append-notes", "", "add this `text` to its notes")
	listFlag(flags, &e.patch.AddLabels, "add-label", "", "add these `labels`")
	listFlag(flags, &e.patch.RemoveLabels, "remove-label", "", "remove these `labels`")
	repeatable(flags, "set-labels", "", "replace its labels with these `labels`", func(text string) error {
		e.patch.Labels = new(append(append([]string{}, orZero(e.patch.Labels)...), split(text)...))
		return nil
	})
	repeatable(flags, "set-metadata", "", "set one key of its metadata, as `KEY=VALUE`", e.metadata.setPair)
	repeatable(flags, "unset-metadata", "", "remove this `key` from its metadata", func(text string) error {
		key, err := parseUTF8(text)
		e.patch.UnsetMetadata = append(e.patch.UnsetMetadata, key)
		return err
	})
	cmd.MarkFlagsMutuallyExclusive("metadata", "set-metadata")
	flags.BoolVar(&e.claim, "claim", false, "take it, unless another has")
	leaseFlag(flags, &e.terms.Lease)
	flags.BoolVarP(&e.terms.Force, "force", "f", false, "with --claim: take it although it is blocked or deferred")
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
	return printEach(s, unchanged, failure, func(beadview.Issue) {})
}

func (e *edit) build() (client.BeadPatch, error) {
	p := e.patch
	p.Title, p.Type, p.Priority = e.title, e.kind, e.priority
	p.Description, p.Design, p.AcceptanceCriteria, p.Notes, p.ExternalRef = e.description, e.design, e.acceptance, e.notes, e.external
	p.Assignee, p.Parent, p.EstimatedMinutes = clearable(e.assignee), clearable(e.parent), clearable(e.estimate)
	p.DeferUntil, p.DueAt = clearable(e.deferUntil), clearable(e.due)
	p.SpecID, p.SetMetadata, p.Params = e.spec, e.metadata.object(), client.Params(e.params)
	switch {
	case e.claim:
		e.terms.Assignee = orZero(e.assignee)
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

// clearable leaves a field alone for nil, and clears it for a zero value.
func clearable[T comparable](value *T) nullable.Nullable[T] {
	switch {
	case value == nil:
		return nil
	case nilIfZero(*value) == nil:
		return nullable.NewNullNullable[T]()
	}
	return nullable.NewNullableWithValue(*value)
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
		Short:             "Put beads aside, for good or until a time",
		Args:              argCount(1, unlimited),
		ValidArgsFunction: c.liveID(),
		RunE: c.writing(func(s *session, ids []string) error {
			// With a time the status stays, so that the bead comes back by itself.
			patch := client.BeadPatch{DeferUntil: clearable(until)}
			if orZero(until).IsZero() {
				patch.Status = new(string(bead.Deferred))
			}
			return s.change("Deferred", ids, func(b client.Bead) (*client.Bead, error) { return s.patch(b, patch) })
		}),
	}
	optional(cmd.Flags(), &until, "until", "", "the `time` it comes back: 2026-03-01, +2d, tomorrow", parseWhenNow)
	return cmd
}

func (c commands) undefer() *cobra.Command {
	return &cobra.Command{
		Use:               "undefer ID…",
		Short:             "Bring deferred beads back",
		Args:              argCount(1, unlimited),
		ValidArgsFunction: c.liveID(),
		RunE: c.writing(func(s *session, ids []string) error {
			return s.change("Undeferred", ids, func(b client.Bead) (*client.Bead, error) {
				return s.patch(b, client.BeadPatch{DeferUntil: nullable.NewNullNullable[time.Time]()})
			})
		}),
	}
}

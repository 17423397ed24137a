package beadcmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// fields are the flags that create and update share. A field is nil if its flag was not given.
type fields struct {
	title, beadType, assignee, parent                *string
	description, design, acceptance, notes, external *string
	spec                                             *string
	descriptionFile, designFile, metadataText        *string
	priority, estimate                               *int
	deferUntil, due                                  *time.Time
	metadata                                         metadata // readFiles fills it in from metadataText.
	params                                           metadata
}

func (c commands) fieldFlags(cmd *cobra.Command, f *fields) {
	flags := cmd.Flags()
	console.OptionalFlag(flags, &f.title, "title", "", "its `title`", parseUTF8)
	console.OptionalFlag(flags, &f.beadType, "type", "t", "its `type`: task, bug, chore, feature, epic, decision or your own", parseType)
	console.OptionalFlag(flags, &f.priority, "priority", "p", "its `priority`: 0 (the most urgent) to 4, or P0 to P4", beadsfile.ParsePriority)
	console.OptionalFlag(flags, &f.assignee, "assignee", "a", "its assignee's `name`; an assigned bead is not dispatched", parseUTF8)
	console.OptionalFlag(flags, &f.parent, "parent", "", "the `id` of its parent", parseUTF8)
	console.OptionalFlag(flags, &f.description, "description", "d", "the `text` of its description: what to do, and why", parseUTF8)
	console.OptionalFlag(flags, &f.descriptionFile, "body-file", "", "read the description from this `file`; - is stdin", parseUTF8)
	stdinFlag(flags, "body-file", "read the description from stdin")
	console.OptionalFlag(flags, &f.design, "design", "", "the `text` of its design: how to do it", parseUTF8)
	console.OptionalFlag(flags, &f.designFile, "design-file", "", "read the design from this `file`; - is stdin", parseUTF8)
	console.OptionalFlag(flags, &f.acceptance, "acceptance", "", "the `text` of its acceptance criteria", parseUTF8)
	console.OptionalFlag(flags, &f.notes, "notes", "", "the `text` of its notes", parseUTF8)
	console.OptionalFlag(flags, &f.external, "external-ref", "", "its `ref` in another tracker, such as gh-9", parseUTF8)
	console.OptionalFlag(flags, &f.spec, "spec-id", "", "the `name` of the specification that it follows", parseUTF8)
	console.RepeatableFlag(flags, "param", "", "set a parameter for its worker, as `NAME=VALUE`", f.setParam)
	console.OptionalFlag(flags, &f.metadataText, "metadata", "", "set the keys of this `JSON` object, or of the one in @FILE", parseUTF8)
	console.OptionalFlag(flags, &f.estimate, "estimate", "e", "the `minutes` it should take", parseCount)
	console.OptionalFlag(flags, &f.deferUntil, "defer", "", "keep it from being ready until this `time`: 2026-03-01, +2d, tomorrow", parseWhenNow)
	console.OptionalFlag(flags, &f.due, "due", "", "the `time` it is due", parseWhenNow)
	synonym(flags, "description", "message", "m")
	aliases(flags, map[string]string{"body": "description", "description-file": "body-file", "acceptance-criteria": "acceptance"})
	cmd.MarkFlagsMutuallyExclusive("description", "body-file")
	cmd.MarkFlagsMutuallyExclusive("design", "design-file")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("parent", c.liveID()))
}

// readFiles fills in the fields that are given as files. An empty file is
// refused, except for a description if emptyDescription is true.
func (c commands) readFiles(f *fields, emptyDescription bool) (err error) {
	if ptr.OrZero(f.description) == console.StdinPath {
		f.descriptionFile = new(console.StdinPath)
	}
	if f.descriptionFile != nil {
		text, err := c.con.ReadText(*f.descriptionFile)
		if errors.Is(err, console.ErrEmpty) && emptyDescription {
			text, err = "", nil
		} else if errors.Is(err, console.ErrEmpty) {
			err = fmt.Errorf("%w; to clear the description, give --description '' or --allow-empty-description", err)
		}
		if err != nil {
			return fmt.Errorf("the description: %w", err)
		}
		f.description = &text
	}
	if f.designFile != nil {
		text, err := c.con.ReadText(*f.designFile)
		if err != nil {
			return fmt.Errorf("the design: %w", err)
		}
		f.design = &text
	}
	if f.metadataText != nil {
		f.metadata, err = c.readMetadata(*f.metadataText)
	}
	return err
}

// bdTypes are those that bd knows without being configured.
var bdTypes = []string{"task", "bug", "chore", "feature", "epic", "decision", "merge-request", "molecule", "gate", "message", "spike", "story", "milestone"}

// warnUnknownType warns of a typo such as -t bgu. bd would refuse that type, and Heddle would never dispatch it.
func (s *session) warnUnknownType(kind string) {
	if kind != "" && !slices.Contains(bdTypes, kind) {
		s.Warnf("%q is a type of your own; only a task, bug or chore goes to a worker, unless dispatch.types lists it", kind)
	}
}

func parseCount(text string) (int, error) { return console.ParseNumber(text, 0) }

// setParam reads NAME=VALUE, whose value has the type that it would have without quotes in a heddle.yaml.
func (f *fields) setParam(pair string) error {
	name, value, found := strings.Cut(pair, "=")
	if _, err := parseUTF8(pair); err != nil {
		return err
	}
	switch {
	case !found:
		return errors.New("write NAME=VALUE")
	case f.params[name] != nil:
		return fmt.Errorf("%s is given twice", name)
	case f.params == nil:
		f.params = metadata{}
	}
	f.params[name] = []byte(param.Bare(value))
	return nil
}

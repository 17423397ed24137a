package beadcmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/cli/console"
	"github.com/heddle-run/heddle/internal/problem"
)

// pathStep refuses a name that would change the meaning of a URL's path.
func pathStep(noun, name string) error {
	if strings.Trim(name, ". ") == "" {
		return fmt.Errorf("%q is no %s", name, noun)
	}
	return nil
}

// resolve completes, in place, each id that is given and is not external.
func (s *session) resolve(ids ...*string) error {
	for _, id := range ids {
		if id == nil || *id == "" || bead.External(*id) {
			continue
		}
		b, err := s.find(*id)
		if err != nil {
			return err
		}
		*id = b.ID
	}
	return nil
}

// find returns the bead with the typed id, which may lack the project's prefix.
// A command that only reads also takes any unique part of an id.
func (s *session) find(typed string) (client.Bead, error) {
	if err := pathStep("bead's id", typed); err != nil {
		return client.Bead{}, err
	}
	b, notFound := s.get(typed)
	if client.Code(notFound) != "bead_not_found" {
		return b, notFound
	}
	// The id of a bead that was deleted stands for no other.
	if deleted, err := s.hasHistory(typed); err != nil || deleted {
		return client.Bead{}, cmp.Or(err, notFound)
	}
	prefix, err := s.prefix()
	if err != nil {
		return client.Bead{}, err
	}
	if b, err := s.get(prefix + "-" + typed); client.Code(err) != "bead_not_found" {
		return b, err
	}
	if s.writes {
		return client.Bead{}, s.suggest(notFound, prefix, typed)
	}
	return s.findByPart(notFound, typed)
}

func (s *session) get(id string) (client.Bead, error) {
	b, err := beadOf(s.api.GetBeadWithResponse(s.ctx, s.project, id))
	return orZero(b), err
}

// prefix returns what the project starts new ids with, before the hyphen.
func (s *session) prefix() (string, error) {
	reply, err := s.api.GetProjectWithResponse(s.ctx, s.project)
	if err != nil {
		return "", err
	}
	return reply.JSON200.Prefix, nil
}

// hasHistory reports whether a bead ever had exactly this id.
func (s *session) hasHistory(id string) (bool, error) {
	reply, err := s.api.ListEventsWithResponse(s.ctx, &client.ListEventsParams{Project: &s.project, Bead: &id, Limit: new(1)})
	return err == nil && len(reply.JSON200.Items) > 0, err
}

// findByPart returns the only bead whose id contains typed.
func (s *session) findByPart(notFound error, typed string) (client.Bead, error) {
	matches, err := s.beads(client.ListBeadsParams{PartialID: &typed})
	if err != nil {
		return client.Bead{}, err
	}
	// a1b means app-a1b, and never its children.
	matches = slices.DeleteFunc(matches, func(b client.Bead) bool {
		return strings.Contains(b.ID, typed+".") && !strings.HasSuffix(b.ID, typed)
	})
	if whole := slices.DeleteFunc(slices.Clone(matches), func(b client.Bead) bool { return !strings.HasSuffix(b.ID, "-"+typed) }); len(whole) > 0 {
		matches = whole
	}
	switch len(matches) {
	case 0:
		return client.Bead{}, notFound
	case 1:
		return matches[0], nil
	}
	return client.Bead{}, fmt.Errorf("%q is ambiguous: it is part of %d ids%s", typed, len(matches), candidates(matches, 10))
}

// suggest adds to notFound the beads whose ids contain what was typed, or are a slip away from it.
func (s *session) suggest(notFound error, prefix, typed string) error {
	short := func(id string) string { return strings.TrimPrefix(id, prefix+"-") }
	distance := func(b client.Bead) int { return problem.Distance(short(b.ID), short(typed)) }
	letters := []rune(strings.ToLower(short(typed)))
	if len(letters) == 0 {
		return notFound
	}
	var near []client.Bead
	// One slip leaves a half of the id as it was, so three searches take the place of reading the project.
	for _, part := range []string{short(typed), string(letters[:(len(letters)+1)/2]), string(letters[len(letters)/2:])} {
		found, err := client.Collect(s.api.Beads(s.ctx, s.project, client.ListBeadsParams{PartialID: &part, Limit: new(client.MaxLimit)}), client.MaxLimit)
		if err != nil {
			return notFound
		}
		near = append(near, slices.DeleteFunc(found, func(b client.Bead) bool {
			return !strings.Contains(b.ID, typed) && !strings.HasPrefix(short(b.ID), short(typed)) && distance(b) > 1+len(letters)/6
		})...)
	}
	if len(near) == 0 {
		return notFound
	}
	slices.SortFunc(near, func(a, b client.Bead) int { return cmp.Or(distance(a)-distance(b), strings.Compare(a.ID, b.ID)) })
	near = slices.CompactFunc(near, func(a, b client.Bead) bool { return a.ID == b.ID })
	return fmt.Errorf("%w; a change needs the whole id. Did you mean:%s", notFound, candidates(near, 5))
}

// candidates lists the first beads for an error, each on a line of its own.
func candidates(beads []client.Bead, shown int) string {
	var list strings.Builder
	for _, b := range beads[:min(len(beads), shown)] {
		list.WriteString(string(console.Sprintf("\n  %s  %s", b.ID, b.Title)))
	}
	if len(beads) > shown {
		fmt.Fprintf(&list, "\n  and %d more", len(beads)-shown)
	}
	return list.String()
}

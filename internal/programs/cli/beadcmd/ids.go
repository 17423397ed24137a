package beadcmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

// checkPathSegment refuses a name that would change the meaning of a URL's path.
func checkPathSegment(noun, name string) error {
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
	if err := checkPathSegment("bead's id", typed); err != nil {
		return client.Bead{}, err
	}
	b, err := beadOf(s.api.ResolveBeadWithResponse(s.ctx, s.project, &client.ResolveBeadParams{ID: typed, Partial: nilIfZero(!s.writes)}))
	if p, ok := errors.AsType[*client.Problem](err); ok && len(p.Candidates) > 0 {
		switch {
		case p.Code == "ambiguous_id":
			err = fmt.Errorf("%w%s", err, listCandidates(p, 10))
		case s.writes:
			err = fmt.Errorf("%w; a change needs the whole id. Did you mean:%s", err, listCandidates(p, 5))
		}
	}
	return orZero(b), err
}

// listCandidates lists the first beads that may have been meant, each on a line of its own.
func listCandidates(p *client.Problem, limit int) string {
	var list strings.Builder
	shown := p.Candidates[:min(len(p.Candidates), limit)]
	for _, c := range shown {
		list.WriteString(string(console.Sprintf("\n  %s  %s", c.ID, c.Title)))
	}
	if rest := p.CandidateCount - len(shown); rest > 0 {
		fmt.Fprintf(&list, "\n  and %d more", rest)
	}
	return list.String()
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

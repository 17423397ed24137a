package beadcmd

import (
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
)

func (s *session) tracker() tracker.Project {
	return tracker.Project{API: s.api, Name: s.project, Writes: s.writes}
}

func (s *session) find(typed string) (client.Bead, error) { return s.tracker().Find(s.ctx, typed) }

func (s *session) resolve(ids ...*string) error { return s.tracker().Resolve(s.ctx, ids...) }

// hasHistory reports whether a bead ever had exactly this id.
func (s *session) hasHistory(id string) (bool, error) {
	reply, err := s.api.ListEventsWithResponse(s.ctx, &client.ListEventsParams{Project: &s.project, Bead: &id, Limit: new(1)})
	return err == nil && len(reply.JSON200.Items) > 0, err
}

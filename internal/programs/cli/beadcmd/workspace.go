package beadcmd

import (
	"cmp"
	"errors"
	"net/url"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/lists"
)

var errNoFolder = errors.New("there is no heddle.yaml or .beads/issues.jsonl here or in a folder above")

// beadsDir returns the .beads folder that sync uses, which need not exist yet.
func beadsDir() (string, error) {
	path := projectfile.FindIssues()
	if !filepath.IsAbs(path) {
		return "", errNoFolder
	}
	return filepath.Dir(path), nil
}

// location says where a project's beads are, under the names of bd's `where`.
type location struct {
	Path       string `json:"path,omitempty"`
	Prefix     string `json:"prefix"`
	Controller string `json:"database_path"`
	Project    string `json:"project"`
}

func (s *session) location() (l location, err error) {
	l.Project = s.project
	// A worker is given its project, and its folder may belong to another project or to none.
	if file, err := projectfile.LoadForBeads(); workerBeadID() == "" || err == nil && file.Name == s.project {
		l.Path, _ = beadsDir() // Without a folder there is no path to show.
	}
	l.Prefix, err = s.tracker().Prefix(s.ctx)
	if err != nil {
		return l, err
	}
	controller, err := s.Controller(s.ctx)
	if err != nil {
		return l, err
	}
	address, err := url.Parse(controller.URL)
	if err != nil {
		return l, err
	}
	l.Controller = address.Redacted()
	return l, nil
}

func (c commands) where() *cobra.Command {
	return &cobra.Command{
		Use:   "where",
		Short: "Show which .beads folder, project and controller are in use",
		Args:  console.NoArgs,
		RunE: c.reading(func(s *session, _ []string) error {
			l, err := s.location()
			if err != nil {
				return err
			}
			return s.Result(l, func() {
				if l.Path != "" { // As in bd, the first line is the path alone.
					s.Printf("%s\n", l.Path)
				}
				s.Table(nil, [][]any{{"  prefix:", l.Prefix}, {"  project:", l.Project}, {"  controller:", l.Controller}})
			})
		}),
	}
}

// projectInfo is the shape of `info`.
type projectInfo struct {
	location
	Mode    string            `json:"mode"`
	Count   int               `json:"issue_count"`
	Config  map[string]string `json:"config"`
	Version string            `json:"heddle_version"`
	Schema  *schemaInfo       `json:"schema,omitempty"`
}

// schemaInfo is what beads-mcp asks for. Tables is empty, since no client can query them.
type schemaInfo struct {
	Tables  []string          `json:"tables"`
	Version string            `json:"schema_version"`
	Config  map[string]string `json:"config"`
	IDs     []string          `json:"sample_issue_ids"`
	Prefix  string            `json:"detected_prefix"`
}

func (c commands) info() *cobra.Command {
	var schema bool
	cmd := &cobra.Command{
		Use:   "info",
		Short: "Show the project, its controller, its size and the versions",
		Args:  console.NoArgs,
		RunE: c.reading(func(s *session, _ []string) error {
			info, err := s.info(schema)
			if err != nil {
				return err
			}
			return s.Result(info, func() {
				s.Table(nil, [][]any{
					{"Project:", info.Project},
					{"Prefix:", info.Prefix},
					{"Beads:", info.Count},
					{"Controller:", info.Controller},
					{"Folder:", cmp.Or(info.Path, "none")},
					{"Version:", "Heddle " + info.Version + ", standing in for bd " + BdVersion},
				})
			})
		}),
	}
	cmd.Flags().BoolVar(&schema, "schema", false, "with --json: add bd's schema object, which has some ids and no tables")
	return cmd
}

func (s *session) info(withSchema bool) (projectInfo, error) {
	l, err := s.location()
	if err != nil {
		return projectInfo{}, err
	}
	stats, err := s.api.GetStatsWithResponse(s.ctx, s.project)
	if err != nil {
		return projectInfo{}, err
	}
	info := projectInfo{location: l, Mode: "heddle", Count: stats.JSON200.Total, Config: map[string]string{issuePrefix: l.Prefix}, Version: heddle.Version()}
	if withSchema {
		const samples = 3
		some, err := client.Collect(s.api.Beads(s.ctx, s.project, client.ListBeadsParams{Limit: new(samples)}), samples)
		if err != nil {
			return info, err
		}
		info.Schema = &schemaInfo{[]string{}, BdVersion, info.Config, lists.Map(some, func(b client.Bead) string { return b.ID }), l.Prefix}
	}
	return info, nil
}

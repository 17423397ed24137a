package console

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/projectfile"
)

// ErrNoProject means that nothing says which project a command is for.
var ErrNoProject = errors.New("there is no heddle.yaml here or in a folder above: run `heddle init`, or name a project with --project or HEDDLE_PROJECT")

// NamedProject returns the project that --project or HEDDLE_PROJECT names, or "".
func (c *Console) NamedProject() string {
	return cmp.Or(c.project, os.Getenv("HEDDLE_PROJECT"))
}

// Project returns NamedProject, else the name in the nearest heddle.yaml.
func (c *Console) Project() (string, error) {
	if name := c.NamedProject(); name != "" {
		return name, nil
	}
	path, found := projectfile.Nearest(projectfile.Name)
	if !found {
		return "", ErrNoProject
	}
	project, err := projectfile.Load(path)
	if err != nil {
		return "", err
	}
	return project.Name, nil
}

// OpenProject returns the current project's name, and a client from connect.
func (c *Console) OpenProject(ctx context.Context, connect func(context.Context) (*client.Client, error)) (*client.Client, string, error) {
	project, err := c.Project()
	if err != nil {
		return nil, "", err
	}
	api, err := connect(ctx)
	return api, project, err
}

package console

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/binding"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
)

// ErrNoProject means that nothing says which project a command is for.
var ErrNoProject = projectfile.ErrNoProject

// NamedProject returns the project that --project or HEDDLE_PROJECT names, or "".
func (c *Console) NamedProject() string {
	return cmp.Or(c.project, os.Getenv("HEDDLE_PROJECT"))
}

// Project returns the name that the command asks for: NamedProject, else the
// nearest heddle.yaml's. It calls no controller, so it cannot tell whose project
// that is. A command that reads or changes the project calls OpenProject.
func (c *Console) Project() (string, error) {
	if name := c.NamedProject(); name != "" {
		return name, nil
	}
	file, err := projectfile.LoadForBeads()
	if err != nil {
		return "", err
	}
	return file.Name, nil
}

// IsOwn reports whether the command is for the project that its working folder's file asks for. A worker's never is, since
// its folder is only a checkout.
func (c *Console) IsOwn(file *projectfile.Project) bool { return c.isFor(file) && !c.isWorker() }

func (c *Console) isFor(file *projectfile.Project) bool {
	return c.NamedProject() == "" || c.NamedProject() == file.Name
}

// OpenProject returns the current project's name, and a client from connect.
// It refuses a project that belongs to a folder unrelated to the current one.
func (c *Console) OpenProject(ctx context.Context, connect func(context.Context) (*client.Client, error)) (*client.Client, string, error) {
	named := c.NamedProject()
	file, err := projectfile.LoadForBeads()
	if err != nil && named == "" {
		return nil, "", err
	}
	own := err == nil && c.isFor(file)
	// No folder is involved outside a project's, nor where the flag points at another
	// project on purpose. The variable may be left over from other work, so it is checked.
	if err != nil || !own && c.project != "" || c.isWorker() {
		api, err := connect(ctx)
		return api, named, err
	}
	return c.open(ctx, connect, requestOf(file), own)
}

// OpenFolderProject is OpenProject for a command that carries beads between the bd
// file and the project. The folder is then checked however the project is named.
func (c *Console) OpenFolderProject(ctx context.Context, connect func(context.Context) (*client.Client, error)) (*client.Client, string, error) {
	if c.NamedProject() == "" || c.isWorker() {
		return c.OpenProject(ctx, connect)
	}
	dir, err := projectfile.NearestFolder()
	if err != nil {
		return nil, "", err
	}
	return c.open(ctx, connect, binding.Request{Dir: dir}, true)
}

// isWorker reports whether an agent started the command, and gave it a project wherever it works.
func (c *Console) isWorker() bool { return os.Getenv("HEDDLE_BEAD_ID") != "" && c.NamedProject() != "" }

// open binds a project that has no folder yet only if the project is this folder's own.
func (c *Console) open(ctx context.Context, connect func(context.Context) (*client.Client, error), request binding.Request, own bool) (*client.Client, string, error) {
	api, err := connect(ctx)
	if err != nil {
		return nil, "", err
	}
	match, err := c.FindProject(ctx, api, request)
	if err != nil {
		return nil, "", err
	}
	c.movedHint = match.Moved
	if own {
		err = c.Bind(ctx, match)
	}
	return api, match.Name, err
}

// CheckProject returns what OpenProject would refuse, and stores nothing.
func (c *Console) CheckProject(ctx context.Context) error {
	defer func(was bool) { c.readOnly = was }(c.readOnly)
	c.readOnly = true
	_, _, err := c.OpenProject(ctx, c.Reader)
	return err
}

// Bind is match.Bind, and says so if the folder takes an older project.
func (c *Console) Bind(ctx context.Context, match *binding.Match) error {
	unbound := match.Unbound()
	err := match.Bind(ctx)
	if err == nil && unbound && match.Project.Folder != nil {
		c.reportBound(match.Name, *match.Project.Folder)
	}
	return err
}

func (c *Console) reportBound(name string, folder client.Folder) {
	c.Hintf("Project %s had no folder, so %s takes it. If it is another folder's, run `heddle projects adopt %[1]s --yes` there.", name, binding.Describe(folder))
}

// SayIfMoved tells a folder that is about to get a new project of those that it may have had.
func (c *Console) SayIfMoved(match *binding.Match) {
	if match.Moved != "" {
		c.Hintf("Project %s is new. %s", match.Name, Text(match.Moved))
	}
}

// OneHost reports whether the controller that has been found serves only this host.
func (c *Console) OneHost() bool { return c.controller != nil && c.controller.Local }

func requestOf(file *projectfile.Project) binding.Request {
	return binding.Request{Dir: file.Dir, Name: file.Name, Explicit: file.Named}
}

// FindProject is binding.Find under the global flags, of which --project outranks the request's name.
func (c *Console) FindProject(ctx context.Context, api *client.Client, request binding.Request) (*binding.Match, error) {
	if name := c.NamedProject(); name != "" {
		request.Name, request.Explicit = name, true
	}
	if err := projectfile.CheckName(request.Name); err != nil {
		return nil, err
	}
	request.ReadOnly = request.ReadOnly || c.readOnly
	request.OneHost = c.OneHost()
	match, err := binding.Find(ctx, api, request)
	if err == nil && match.Note != "" {
		c.Warnf("%s", match.Note)
	}
	return match, err
}

// AddressPlan decides which project a file's plan is for, and refuses one that belongs
// to an unrelated folder. It sets file.Name and plan.Folder, and needs plan.DryRun set.
//
// A plan in a file of its own belongs to the current project unless it names another,
// and the folder that such a file happens to be in is never bound.
func (c *Console) AddressPlan(ctx context.Context, api *client.Client, file *projectfile.Project, plan *client.Plan) error {
	owner := file
	if filepath.Base(file.Path) != projectfile.Name && !file.Named {
		current, err := projectfile.LoadNearest()
		if err == nil {
			owner = current
		} else if c.NamedProject() == "" {
			return err
		}
	}
	request := requestOf(owner)
	ownsFolder := filepath.Base(owner.Path) == projectfile.Name
	request.ReadOnly = plan.DryRun || !ownsFolder
	match, err := c.FindProject(ctx, api, request)
	if err != nil {
		return err
	}
	file.Name = match.Name
	if !ownsFolder {
		return nil
	}
	plan.Folder, err = match.Folder(ctx)
	if err != nil {
		return err
	}
	switch {
	case match.Unbound():
		c.reportBound(match.Name, *plan.Folder)
	case match.Relation() == binding.Stranger:
		c.Hintf("Project %s belongs to %s, and this folder shares it by name. For one of its own, put another name: in %s.",
			match.Name, binding.Describe(*plan.Folder), projectfile.Display(owner.Path))
	default:
		c.SayIfMoved(match)
	}
	return nil
}

package filecmd

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/examples"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// writeExample copies a project that is ready to run into the current folder, or nothing if a file is in the way.
func writeExample(ctx context.Context, con *console.Console, name string) error {
	if !slices.Contains(examples.Names, name) {
		return fmt.Errorf("there is no example %q: name one of %s", name, strings.Join(examples.Names, ", "))
	}
	example, err := fs.Sub(examples.Folders, name)
	if err != nil {
		return err
	}
	paths, err := fs.Glob(example, "*")
	if err != nil {
		return err
	}
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s is in the way: write the example into an empty folder", path)
		}
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	usual := projectfile.DefaultName(dir)
	project, err := unusedName(ctx, con, usual)
	if err != nil {
		con.Warnf("the controller was not asked whether it has a project %s already: %s", usual, con.Explain(err))
		project = usual
	}
	if err := os.CopyFS(".", example); err != nil {
		return err
	}
	nameLine := "" // The copy takes its folder's name, or every copy would be one project.
	if project != usual {
		nameLine = "name: " + project + "\n"
		con.Hintf("Project %s exists, so this one is named %s.", usual, project)
	}
	if err := replaceNameLine(name, nameLine); err != nil {
		return err
	}
	return con.Result(map[string][]string{"written": paths}, func() {
		for _, path := range paths {
			con.Confirmf("Wrote %s", path)
		}
		con.Printf("\nNext: `heddle run` runs it. The top of %s says what it shows.\n", projectfile.Name)
	})
}

// unusedName returns the name, with a number if a project has it. A folder that was deleted and made again
// would otherwise find its example done already.
func unusedName(ctx context.Context, con *console.Console, name string) (string, error) {
	if !con.HasController() {
		return name, nil
	}
	api, err := con.Reader(ctx)
	for n, candidate := 2, name; err == nil; n, candidate = n+1, fmt.Sprintf("%.50s-%d", name, n) {
		if _, err = api.GetProjectWithResponse(ctx, candidate); client.Code(err) == "project_not_found" {
			return candidate, nil
		}
	}
	return "", err
}

func replaceNameLine(example, line string) error {
	text, err := os.ReadFile(projectfile.Name)
	if err != nil {
		return err
	}
	text = bytes.Replace(text, []byte("\nname: "+example+"\n"), []byte("\n"+line), 1)
	return projectfile.Replace(projectfile.Name, bytes.NewReader(text), nil)
}

package filecmd

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/examples"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// writeExample copies a project that is ready to run into the current folder, or nothing if a file is in the way.
func writeExample(con *console.Console, name string) error {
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
	if err := os.CopyFS(".", example); err != nil {
		return err
	}
	if err := dropExampleName(name); err != nil {
		return err
	}
	return con.Result(map[string][]string{"written": paths}, func() {
		for _, path := range paths {
			con.Confirmf("Wrote %s", path)
		}
		con.Printf("\nNext: `heddle run` runs it. The top of %s says what it shows.\n", projectfile.Name)
	})
}

// dropExampleName lets the copy take its folder's name, or every copy would be one project.
func dropExampleName(name string) error {
	text, err := os.ReadFile(projectfile.Name)
	if err != nil {
		return err
	}
	text = bytes.Replace(text, []byte("\nname: "+name+"\n"), []byte("\n"), 1)
	return projectfile.Replace(projectfile.Name, bytes.NewReader(text), nil)
}

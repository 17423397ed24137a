package filecmd

import (
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/heddle-run/heddle/examples"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// writeExample copies a project that is ready to run into the current folder, or nothing if a file is in the way.
func writeExample(con *console.Console) error {
	example, err := fs.Sub(examples.Primes, "primes")
	if err != nil {
		return err
	}
	names, err := fs.Glob(example, "*")
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, err := os.Lstat(name); err == nil {
			return fmt.Errorf("%s is in the way: write the example into an empty folder", name)
		}
	}
	if err := os.CopyFS(".", example); err != nil {
		return err
	}
	if err := dropExampleName(); err != nil {
		return err
	}
	return con.Result(map[string][]string{"written": names}, func() {
		for _, name := range names {
			con.Confirmf("Wrote %s", name)
		}
		con.Printf("\nNext: `heddle run` runs it.\n")
	})
}

// dropExampleName lets the copy take its folder's name, or every copy would be one project.
func dropExampleName() error {
	text, err := os.ReadFile(projectfile.Name)
	if err != nil {
		return err
	}
	return projectfile.Replace(projectfile.Name, strings.NewReader(strings.Replace(string(text), "\nname: primes\n", "\n", 1)), nil)
}
